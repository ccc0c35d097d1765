# The caller holds a lock that its chunks take. When does it hang?
#   pinsim sweep deadlock
machine: xeon-8167m
jobs:
  loop:
    type: padata
    size: 1GiB
    unit: 2MiB
    threads: 4
    before_loop: [write_lock: mmap_lock]
    steps: [read_lock: mmap_lock, clear: 2MiB, unlock: mmap_lock]
    after_loop: [unlock: mmap_lock]
sweep:
  caller:
    reads: {jobs.loop.before_loop: [read_lock: mmap_lock]}   # nobody blocks, but lockdep warns
    writes: {}
columns: [jobs.loop.status, jobs.loop.time_s]
