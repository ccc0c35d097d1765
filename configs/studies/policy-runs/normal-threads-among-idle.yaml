# Busy threads start on a machine that SCHED_IDLE threads fill.
machine: {nodes: 1, cores_per_node: 8, threads_per_core: 1}
kernel: {base: linux-6.12, hz: 250}
jobs:
  low: {type: cpu, threads: 12, policy: idle}
  late: {type: cpu, threads: 6, work: 1s, start: 200ms}
