format: 1
title: Mapping and unmapping memory that is present
credit: >-
  Li Zhe, "[PATCH v5 0/5] vfio/type1: optimize vfio_pin_pages_remote() and vfio_unpin_pages_remote()", 14 August 2025.
note: >-
  The machine is not named, so its speed is fitted to one row. Two more give the costs of unmapping, for every machine.
  Linux 6.18 stands for the patched kernel. Small pages map twice as fast here as in the table of 2022.

unknowns:  # fitted by: pinsim fit vfio-map-unmap
  step_time: 0.72

scenario:
  machine: {step_time: $step_time, costs: {clock_ramp: 0s}}
  kernel: linux-6.16
  jobs:
    guest: {type: vm_start, memory: $size_g GiB, prealloc_threads: 1, teardown: true}
cases:
  - {where: {kernel: patched}, set: {kernel: linux-6.18}}
  - {where: {backing: MAP_POPULATE}, set: {jobs.guest.pages: 4k}}
  - {where: {backing: HUGETLBFS}, set: {jobs.guest.pages: hugetlb}, columns: {role: fit}}
  - {where: {backing: HUGETLBFS, kernel: patched, operation: map}, columns: {role: test}}
  - {where: {operation: map}, columns: {phase: pin_all_s}}
  - {where: {operation: unmap}, columns: {phase: unmap_s}}

measures:
  time: {column: time_s, figure: jobs.guest.$phase}
targets:
  - {name: time, median: 20%}

fit:
  parameters:
    step_time: [0.1, 3]
    software.iommu_lookup: [1ns, 50ns]
    software.unpin_page: [3ns, 100ns]
