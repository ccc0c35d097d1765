# Two AMD EPYC 7J13 (Milan): 128 cores, 256 CPUs, 2 TiB.
# Its shape is from Daniel Jordan's padata series of January 2022. Keys that are left out are generic's.
# Fitted by: pinsim fit vfio-pinning --machine epyc-7j13
format: 1
calibrated_on: vfio-pinning
nodes: 2
cores_per_node: 64
threads_per_core: 2
llcs_per_node: 8  # an L3 for each die of eight cores
memory_per_node: 1TiB
distances:  # as the firmware of two-socket EPYCs reports them
  - [10, 32]
  - [32, 10]
bandwidth:
  thread: 14.58GB/s  # fitted (+-4.8%)
  core: 20GB/s  # assumed: no row has two threads on one core
  node: 150GB/s  # assumed: about three quarters of eight channels of DDR4-3200
  link: 50GB/s  # assumed: no row has much remote traffic
  machine: 70.89GB/s  # fitted (+-6.2%)
  softness: 0.1185  # fitted (+-148.9%)
costs:
  wake_latency: 5.781us  # fitted (+-18.2%)
  deep_idle_exit: 343.5us  # fitted (+-38.3%)
  deep_idle_after: 1.432ms  # fitted (+-38.2%)
  clock_ramp: 6.734ms  # fitted (+-84.1%)
  wake_up: 1.001us  # fitted (+-41.0%)
  lock_handover: 237.2ns  # fitted (+-28.0%)
  walk_thp: 34.62ns  # fitted (+-48.2%)
  walk_small: 58.44ns  # fitted (+-31.1%)
  pin_sharing: 0.1662  # fitted (+-175.9%)
  pin_queueing: 0.06285  # fitted (+-59.4%)
  pin_page: 3.782ns  # fitted (+-16.5%)
  iommu_map: 737.9ns  # fitted (+-31.4%)
  small_page_run: 51.71  # fitted (+-88.1%)
  tlb_interrupt: 1.258us  # fitted (+-4.2%)
  qemu_start: 328ms  # fitted (+-17.2%)
  qemu_per_gib: 389us  # fitted (+-77.3%)
  hugetlb_reserve_per_gib: 840.9us  # fitted (+-66.1%)
