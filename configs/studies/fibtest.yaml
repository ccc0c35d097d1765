format: 1
title: Slices that expire, on three machines
credit: >-
  The README of Indeed's fibtest; Dave Chiluk's mail of 30 May 2019 on removing the expiry of slices; and a comment of
  8 December 2022 by free-y on Kubernetes issue 97445.
note: >-
  Nothing is fitted. No source gives the tick rate or the cost of a wake-up: 250 and 5 us are assumed. The row from Docker
  and the one that names no kernel are left out.

scenario:
  machine: {nodes: 1, cores_per_node: 4}
  kernel: linux-4.19
  duration: $duration_s s
  cgroups:
    test: {quota: $quota_us us, period: $period_us us}
  jobs:
    fast: {type: cpu, cpus: 0, cgroup: test}
    slow: {type: requests, work: 5us, clients: 1, think_time: 10ms, per_instance: [cpu], cgroup: test, instances: 7, cpus: 1-7}
seeds: 5
cases:
  - {where: {slice_expiry_fix: "yes"}, set: {kernel: linux-5.4}}
  - {where: {threads: 1}, set: {jobs.slow.instances: 0}}
  - where: {threads: 64}
    set: {machine.nodes: 2, machine.cores_per_node: 16, jobs.slow.instances: 63, jobs.slow.cpus: 1-63}

measures:
  usage:
    column: cpu_usage_ms
    unit: ms
    figure: cgroups.test.usage_usec
    where: {slice_expiry_fix: "!= unstated", source: "!= k8s_97445_docker"}
targets:
  - {name: usage, median: 20%}
