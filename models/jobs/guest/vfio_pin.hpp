// The loop of vfio_pin_map_dma() over one chunk: pin a batch under mmap_lock for reading; at the end of each
// physically contiguous run add it to locked_vm under mmap_lock for writing, and map it in the IOMMU.
#pragma once

#include <vector>

#include "models/jobs/guest/pinner.hpp"
#include "models/linux/region.hpp"

namespace pinsim {

inline constexpr const char* pmd_lock_name = "pmd_lock";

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

}  // namespace pinsim
