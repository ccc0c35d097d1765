format: 1
calibrated_on: ktask
nodes: 8
cores_per_node: 18
threads_per_core: 2
memory_per_node: 128GiB
distances:
  - [10, 21, 31, 31, 21, 31, 31, 21]
  - [21, 10, 21, 31, 31, 21, 31, 31]
  - [31, 21, 10, 21, 31, 31, 21, 31]
  - [31, 31, 21, 10, 21, 31, 31, 21]
  - [21, 31, 31, 21, 10, 21, 31, 31]
  - [31, 21, 31, 31, 21, 10, 21, 31]
  - [31, 31, 21, 31, 31, 21, 10, 21]
  - [21, 31, 31, 21, 31, 31, 21, 10]
bandwidth:
  thread: 2.686GB/s
  core: none
  node: 27.04GB/s
  link: 8.992GB/s
  softness: 0
  remote_penalty: 0.2905
