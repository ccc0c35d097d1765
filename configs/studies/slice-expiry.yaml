format: 1
title: Quota lost to expiring slices
credit: The README of Indeed's fibtest, github.com/indeedeng/fibtest.
note: >-
  One thread spins. One on each other CPU works for a moment and sleeps for 10 ms. The source gives neither the
  tick rate nor the cost of that moment, so both come from the row with expiry. The rate is 1000, because at 250 the
  spinning thread's overshoot alone is more than was measured. The runs seem to have lasted somewhat over 5 s (58 and
  51 periods), which is left out.

unknowns:
  moment: 6.633us

scenario:
  machine: {nodes: 2, cores_per_node: 16, threads_per_core: 2}
  kernel: {base: linux-4.19, hz: 1000, slices_expire: $slices_expire}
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
