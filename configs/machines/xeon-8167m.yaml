# Two Intel Xeon Platinum 8167M (Skylake): 52 cores, 104 CPUs, 768 GiB.
# Its shape is from Daniel Jordan's padata series of January 2022. Keys that are left out are generic's.
format: 1
calibrated_on: vfio-pinning
nodes: 2
cores_per_node: 26
threads_per_core: 2
memory_per_node: 384GiB
bandwidth:
  thread: 5.2GB/s
  core: 8GB/s  # assumed: no row has two threads on one core
  node: 100GB/s  # assumed: about four fifths of six channels of DDR4-2666
  link: 35GB/s  # assumed: most of two UPI links at 10.4 GT/s
  machine: 72GB/s
  softness: 0.15
costs:
  wake_latency: 4us
  wake_spread: 0.6
  deep_idle_exit: 26us
  deep_idle_after: 2ms
  clock_ramp: 30ms
  wake_up: 2.2us
  lock_handover: 600ns
  walk_thp: 90ns
  walk_small: 95ns
  pin_sharing: 0.35
  pin_queueing: 0.02
  pin_page: 14ns
  small_page_run: 64
  tlb_interrupt: 1.1us
  qemu_start: 380ms
  qemu_per_gib: 1.1ms
  hugetlb_reserve_per_gib: 3.2ms
