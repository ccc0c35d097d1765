format: 1
x-load: &load {type: cpu, threads: 2, work: 1.5ms}
machine: {base: generic, nodes: 1, bandwidth: {node: 40GB/s}, distances: [[10]]}
kernel: {base: linux-5.14, hz: 1000}
duration: 2 s
cgroups:
  pod: {limit: 250%, cpus: "0-6:2,9"}
  vm: {quota: 50ms, parent: pod}
jobs:
  guest: {type: vm_start, memory: 1GiB, pages: 4k, cgroup: vm, numa: {policy: bind, nodes: [0]}}
  load: {<<: *load, after: guest, instances: 2, per_instance: [cpu]}
sweep:
  jobs.guest.threads: [1, 2..8:x2]
  jobs.guest.memory: {from: 1GiB, to: 2GiB, step: 512MiB}
  policy:
    free: {jobs.guest.helpers.charge: none}
    debt:
baseline: {jobs.guest.threads: 1, policy: free}
