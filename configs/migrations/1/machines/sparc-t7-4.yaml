format: 1
calibrated_on: ktask
nodes: 4
cores_per_node: 32
threads_per_core: 8
llcs_per_node: 8
memory_per_node: 126GiB
gigantic_page: 2GiB
bandwidth:
  thread: 6.912GB/s
  core: none
  node: 61.85GB/s
  softness: 0.3614
