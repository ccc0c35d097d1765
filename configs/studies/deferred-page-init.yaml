format: 1
title: Deferred initialisation of struct pages
credit: >-
  Daniel Jordan, "mm: parallelize deferred_init_memmap()", v3, 27 May 2020.
note: >-
  One job for each node, and the slowest node's time. Repeats of one point ranged from 157 to 210 ms. The
  8167M's bandwidths are its preset's, which come from the pinning table.

unknowns:  # fitted by: pinsim fit deferred-page-init
  skylake_page: 4.713ns
  haswell_page: 10.72ns
  haswell_node: 23.98GB/s

scenario:
  kernel: linux-5.14
  jobs:
    init:
      type: padata
      rules: mainline
      instances: $nodes
      per_instance: cpu
      cpus: "0,$cores_per_node"
      size: $memory_per_node_gib GiB
      min_chunk: 128MiB
      align: 128MiB
      threads: $threads_per_node
cases:
  - where: {cpu: Platinum 8167M}
    set:
      machine: xeon-8167m
      jobs.init.steps: [compute: $skylake_page, clear: 64B]
  - where: {cpu: E5-2699 v3}
    set:
      machine:
        nodes: $nodes
        cores_per_node: $cores_per_node
        threads_per_core: $threads_per_core
        memory_per_node: $memory_per_node_gib GiB
        bandwidth: {node: $haswell_node}
      jobs.init.steps: [compute: $haswell_page, clear: 64B]
  - {where: {threads_per_node: 1}, columns: {role: fit}}
  - {where: {cpu: E5-2699 v3, threads_per_node: 36}, columns: {role: fit}}

measures:
  time: {column: time_ms, unit: ms, figure: jobs.init.time_s}
targets:
  - {name: time, median: 15%}

fit:
  parameters:
    skylake_page: [0.5ns, 20ns]
    haswell_page: [0.5ns, 20ns]
    haswell_node: [10GB/s, 68GB/s]
