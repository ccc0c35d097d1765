# Eight Intel Xeon E7-8895 v3 (Haswell): 144 cores, 288 CPUs, 1 TiB.
# Its shape is from Daniel Jordan's ktask series of July 2017. Keys that are left out are generic's.
# Fitted by: pinsim fit ktask --machine xeon-e7-8895v3
format: 1
calibrated_on: ktask
nodes: 8
cores_per_node: 18
threads_per_core: 2
memory_per_node: 128GiB
# Assumed: each socket's three QPI links reach three others, and the other four are two hops away.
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
  thread: 2.686GB/s  # fitted (+-3.4%)
  core: none  # no measurement has two threads on one core
  node: 27.04GB/s  # fitted (+-4.7%)
  link: 8.992GB/s  # fitted (+-5.6%)
  softness: 0  # the series says that 8 threads on one chip are each as fast as one alone, and 16 are not
  remote_penalty: 0.2905  # fitted (+-20.4%)
