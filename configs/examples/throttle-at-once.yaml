# How much overage is saved if a charge that empties the pool throttles the group at once?
#   pinsim sweep throttle-at-once
machine: xeon-8167m
cgroups:
  vm: {limit: 4}
jobs:
  guest:
    type: vm_start
    memory: 64GiB
    threads: 16
    locked_vm_cache: 65536
    cgroup: vm
  web: {type: requests, threads: 16, work: 500us, interval: 1ms, cgroup: vm}
sweep:
  cgroups.vm.throttle_at_once: [false, true]
columns: [jobs.guest.time_s, cgroups.vm.overage_s, cgroups.vm.debt_peak_s, jobs.web.latency_p99_s]
