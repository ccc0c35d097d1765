# The policy counts only within a cgroup, so two groups share a CPU evenly.
machine: {nodes: 1, cores_per_node: 4, threads_per_core: 1}
kernel: {base: linux-6.12, hz: 250}
duration: 2s
cgroups: {a: {}, b: {}}
jobs:
  normal: {type: cpu, cgroup: a, cpus: 0}
  low: {type: cpu, policy: idle, cgroup: b, cpus: 0}
