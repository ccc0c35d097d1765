# Requests arrive while every CPU runs a thread with policy: idle.
machine: {nodes: 1, cores_per_node: 8, threads_per_core: 1}
kernel: {base: linux-6.12, hz: 250}
jobs:
  web: {type: requests, threads: 6, work: 2ms, interval: 37ms, count: 60, batch: 6}
  low: {type: cpu, threads: 8, policy: idle}
