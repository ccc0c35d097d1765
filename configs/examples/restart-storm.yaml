# Twenty guests restart at once. How long does it take, and what does a running one feel?
#   pinsim sweep restart-storm
machine: xeon-8167m
jobs:
  guests: {type: vm_start, instances: 20, memory: 16GiB, locked_vm_cache: 65536, prealloc_method: populate}
  running: {type: requests, threads: 8, work: 1ms, interval: 1ms}
sweep:
  start:
    one_guest: {jobs.guests.instances: 1}
    one_thread_each: {}
    prealloc_16_each: {jobs.guests.prealloc_threads: 16}
    padata_16_each: {jobs.guests.threads: 16}
  jobs.running.work: [1ms, 4ms]   # it keeps one CPU busy, or four
columns: [jobs.guests.time_s, jobs.running.latency_p99_s]
