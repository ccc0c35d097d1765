// The loop of vfio_pin_map_dma() over one chunk: pin a batch under mmap_lock for reading; at the end of each
// physically contiguous run add it to locked_vm under mmap_lock for writing, and map it in the IOMMU.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "models/jobs/job.hpp"
#include "models/linux/region.hpp"

namespace pinsim {

inline constexpr const char* pmd_lock_name = "pmd_lock";

struct PinSpec {
  enum class Accounting { per_run, upfront, atomic };
  enum class Lockless { off, caller, all };

  std::int64_t locked_vm_cache_pages = 0;
  std::int64_t batch_pages = 512;
  Accounting accounting = Accounting::per_run;
  std::optional<Bytes> memlock_limit_bytes;
  bool folios = false;
  Lockless lockless = Lockless::off;
  Bytes uncharged_bytes = 0;
  std::optional<Bytes> fail_at_bytes;

  void declare(Keys& keys);
};

// What all the pinning of one process shares.
struct Pinner {
  Process& process;
  const PinSpec& spec;
  int working_threads = 0;  // walking, checking or mapping pages that were there already
  Bytes locked_peak_bytes = 0;
  std::int64_t iommu_map_calls = 0;
  std::array<std::int64_t, 3> iommu_pages{};  // of 4 KiB, 2 MiB and 1 GiB

  // vfio_lock_acct(). `done` tells whether RLIMIT_MEMLOCK allowed it.
  Stretch change_locked_vm(Task& task, Bytes change, bool& done);

  // Its four parts.
  Wait lock_accounts(Task& task) const;
  Wait update_accounts(Task& task) const;
  bool add_to_locked_vm(Bytes change);
  FineNanos unlock_accounts(Task& task) const;  // returns the time that waking others takes

  [[nodiscard]] bool is_atomic() const { return spec.accounting == PinSpec::Accounting::atomic; }
  [[nodiscard]] bool fits(Bytes more) const {
    return !spec.memlock_limit_bytes || process.locked_vm + more <= *spec.memlock_limit_bytes;
  }
};

// A region of the guest's memory, as pinning sees it.
struct PinnedRegion {
  PinnedRegion(Process& process, const RegionSpec& spec, Bytes guest_offset)
      : region(process, spec), offset(guest_offset), pmd_free_at(div_round_up(region.size(), GiB)) {}

  Region region;
  Bytes offset;
  std::vector<Nanos> pmd_free_at;  // for each GiB's table

  // The part of a range that goes into locked_vm.
  [[nodiscard]] Bytes chargeable(Range range, const PinSpec& spec) const {
    return range.end -
           std::clamp(spec.uncharged_bytes / page_bytes * page_bytes - offset, range.start, range.end);
  }
};

// If it fails, nothing of the chunk stays pinned or charged.
Stretch pin_chunk(Task& task, Pinner& pinner, PinnedRegion& memory, Range chunk, Outcome& outcome);

Stretch unpin(Task& task, Pinner& pinner, PinnedRegion& memory, Range range, Bytes charged_bytes);

Outcome memlock_exceeded();

}  // namespace pinsim
