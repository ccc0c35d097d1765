# A study in format 1, with every key. Every later release must read it as it is.
format: 1
title: Threads that share one CPU
credit: Worked out from the number of threads and their work.
note: A remark for readers.
table: study-1.csv
unknowns: {work: 100ms}
scenario:
  machine: {nodes: 1, cores_per_node: 4, threads_per_core: 1}
  jobs:
    load: {type: cpu, work: $work}
set:
  jobs.load.threads: ${threads}
cases:
  - {where: {place: [shared, "one*"]}, set: {jobs.load.cpus: 0}}
  - {where: {threads: "<= 2"}, columns: {role: fit}}
baseline: {jobs.load.threads: 1}
seeds: 2
measures:
  time: {column: time_ms, unit: ms, figure: jobs.load.time_s, min: least, max: most, rounded_to: 1, weight: 2}
  speedup: {column: speedup, figure: jobs.load.speedup, where: {place: shared}, weight: 0}
targets:
  - {name: time, measure: time, median: 2%, p90: 3%, within: 1%, or_within: 2, share: 90%, note: A remark.}
  - {name: order, measure: time, order: {of: place, for_each: [threads], spread: std}}
  - {measure: speedup, where: {threads: "> 1"}, median: 2%}
rival: {measure: speedup, threads: threads, for_each: [place], where: {threads: "> 1"}}
fit:
  parameters:
    work: [10ms, 1s]
    machine.smt_gain: {min: 0, max: 1, machines: [xeon-8167m]}
  step: 2%
  outliers: 10%
  quick:
    - {where: {threads: 2}, set: {jobs.load.threads: 1}}
