# If a huge page is checked in one step, as from Linux 6.18, does one thread suffice for preallocated memory?
#   pinsim sweep folios
machine: xeon-8167m
jobs:
  guest: {type: vm_start, memory: 64GiB, pages: hugetlb, prealloc_threads: 16, locked_vm_cache: 65536}
sweep:
  jobs.guest.threads: [1, 16]
  jobs.guest.folios: [false, true]
columns: [jobs.guest.pin_s]
