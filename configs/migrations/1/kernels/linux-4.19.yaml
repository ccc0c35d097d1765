format: 1
description: "Linux 4.18 to 5.3: CFS, and runtime that a CPU keeps expires with the period"
hz: 250
scheduler: cfs
base_slice: 750us
numa_imbalance: none
periods_in_phase: true
slices_expire: true
throttle_on_user_return: false
per_vma_locks: false
zero_page_write_splits: false
