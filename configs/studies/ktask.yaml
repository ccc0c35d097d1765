format: 1
title: Filling hugetlbfs with ktask
credit: >-
  Daniel Jordan, "[RFC PATCH v1 0/6] ktask: multithread cpu-intensive kernel work", patches 5 and 6, 14 July 2017.
  Linux 4.12; the best of several runs.
note: >-
  The Xeon's hugetlb_fallocate rows disagree with each other: one thread takes 0.64 s a GiB at 200 GiB, and 0.48
  at 400. The SPARC's clear_gigantic scales better at 50 GiB, where its fit rows are, than at any other size.
  None of its fit rows leaves one node, so it keeps generic's link and remote penalty. The test rows show that these
  are too slow for it: one thread's time is in proportion to size across all four nodes.

scenario:
  machine: $machine
  kernel: linux-4.12
  jobs:
    fill: {type: $test, memory: $memory_gib GiB, threads: $threads}

measures:
  time: {column: min_time_s, figure: jobs.fill.time_s, rounded_to: 0.01}
targets:
  - {name: time, median: 8%, p90: 25%}

fit:
  parameters:
    machine.bandwidth.thread: [1GB/s, 20GB/s]
    machine.bandwidth.node: [10GB/s, 170GB/s]
    machine.bandwidth.softness: {min: 0, max: 1, machines: [sparc-t7-4]}
    # The SPARC's fit rows all lie on one node.
    machine.bandwidth.link: {min: 4GB/s, max: 40GB/s, machines: [xeon-e7-8895v3]}
    machine.bandwidth.remote_penalty: {min: 0, max: 1, machines: [xeon-e7-8895v3]}
