# How many threads should a runtime start under a limit of 2 CPUs?
#   pinsim sweep threads-under-limit
machine: {nodes: 1, cores_per_node: 64, threads_per_core: 1}
kernel: linux-5.14
duration: 120s
cgroups:
  app: {limit: 2}
jobs:
  # 1.4 CPUs' worth of work, on average, in bursts of 20 requests.
  web:
    type: requests
    work: 7ms
    work_distribution: exponential
    batch: 20
    interval: 100ms
    arrivals: poisson
    cgroup: app
  # Short work with a thread of its own, such as a health check.
  probe: {type: requests, work: 100us, interval: 10ms, arrivals: poisson, cgroup: app}
sweep:
  jobs.web.threads: [2, 3, 4, 8, 64]
columns:
  - jobs.web.latency_mean_s
  - jobs.web.latency_queued_s
  - jobs.web.latency_throttled_s
  - jobs.web.latency_p99_s
  - jobs.probe.latency_p99_s
  - cgroups.app.throttled_share
