format: 1
title: Setting up the hugetlb pool with several threads a node
credit: >-
  Gang Li, "[PATCH v6 0/8] hugetlb: parallelize hugetlb page init on boot", 22 February 2024.
note: >-
  The source names neither machine nor amount of work. For each host, the serial part and the part that is shared out are
  fitted to the rows of one and of five threads.

unknowns:  # fitted by: pinsim fit hugetlb-boot-threads
  small_serial: 21ms
  small_shared: 830us   # a sixtieth of a node's
  medium_serial: 68ms
  medium_shared: 4.83ms
  large_serial: 356ms
  large_shared: 10.4ms

scenario:
  machine: {nodes: $nodes}
  kernel: linux-6.9
  jobs:
    pool: {type: padata, rules: mainline, instances: $nodes, size: 60MiB, unit: 1MiB, threads: $threads_per_node}
cases:
  - {where: {memory: 50G}, set: {jobs.pool.after_loop: [compute: $small_serial], jobs.pool.steps: [compute: $small_shared]}}
  - {where: {memory: 256G}, set: {jobs.pool.after_loop: [compute: $medium_serial], jobs.pool.steps: [compute: $medium_shared]}}
  - {where: {memory: 2T}, set: {jobs.pool.after_loop: [compute: $large_serial], jobs.pool.steps: [compute: $large_shared]}}
  - {where: {threads_per_node: [1, 5]}, columns: {role: fit}}
set:
  machine.threads_per_core: 1

measures:
  time: {column: time_ms, unit: ms, figure: jobs.pool.time_s}
targets:
  - {name: time, median: 10%}

fit:
  parameters:
    small_serial: [1ms, 1s]
    small_shared: [10us, 100ms]
    medium_serial: [1ms, 1s]
    medium_shared: [10us, 100ms]
    large_serial: [1ms, 1s]
    large_shared: [10us, 100ms]
