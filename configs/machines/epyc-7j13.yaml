# Two AMD EPYC 7J13 (Milan): 128 cores, 256 CPUs, 2 TiB.
format: 1
calibrated_on: vfio-pinning
nodes: 2
cores_per_node: 64
threads_per_core: 2
llcs_per_node: 8
memory_per_node: 1TiB
distances: [[10, 32], [32, 10]]
bandwidth: {thread: 14.6GB/s, core: 20GB/s, node: 150GB/s, link: 50GB/s, machine: 72GB/s}
costs: {walk_hugetlb: 3ns, pin_page: 3ns, walk_thp: 45ns, walk_small: 60ns, qemu_per_gib: 0.3ms, hugetlb_reserve_per_gib: 1.2ms}
