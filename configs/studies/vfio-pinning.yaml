format: 1
title: Multithreaded VFIO pinning
credit: >-
  Daniel Jordan, "[RFC 08/16] vfio/type1: Cache locked_vm to ease mmap_lock contention", 6 January 2022.
  Linux 5.14 and QEMU 6.2.0-rc4.
note: >-
  The job runs on the first node's CPUs, since the rates flatten at what one node gives. The largest errors are on the EPYC:
  without a cache 32 threads were slower than one, which the model does not find, and its calls on preallocated memory
  scatter by tens of percent.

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
  - {where: {machine: xeon-8167m}, set: {jobs.guest.cpus: "0-25,52-77"}}
  - {where: {machine: epyc-7j13}, set: {jobs.guest.cpus: "0-63,128-191"}}
  - {where: {threads: 0}, set: {jobs.guest.threads: 1}}  # the unpatched kernel
  - {where: {locked_vm_cache: 0}, columns: {cache: "off"}}
  - {where: {locked_vm_cache: "> 0"}, columns: {cache: "on"}}
baseline: {jobs.guest.threads: 1, jobs.guest.locked_vm_cache: 0}

measures:
  speedup: {column: pin_speedup, figure: jobs.guest.pin_speedup, where: {threads: "> 1"}}
  start_time: {column: init_s, figure: jobs.guest.time_s}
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
    machine.bandwidth.node: [20GB/s, 250GB/s]
    machine.bandwidth.softness: [0, 1]
    machine.step_time: {min: 0.1, max: 3, machines: [epyc-7j13]}
    machine.costs.hugetlb_reserve_per_gib: [100us, 20ms]
    # The maker's, which are kept in the catalogue.
    machine.costs.wake_latency: [1us, 50us]
    machine.costs.deep_idle_exit: [5us, 800us]
    machine.costs.deep_idle_after: [50us, 20ms]
    machine.costs.clock_ramp: [1ms, 100ms]
    machine.costs.tlb_interrupt: [200ns, 5us]
    machine.costs.pin_sharing: [0, 5]
    machine.costs.pin_queueing: [0, 0.5]
    # Both machines' together: pinsim fit vfio-pinning --only 'software.*'
    software.wake_up: [300ns, 10us]
    software.lock_handover: [30ns, 1.5us]
    software.pin_page: [1ns, 50ns]
    software.iommu_map: [100ns, 8us]
    software.walk_thp: [5ns, 300ns]
    software.walk_small: [5ns, 300ns]
    software.small_page_run: [1, 512]
    software.qemu_start: [100ms, 2s]
    software.qemu_per_gib: [50us, 10ms]
  outliers: 10%
  quick:
    - {where: {memory_gib: "> 128"}, set: {jobs.guest.memory: 48GiB}}
