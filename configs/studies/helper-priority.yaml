format: 1
title: Helpers at nice 19 beside a busy neighbour
credit: >-
  Daniel Jordan, patches 13 and 14 of "padata, vfio, sched: Multithreaded VFIO page pinning", 6 January 2022. The
  figures first appeared in ktask v4, 5 November 2018.
note: >-
  The source names no machine and gives no amounts of work, so five are fitted, each to one row. Assumed: the eight CPUs
  are cores of one node, the later job starts after 1 s, and pinning takes no write lock. In renice_one_by_one the real
  kernel spread the caller's CPU time over several of the neighbour's threads whenever there were helpers; the model
  leaves it on one, which it therefore predicts too slow with the cpu load. With the memory load the neighbour's 688 GiB
  probably reached the other node, which is left out.

unknowns:
  neighbour_work: 43.04s   # for each thread of stress-ng
  long_loop: 395.1ms       # a thousandth of the multiply loop, in the first experiment
  short_loop: 15.2ms       # and in the second
  clearing: 4.563GB/s
  touching: 356.9us        # what the neighbour spends on 2 MiB besides clearing it

scenario:
  machine:
    cores_per_node: 26
    memory_per_node: 384GiB
    bandwidth: {thread: $clearing, node: 100GB/s}
    costs: {qemu_start: 0s, qemu_per_gib: 0s}   # only the pinning was timed
  kernel: linux-4.19
  jobs:
    padata: {threads: 8, cpus: 0-7}
    neighbour: {cpus: 0-7}
seeds: 3

cases:
  - where: {load: cpu}
    set:
      jobs.padata.type: padata
      jobs.padata.size: 1000MiB
      jobs.padata.unit: 1MiB
      jobs.neighbour.type: cpu
      jobs.neighbour.work: $neighbour_work
  - where: {load: memory}
    set:
      jobs.padata.type: vm_start
      jobs.padata.accounting: atomic
      jobs.padata.batch_pages: 512
      jobs.neighbour.type: program
      jobs.neighbour.steps: [{clear: 2MiB}, {compute: $touching}]

  - where: {experiment: helpers_at_nice_19}
    set: {jobs.neighbour.threads: 7, jobs.neighbour.start: 1s, jobs.padata.helpers.renice: false}
  - where: {experiment: helpers_at_nice_19, load: cpu}
    set: {jobs.padata.steps: [{compute: $long_loop}]}
  - where: {experiment: helpers_at_nice_19, load: memory}
    set: {jobs.padata.memory: 175GiB, jobs.neighbour.repeat: 12800}   # 25 GiB

  - where: {experiment: renice_one_by_one}
    set: {jobs.neighbour.threads: 8, jobs.padata.start: 1s}
  - where: {experiment: renice_one_by_one, load: cpu}
    set: {jobs.padata.steps: [{compute: $short_loop}]}
  - where: {experiment: renice_one_by_one, load: memory}
    set: {jobs.padata.memory: 32GiB, jobs.neighbour.repeat: 44032}   # 86 GiB

  - {where: {variant: alone}, set: {jobs.padata.instances: 0}}
  - {where: {variant: nice_0}, set: {jobs.padata.helpers.nice: 0}}
  - {where: {variant: no_renice}, set: {jobs.padata.helpers.renice: false}}
  - {where: {variant: one_thread}, set: {jobs.padata.threads: 1}}

  - {where: {variant: alone}, columns: {role: fit}}
  - {where: {variant: one_thread, job: padata}, columns: {role: fit}}
  - {where: {variant: nice_0, load: cpu, job: padata}, columns: {role: fit}}

measures:
  time: {column: time_s, figure: jobs.$job.time_s}
targets:
  - {name: time, median: 10%}
  - {name: order of the variants, order: {of: variant, for_each: [experiment, load, job], spread: std}}

fit:
  parameters:
    neighbour_work: [10s, 100s]
    long_loop: [50ms, 1s]
    short_loop: [1ms, 100ms]
    clearing: [2GB/s, 30GB/s]
    touching: [1us, 2ms]
