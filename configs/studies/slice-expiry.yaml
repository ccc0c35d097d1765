format: 1
title: Quota lost to expiring slices
credit: The README of Indeed's fibtest, github.com/indeedeng/fibtest.
note: >-
  One thread spins. One on each other CPU works for a moment and sleeps for 10 ms. The source gives neither the
  cost of that moment, which is fitted to the row with expiry, nor the tick rate, which is left at 250.

unknowns:
  moment: 10us

scenario:
  machine: {nodes: 2, cores_per_node: 16, threads_per_core: 2}
  kernel: {base: linux-4.19, slices_expire: $slices_expire}
  duration: 5s
  cgroups:
    test: {quota: 10ms, period: 100ms}
  jobs:
    fast: {type: cpu, cpus: 0, cgroup: test}
    slow:
      type: requests
      work: $moment
      clients: 1
      think_time: 10ms
      instances: 63
      per_instance: [cpu]
      cpus: 1-63
      cgroup: test
seeds: 9
cases:
  - {where: {slices_expire: "true"}, columns: {role: fit}}

measures:
  usage: {column: usage_ms, unit: ms, figure: cgroups.test.usage_usec}
  throttled_periods: {column: nr_throttled, figure: cgroups.test.nr_throttled, weight: 0}
targets:
  - {name: usage without expiry, measure: usage, where: {slices_expire: "false"}, within: 25%}
  - {name: usage with expiry, measure: usage, where: {slices_expire: "true"}, within: 25%}

fit:
  parameters:
    moment: [1us, 100us]
