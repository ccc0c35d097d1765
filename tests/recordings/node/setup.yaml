machine: {nodes: 1, cores_per_node: 2, threads_per_core: 1}
kernel: linux-7.3
duration: 30s
cgroups:
  svc: {limit: 0.7}
jobs:
  svc: {type: requests, threads: 1, cgroup: svc}
