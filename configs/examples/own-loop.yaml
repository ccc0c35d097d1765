# Would my own loop gain from padata, and does its lock get in the way?
#   pinsim sweep own-loop
machine: xeon-8167m
jobs:
  loop:
    type: padata
    size: 8GiB
    unit: 64KiB          # the steps run once for each 64 KiB
    min_chunk: 16MiB
    threads: 16
    locks: [tree]
    steps:
      - read: 64KiB
      - compute: 8us
      - write_lock: tree
      - compute: 3us
      - unlock: tree
sweep:
  jobs.loop.threads: [1, 4, 8, 16, 32]
  locking:
    each_unit: {}
    batched:             # the same updates, 64 at a time, at a third of the cost each
      jobs.loop.steps:
        - read: 64KiB
        - compute: 8us
        - {write_lock: tree, every: 64}
        - {compute: 64us, every: 64}
        - {unlock: tree, every: 64}
baseline: {jobs.loop.threads: 1}
columns: [jobs.loop.speedup, jobs.loop.limited_by]
