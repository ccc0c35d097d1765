# Short requests wake beside a busy thread, and both are SCHED_IDLE.
machine: {nodes: 1, cores_per_node: 4, threads_per_core: 1}
kernel: {base: linux-6.12, hz: 250}
jobs:
  web: {type: requests, policy: idle, work: 500us, interval: 37ms, count: 100, cpus: 0}
  other: {type: cpu, cpus: 0, policy: idle}
