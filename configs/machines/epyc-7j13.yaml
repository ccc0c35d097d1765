# Two AMD EPYC 7J13 (Milan): 128 cores, 256 CPUs, 2 TiB.
# Its shape is from Daniel Jordan's padata series of January 2022. Keys that are left out are generic's.
format: 1
calibrated_on: vfio-pinning
nodes: 2
cores_per_node: 64
threads_per_core: 2
llcs_per_node: 8  # an L3 for each die of eight cores
memory_per_node: 1TiB
distances: [[10, 32], [32, 10]]  # as the firmware of two-socket EPYCs reports them
bandwidth:
  thread: 14.6GB/s
  core: 20GB/s  # assumed: no row has two threads on one core
  node: 150GB/s  # assumed: about three quarters of eight channels of DDR4-3200
  link: 50GB/s  # assumed: no row has much remote traffic
  machine: 72GB/s
  softness: 0.15
costs:
  wake_latency: 2.13us
  deep_idle_exit: 297us
  deep_idle_after: 1.13ms
  clock_ramp: 10ms
  wake_up: 1.02us
  lock_handover: 244ns
  walk_thp: 42ns
  walk_small: 48ns
  pin_sharing: 0.5
  pin_queueing: 0.07
  pin_page: 4.3ns
  iommu_map: 712ns
  small_page_run: 34
  tlb_interrupt: 1.25us
  qemu_start: 330ms
  qemu_per_gib: 0.45ms
  hugetlb_reserve_per_gib: 1.2ms
