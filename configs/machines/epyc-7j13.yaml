# Two AMD EPYC 7J13 (Milan): 128 cores, 256 CPUs, 2 TiB.
# Its shape is from Daniel Jordan's padata series of January 2022. Keys that are left out are generic's.
# Fitted by: pinsim fit vfio-pinning --machine epyc-7j13 --rounds 3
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
  thread: 14.87GB/s  # fitted (+-4.8%)
  core: 20GB/s  # assumed: no row has two threads on one core
  node: 150GB/s  # assumed: about three quarters of eight channels of DDR4-3200
  link: 50GB/s  # assumed: no row has much remote traffic
  machine: 64.21GB/s  # fitted (+-5.7%)
  softness: 0.1788  # fitted (+-56.6%)
costs:
  wake_latency: 2.831us  # fitted (+-33.7%)
  deep_idle_exit: 374.9us  # fitted (+-29.8%)
  deep_idle_after: 1.321ms  # fitted (+-34.1%)
  clock_ramp: 6.781ms  # fitted (+-37.5%)
  wake_up: 937ns  # fitted (+-57.2%)
  lock_handover: 157.5ns  # fitted (+-26.7%)
  walk_thp: 44.23ns  # fitted (+-34.8%)
  walk_small: 46.04ns  # fitted (+-51.0%)
  pin_sharing: 0.1693  # fitted (+-201.5%)
  pin_queueing: 0.06934  # fitted (+-52.3%)
  pin_page: 2.925ns  # fitted (+-22.8%)
  iommu_map: 1.065us  # fitted (+-35.1%)
  small_page_run: 35.73  # fitted (+-73.0%)
  tlb_interrupt: 1.277us  # fitted (+-4.1%)
  qemu_start: 317.1ms  # fitted (+-18.5%)
  qemu_per_gib: 235.7us  # fitted (+-150.9%)
  hugetlb_reserve_per_gib: 827.4us  # fitted (+-82.6%)
