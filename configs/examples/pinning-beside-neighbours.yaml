# What does pinning cost busy neighbours, with helpers at nice 0, at nice 19, and reniced one by one?
#   pinsim sweep pinning-beside-neighbours
machine: xeon-8167m
kernel: linux-5.14
jobs:
  neighbour: {type: cpu, threads: 8, work: 20s, cpus: 0-7}
  guest: {type: vm_start, memory: 32GiB, threads: 8, locked_vm_cache: 65536, cpus: 0-7}
sweep:
  helpers:
    none: {jobs.guest.threads: 1}
    nice_0: {jobs.guest.helpers.nice: 0}
    nice_19: {jobs.guest.helpers.renice: false}
    reniced: {}
columns: [jobs.guest.time_s, jobs.neighbour.time_s, jobs.guest.limited_by]
