# Two Intel Xeon Platinum 8167M (Skylake): 52 cores, 104 CPUs, 768 GiB.
# Its shape is from Daniel Jordan's padata series of January 2022. Keys that are left out are generic's.
format: 1
calibrated_on: vfio-pinning
nodes: 2
cores_per_node: 26
threads_per_core: 2
memory_per_node: 384GiB
bandwidth:
  thread: 5.23GB/s
  core: 8GB/s  # assumed: no row has two threads on one core
  node: 100GB/s  # assumed: about four fifths of six channels of DDR4-2666
  link: 35GB/s  # assumed: most of two UPI links at 10.4 GT/s
  machine: 70GB/s
  softness: 0.15
costs:
  wake_latency: 3.33us
  deep_idle_exit: 20.7us
  deep_idle_after: 1.95ms
  clock_ramp: 30ms
  wake_up: 1.35us
  lock_handover: 626ns
  walk_thp: 93ns
  walk_small: 115ns
  pin_sharing: 0.4
  pin_queueing: 0.012
  pin_page: 7.7ns
  iommu_map: 3.1us
  small_page_run: 84
  tlb_interrupt: 1.14us
  qemu_start: 380ms
  qemu_per_gib: 1.3ms
  hugetlb_reserve_per_gib: 2.8ms
