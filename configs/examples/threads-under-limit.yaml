# How many threads should a runtime start under a limit of 2 CPUs?
#   pinsim sweep threads-under-limit
machine: {nodes: 1, cores_per_node: 64, threads_per_core: 1}
kernel: linux-5.14
duration: 120s
cgroups:
  app: {limit: 2}
jobs:
  # 1.4 CPUs' worth of work, on average.
  web:
    type: requests
    work: 7ms
    work_distribution: exponential
    interval: 5ms
    arrivals: poisson
    cgroup: app
sweep:
  jobs.web.threads: [2, 3, 4, 8, 64]
columns:
  - jobs.web.latency_mean_s
  - jobs.web.latency_queued_s
  - jobs.web.latency_throttled_s
  - jobs.web.latency_p99_s
  - cgroups.app.throttled_share
