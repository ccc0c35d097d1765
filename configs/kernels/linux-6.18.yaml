format: 1
description: "Linux 6.18 and later: EEVDF, throttling on return to user space, per-VMA locks"
hz: 250
scheduler: eevdf                # since 6.6
base_slice: 700us               # since 6.15
numa_imbalance: per_llc         # since 5.18
periods_in_phase: false         # since 6.5
slices_expire: false
throttle_on_user_return: true   # since 6.18
per_vma_locks: true             # since 6.4, and 6.9 for hugetlb
zero_page_write_splits: false   # since 6.13
