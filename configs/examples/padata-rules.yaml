# How do the 2022 proposal, mainline's padata and ktask share out memory that lies on two nodes?
#   pinsim sweep padata-rules
machine: xeon-8167m
jobs:
  loop:
    type: padata
    size: 16GiB
    unit: 2MiB
    threads: 8
    memory_nodes: 0-1    # the first half on node 0, the second on node 1
    steps:
      - clear: 2MiB
sweep:
  jobs.loop.rules: [proposal, mainline, ktask]
columns: [jobs.loop.time_s, jobs.loop.breakdown.memory_remote_s, jobs.loop.chunk_bytes]
