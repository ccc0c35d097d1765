# Weights of 3 and 15. The idle thread's nice value counts for nothing.
machine: {nodes: 1, cores_per_node: 4, threads_per_core: 1}
kernel: {base: linux-6.12, hz: 250}
duration: 3s
jobs:
  nice: {type: cpu, nice: 19, cpus: 0}
  low: {type: cpu, policy: idle, nice: -10, cpus: 0}
