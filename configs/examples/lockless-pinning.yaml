# What would pin_user_pages_fast gain on preallocated memory, in the caller or in all threads?
#   pinsim sweep lockless-pinning
machine: xeon-8167m
jobs:
  guest: {type: vm_start, memory: 64GiB, pages: hugetlb, prealloc_threads: 16, threads: 16}
sweep:
  jobs.guest.lockless: ["off", caller, all]
  jobs.guest.locked_vm_cache: [0, 65536]
columns: [jobs.guest.pin_s]
