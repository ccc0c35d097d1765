format: 1
calibrated_on: vfio-pinning
nodes: 2
cores_per_node: 64
threads_per_core: 2
llcs_per_node: 8
memory_per_node: 1TiB
distances:
  - [10, 32]
  - [32, 10]
bandwidth:
  thread: 14.58GB/s
  core: 20GB/s
  node: 150GB/s
  link: 50GB/s
  machine: 70.89GB/s
  softness: 0.1185
costs:
  wake_latency: 5.781us
  deep_idle_exit: 343.5us
  deep_idle_after: 1.432ms
  clock_ramp: 6.734ms
  wake_up: 1.001us
  lock_handover: 237.2ns
  walk_thp: 34.62ns
  walk_small: 58.44ns
  pin_sharing: 0.1662
  pin_queueing: 0.06285
  pin_page: 3.782ns
  iommu_map: 737.9ns
  small_page_run: 51.71
  tlb_interrupt: 1.258us
  qemu_start: 328ms
  qemu_per_gib: 389us
  hugetlb_reserve_per_gib: 840.9us
