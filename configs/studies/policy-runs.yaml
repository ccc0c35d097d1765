format: 1
title: SCHED_IDLE and SCHED_BATCH on a real kernel
credit: >-
  Runs of Debian's Linux 6.12.122 (EEVDF, HZ 250, cgroup v2) by `pinsim measure --guest --repeat 9`, with 4 and 8 CPUs:
  the median and range of nine runs.
note: >-
  Nothing is fitted. A prediction is the median of nine seeds. Figures that a scenario fixes, such as the CPU time of a
  job with given work, are left out.

table: policy-runs/measured.csv
scenario: $scenario
seeds: 9
cases:   # differences too small to measure
  - {columns: {floor: 0.004}}
  - {where: {metric: "*.latency_*"}, columns: {floor: 0.0002}}

measures:
  figure: {column: median, min: min, max: max, figure: $metric}
targets:
  - {name: figures, within: 3%, or_within: $floor, share: 95%}
