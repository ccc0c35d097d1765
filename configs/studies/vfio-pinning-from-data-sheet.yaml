format: 1
title: Multithreaded VFIO pinning, from the data sheet
credit: >-
  Daniel Jordan, "[RFC 08/16] vfio/type1: Cache locked_vm to ease mmap_lock contention", 6 January 2022.
note: >-
  The guest of 128 GiB, without the presets. The costs of software and of both makers were fitted on other rows of this table,
  so this is kinder than a new machine would be.

table: vfio-pinning.csv
scenario:
  kernel: linux-5.14
  jobs:
    guest:
      type: vm_start
      vmm: qemu-6.2
      memory: $memory_gib GiB
      pages: $pages
      prealloc_threads: $prealloc_threads
      threads: $threads
      locked_vm_cache: $locked_vm_cache
cases:
  - where: {machine: xeon-8167m}
    set: {machine: {cpu: Xeon Platinum 8167M, sockets: 2, memory: 768GiB}, jobs.guest.cpus: "0-25,52-77"}
  - where: {machine: epyc-7j13}
    set: {machine: {cpu: EPYC 7J13, sockets: 2, memory: 2TiB}, jobs.guest.cpus: "0-63,128-191"}

measures:
  time: {column: init_s, figure: jobs.guest.time_s, where: {memory_gib: 128, threads: [1, 16], locked_vm_cache: [0, 65536]}}
targets:
  - {name: start time, median: 20%}
