format: 1
title: Pinning pages in batches
credit: >-
  Daniel Jordan, "[PATCH v2 3/3] vfio/type1: Batch page pinning", 19 February 2021.
note: The host, a two-node Broadwell, has no preset, so three of its values are fitted to the four fit rows.

unknowns:  # fitted by: pinsim fit vfio-batching
  clearing: 4.807GB/s
  gup_call: 103.5ns
  qemu_start: 377.5ms

scenario:
  machine:
    nodes: 2
    memory_per_node: 128GiB
    bandwidth: {thread: $clearing}
    costs: {gup_call: $gup_call, qemu_start: $qemu_start}
  kernel: linux-5.14
  jobs:
    guest:
      type: vm_start
      memory: $memory_gib GiB
      batch_pages: $batch_pages
      numa: {policy: bind, nodes: 0}

measures:
  time: {column: time_s, figure: jobs.guest.time_s}
targets:
  - {name: start time, median: 3%}

fit:
  parameters:
    clearing: [2GB/s, 30GB/s]
    gup_call: [5ns, 500ns]
    qemu_start: [100ms, 2s]
