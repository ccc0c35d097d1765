format: 1
description: "Linux 5.4 to 6.3: CFS, and throttling at any scheduling point, with locks held"
hz: 250
scheduler: cfs
base_slice: 750us
numa_imbalance: quarter
periods_in_phase: true
slices_expire: false
throttle_on_user_return: false
per_vma_locks: false
zero_page_write_splits: true
