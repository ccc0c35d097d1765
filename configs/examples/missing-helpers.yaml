# What happens if helper threads cannot be created?
#   pinsim sweep missing-helpers
machine: xeon-8167m
jobs:
  guest: {type: vm_start, memory: 32GiB, threads: 16, locked_vm_cache: 65536}
sweep:
  jobs.guest.helpers.creatable: [none, 7, 1, 0]
columns: [jobs.guest.status, jobs.guest.pin_s, jobs.guest.threads_used, jobs.guest.threads_capped_by]
