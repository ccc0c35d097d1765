format: 1
title: Multithreaded VFIO pinning
credit: >-
  Daniel Jordan, "[RFC 08/16] vfio/type1: Cache locked_vm to ease mmap_lock contention", 6 January 2022.
  Linux 5.14 and QEMU 6.2.0-rc4.
note: >-
  Each machine has 20 fitted values. The largest errors are on the EPYC: without a cache 32 threads were slower than one,
  which the model does not find, and its calls on preallocated memory scatter by tens of percent.

scenario:
  kernel: linux-5.14
  jobs:
    guest: {type: vm_start}
set:
  machine: $machine
  jobs.guest.pages: $pages
  jobs.guest.prealloc_threads: $prealloc_threads
  jobs.guest.memory: $memory_gib GiB
  jobs.guest.threads: $threads
  jobs.guest.locked_vm_cache: $locked_vm_cache
cases:
  - {where: {threads: 0}, set: {jobs.guest.threads: 1}}  # the unpatched kernel
  - {where: {locked_vm_cache: 0}, columns: {cache: "off"}}
  - {where: {locked_vm_cache: "> 0"}, columns: {cache: "on"}}
baseline: {jobs.guest.threads: 1, jobs.guest.locked_vm_cache: 0}

measures:
  speedup: {column: pin_speedup, figure: jobs.guest.pin_speedup, where: {threads: "> 1"}}
  start_time: {column: init_s, figure: jobs.guest.time_s, rounded_to: 0.1}
  # With more threads the speedup says the same, to more digits.
  pin_time: {column: pin_s, figure: jobs.guest.pin_s, rounded_to: 0.1, where: {threads: "<= 1"}}

targets:
  - name: speedup, 128 GiB and up, no preallocation
    measure: speedup
    where: {memory_gib: ">= 128", prealloc_threads: 0}
    median: 5%
    p90: 15%
  - name: speedup, 128 GiB and up
    measure: speedup
    where: {memory_gib: ">= 128"}
    median: 8%
    p90: 30%
  - name: speedup, 16 GiB
    measure: speedup
    where: {memory_gib: "< 128"}
    median: 20%
    p90: 100%
  - name: start time
    measure: start_time
    where: {threads: "> 1"}
    median: 5%
    p90: 25%

rival:
  measure: speedup
  threads: threads
  for_each: [machine, pages, prealloc_threads, cache]
  where: {memory_gib: ">= 360"}

fit:
  parameters:
    machine.bandwidth.thread: [2GB/s, 30GB/s]
    machine.bandwidth.machine: [20GB/s, 250GB/s]
    machine.bandwidth.softness: [0, 1]
    machine.costs.wake_latency: [1us, 50us]
    machine.costs.deep_idle_exit: [5us, 800us]
    machine.costs.deep_idle_after: [50us, 20ms]
    machine.costs.wake_up: [300ns, 10us]
    machine.costs.lock_handover: [30ns, 1.5us]
    machine.costs.clock_ramp: [1ms, 100ms]
    machine.costs.pin_page: [1ns, 50ns]
    machine.costs.iommu_map: [100ns, 8us]
    machine.costs.walk_thp: [5ns, 300ns]
    machine.costs.walk_small: [5ns, 300ns]
    machine.costs.pin_sharing: [0, 5]
    machine.costs.pin_queueing: [0, 0.5]
    machine.costs.small_page_run: [1, 512]
    machine.costs.tlb_interrupt: [200ns, 5us]
    machine.costs.qemu_start: [100ms, 2s]
    machine.costs.qemu_per_gib: [50us, 10ms]
    machine.costs.hugetlb_reserve_per_gib: [100us, 20ms]
  outliers: 10%
  quick:
    - {where: {memory_gib: "> 128"}, set: {jobs.guest.memory: 48GiB}}
