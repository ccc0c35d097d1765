# Two Intel Xeon Platinum 8167M (Skylake): 52 cores, 104 CPUs, 768 GiB.
# Its shape is from Daniel Jordan's padata series of January 2022. Keys that are left out are generic's.
# Fitted by: pinsim fit vfio-pinning --machine xeon-8167m
format: 1
calibrated_on: vfio-pinning
nodes: 2
cores_per_node: 26
threads_per_core: 2
memory_per_node: 384GiB
bandwidth:
  thread: 5.182GB/s  # fitted (+-2.9%)
  core: 8GB/s  # assumed: no row has two threads on one core
  node: 100GB/s  # assumed: about four fifths of six channels of DDR4-2666
  link: 35GB/s  # assumed: most of two UPI links at 10.4 GT/s
  machine: 65.95GB/s  # fitted (+-6.9%)
  softness: 0.1636  # fitted (+-71.9%)
costs:
  wake_latency: 3.65us  # fitted (+-25.1%)
  deep_idle_exit: 24.64us  # fitted (+-41.7%)
  deep_idle_after: 2.33ms  # fitted (+-24.7%)
  clock_ramp: 43.45ms  # fitted (+-29.4%)
  wake_up: 1.446us  # fitted (+-26.9%)
  lock_handover: 571.3ns  # fitted (+-34.2%)
  walk_thp: 80.59ns  # fitted (+-38.2%)
  walk_small: 108.7ns  # fitted (+-13.5%)
  pin_sharing: 0.5071  # fitted (+-23.6%)
  pin_queueing: 0.002708  # fitted (+-291.4%)
  pin_page: 8.351ns  # fitted (+-6.0%)
  iommu_map: 3.554us  # fitted (+-6.0%)
  small_page_run: 92.33  # fitted (+-33.5%)
  tlb_interrupt: 1.154us  # fitted (+-3.1%)
  qemu_start: 396.8ms  # fitted (+-13.2%)
  qemu_per_gib: 1.275ms  # fitted (+-83.8%)
  hugetlb_reserve_per_gib: 2.332ms  # fitted (+-55.0%)
