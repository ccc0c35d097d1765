# Half of the pages need no charge, as device memory. Is the cache's excess given back?
#   pinsim sweep uncharged-pages
machine: xeon-8167m
jobs:
  guest: {type: vm_start, memory: 32GiB, threads: 16, uncharged: 16GiB}
sweep:
  jobs.guest.locked_vm_cache: [0, 65536]
columns: [jobs.guest.pin_s, jobs.guest.locked_bytes, jobs.guest.locks.mmap_lock.write.acquisitions]
