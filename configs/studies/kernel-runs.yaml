format: 1
title: Weights and quotas on a real kernel
credit: >-
  Runs with real threads and cgroups on Linux 7.3 (EEVDF, HZ 250, 5 ms slices, cgroup v1), in a virtual machine with
  two CPUs: the median and range of five runs.
note: >-
  Nothing is fitted. The range comes mostly from the period timer's phase, so a prediction is the median of nine seeds.
  This host did not multiply a cgroup's weight by its runnable threads, as 7.3 does by default. So shares-two-to-one is
  missed, and is met with `kernel.concurrent_weights: false`.

table: kernel-runs/measured.csv
scenario: $scenario
seeds: 9
cases:   # differences too small to measure
  - {columns: {floor: 0.004}}
  - {where: {metric: "*.nr_*"}, columns: {floor: 2}}
  - {where: {metric: "*_usec"}, columns: {floor: 50000}}

measures:
  figure: {column: median, min: min, max: max, figure: $metric}
targets:
  - {name: figures, within: 3%, or_within: $floor, share: 95%}
