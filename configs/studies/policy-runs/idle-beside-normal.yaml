# SCHED_IDLE has a weight of 3, against 1024.
machine: {nodes: 1, cores_per_node: 4, threads_per_core: 1}
kernel: {base: linux-6.12, hz: 250}
duration: 6s
jobs:
  normal: {type: cpu, cpus: 0}
  low: {type: cpu, policy: idle, cpus: 0}
