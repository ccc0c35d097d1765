format: 1
title: Faults against MADV_POPULATE_WRITE
credit: >-
  David Hildenbrand, "mm/madvise: introduce MADV_POPULATE_(READ|WRITE) to prefault page tables", April 2021.
note: >-
  The machine is not named, so its speed is fitted to two rows. Two more give the costs of a trap and of the zero page, for
  every machine. Rows that only read, and private copies of a memfd, have no job here and are left out.

unknowns:  # fitted by: pinsim fit madv-populate
  clearing: 12.1GB/s
  step_time: 0.42

scenario:
  machine: {step_time: $step_time, bandwidth: {thread: $clearing, core: none}}
  kernel: linux-5.14
  jobs:
    fill: {type: vm_start, memory: $size_mib MiB, prealloc_threads: 1, devices: 0}
cases:
  - {set: {jobs.fill.pages: hugetlb}, columns: {time: prealloc_s}}
  - {where: {backing: anon_4KiB}, set: {jobs.fill.pages: 4k}, columns: {role: fit}}
  - {where: {backing: hugetlbfs, method: write}, columns: {role: fit}}
  - {where: {method: POPULATE_WRITE}, set: {jobs.fill.prealloc_method: populate}}
  - where: {method: write}
    set: {jobs.fill: {type: touch_memory, memory: $size_mib MiB}}
    columns: {time: time_s}

measures:
  time:
    column: min_time_ms
    unit: ms
    figure: jobs.fill.$time
    where: {backing: "!= memfd_4KiB", method: [write, read_write, POPULATE_WRITE]}
targets:
  - {name: time, median: 3%}

fit:
  parameters:
    clearing: [2GB/s, 30GB/s]
    step_time: [0.1, 3]
    software.trap_share: [0.05, 0.9]
    software.zero_page: [100ns, 3us]
