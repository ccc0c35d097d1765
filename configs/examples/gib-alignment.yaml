# Chunks cut on 2 MiB split gigantic pages into smaller IOMMU mappings. What does 1 GiB alignment cost?
#   pinsim sweep gib-alignment
machine: xeon-8167m
jobs:
  guest: {type: vm_start, memory: 100GiB, pages: gigantic, threads: 16, locked_vm_cache: 65536}
sweep:
  jobs.guest.accounting: [per_run, upfront]   # a writer waits for whole gigantic pages to be cleared
  jobs.guest.align: [2MiB, 1GiB]
columns: [jobs.guest.pin_s, jobs.guest.iommu.pages_1g, jobs.guest.iommu.pages_2m, jobs.guest.limited_by]
