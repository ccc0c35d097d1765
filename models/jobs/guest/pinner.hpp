// The options of pinning, and the charging of pinned pages to locked_vm.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "models/jobs/job.hpp"
#include "models/linux/region.hpp"

namespace pinsim {

struct PinSpec {
  enum class Accounting { per_run, upfront, atomic };
  enum class Lockless { off, caller, all };

  std::int64_t locked_vm_cache_pages = 0;
  std::optional<std::int64_t> batch_pages;
  Accounting accounting = Accounting::per_run;
  std::optional<Bytes> memlock_limit_bytes;
  std::optional<bool> folios;
  Lockless lockless = Lockless::off;
  Bytes uncharged_bytes = 0;
  std::optional<Bytes> fail_at_bytes;

  void declare(Keys& keys);
};

// What all the pinning of one process shares.
struct Pinner {
  Process& process;
  const PinSpec& spec;
  const std::int64_t batch_pages = spec.batch_pages.value_or(process.system.kernel.vfio_batch_pages);
  const bool folios = spec.folios.value_or(process.system.kernel.vfio_folios);
  int working_threads = 0;  // walking, checking or mapping pages that were there already
  Bytes locked_peak_bytes = 0;
  std::int64_t iommu_map_calls = 0;
  std::array<std::int64_t, 3> iommu_pages{};  // of 4 KiB, 2 MiB and 1 GiB

  // vfio_lock_acct(). `done` tells whether RLIMIT_MEMLOCK allowed it.
  Stretch change_locked_vm(Task& task, Bytes change, bool& done);

  // Its four parts.
  [[gnu::always_inline]] Wait lock_accounts(Task& task) const {
    return is_atomic() ? Wait() : process.mmap_lock.down_write(task);
  }
  [[gnu::always_inline]] Wait update_accounts(Task& task) const {
    const Costs& costs = task.system.costs;
    const bool fetches_counter = is_atomic() && process.alive > 1;  // from another thread's cache
    return task.compute(fetches_counter ? costs.lock_handover_ns : costs.locked_vm_update_ns);
  }
  bool add_to_locked_vm(Bytes change) {
    if (change > 0 && !fits(change)) return false;
    process.locked_vm += change;
    locked_peak_bytes = std::max(locked_peak_bytes, process.locked_vm);
    return true;
  }
  // Returns the time that waking others takes.
  [[gnu::always_inline]] FineNanos unlock_accounts(Task& task) const {
    return is_atomic() ? 0 : process.mmap_lock.release_write(task);
  }

  [[nodiscard]] bool is_atomic() const { return spec.accounting == PinSpec::Accounting::atomic; }
  [[nodiscard]] bool fits(Bytes more) const {
    return !spec.memlock_limit_bytes || process.locked_vm + more <= *spec.memlock_limit_bytes;
  }
};

Outcome memlock_exceeded();

}  // namespace pinsim
