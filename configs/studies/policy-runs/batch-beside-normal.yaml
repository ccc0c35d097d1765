# SCHED_BATCH keeps its weight, so busy threads share the CPUs evenly.
machine: {nodes: 1, cores_per_node: 4, threads_per_core: 1}
kernel: {base: linux-6.12, hz: 250}
duration: 2s
jobs:
  normal: {type: cpu, threads: 4}
  batch: {type: cpu, threads: 4, policy: batch}
