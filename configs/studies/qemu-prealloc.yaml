format: 1
title: QEMU's preallocation of a 7.5 TB guest
credit: >-
  Jon Kohler, "util/oslib-posix: increase memprealloc thread count to 32", QEMU, 2025.
note: >-
  Four Xeon 8490H, and the guest's whole start-up. The host has no preset, so two of its values are fitted to the
  fewest and the most threads. Its 2 TiB a node and its kernel are assumed, and TB is read as TiB.

unknowns:  # fitted by: pinsim fit qemu-prealloc
  clearing: 3.859GB/s
  link: 83.47GB/s

scenario:
  machine:
    nodes: 4
    cores_per_node: 60
    memory_per_node: 2TiB
    bandwidth: {thread: $clearing, node: 200GB/s, link: $link}  # two thirds of eight DDR5-4800 channels
  kernel: linux-6.18
  jobs:
    guest:
      type: vm_start
      memory: $memory_tb TiB
      pages: hugetlb
      prealloc_threads: $threads
      prealloc_method: populate
      devices: 0
cases:
  - {where: {threads: [16, 240]}, columns: {role: fit}}

measures:
  time: {column: time_s, figure: jobs.guest.time_s}
targets:
  - name: start time
    median: 15%
    tolerance: {median: 17%}
    note: >-
      All three predictions are too slow. They include 21 s of serial start-up, from generic's
      costs for each GiB, for which the measured doubling from 16 to 32 threads leaves no room.

fit:
  parameters:
    clearing: [2GB/s, 30GB/s]
    link: [10GB/s, 150GB/s]
