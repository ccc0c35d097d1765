# How much overage is saved if a charge that empties the pool throttles the group at once?
#   pinsim sweep throttle-at-once
machine: xeon-8167m
duration: 2s
cgroups:
  vm: {limit: 4}
jobs:
  # Steady work on the group's behalf, which begins when its own threads hold runtime on 16 CPUs.
  remote: {type: cpu, threads: 8, charge_to: vm, start: 50ms}
  own: {type: requests, threads: 16, work: 100us, interval: 1ms, batch: 16, cgroup: vm}
sweep:
  jobs.remote.threads: [3, 8]   # within the quota by itself, and twice it
  cgroups.vm.throttle_at_once: [false, true]
columns: [cgroups.vm.overage_s, jobs.own.cpu_s]
