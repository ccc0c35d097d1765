# Two Intel Xeon Platinum 8167M (Skylake): 52 cores, 104 CPUs, 768 GiB.
format: 1
calibrated_on: vfio-pinning
nodes: 2
cores_per_node: 26
threads_per_core: 2
memory_per_node: 384GiB
bandwidth: {thread: 5.2GB/s, core: 8GB/s, node: 100GB/s, link: 35GB/s, machine: 70GB/s}
costs: {walk_hugetlb: 10ns, pin_page: 7ns, walk_thp: 100ns, walk_small: 130ns, qemu_per_gib: 1.1ms, hugetlb_reserve_per_gib: 3.2ms}
