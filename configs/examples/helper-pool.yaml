# Does creating helpers and moving them into the cgroup matter for small jobs, or is a pool needless?
#   pinsim sweep helper-pool
machine: xeon-8167m
cgroups:
  vm: {}
jobs:
  loop:
    type: padata
    size: 128MiB
    unit: 256KiB
    threads: 16
    cgroup: vm
    helpers: {charge: join}
    steps: [clear: 256KiB]
sweep:
  jobs.loop.size: [8MiB, 128MiB, 2GiB, 32GiB]
  jobs.loop.helpers.pool: [false, true]
columns: [jobs.loop.time_s]
