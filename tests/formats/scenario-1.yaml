# A scenario in format 1. Every later release must read it as it is.
format: 1
description: A guest and two loads
machine: {base: machine-1.yaml, smt_gain: 0.25}
kernel: {base: linux-5.14, hz: 1000}
seed: 7
duration: 60s
cgroups:
  all: {weight: 200, cpus: 0-4}
  vm: {parent: all, limit: 2}
  app: {parent: all, quota: 50ms, period: 100ms, burst: 10ms, shares: 512, phase: 0}
jobs:
  guest:
    type: vm_start
    memory: 256MiB
    pages: hugetlb
    prealloc_threads: 2
    prealloc_method: populate
    devices: 1
    threads: 2
    locked_vm_cache: 4096
    batch_pages: 512
    accounting: per_run
    memlock_limit: 1GiB
    numa: {policy: bind, nodes: 0}
    helpers: {nice: 19, renice: true, cap_by_quota: true, charge: chunk}
    cgroup: vm
  web: {type: requests, threads: 2, work: 1ms, batch: 2, interval: 20ms, count: 5, cgroup: app, after: guest}
  load: {type: cpu, work: 100ms, cpus: 6, nice: 5, start: 10ms, instances: 1}
sweep:
  jobs.load.work: 100ms..200ms:100ms
  crowd:
    alone: {}
    pair: {jobs.load.threads: 2}
baseline: {jobs.load.work: 400ms, crowd: alone}
columns: [jobs.load.time_s]
find: {maximize: jobs.load.work, where: jobs.load.time_s < 150ms, for_each: crowd}
