format: 1
description: "Linux 6.18 and later: EEVDF, throttling on return to user space, per-VMA locks"
hz: 250
scheduler: eevdf
base_slice: 700us
numa_imbalance: per_llc
periods_in_phase: false
slices_expire: false
throttle_on_user_return: true
per_vma_locks: true
zero_page_write_splits: false
