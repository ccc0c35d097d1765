#include "models/linux/slab_walk.hpp"

#include <algorithm>

namespace pinsim {

bool SlabWalk::can_skip() const {
  const RegionSpec& spec = region_.spec_;
  return spec.pages != PageKind::gigantic && !region_.is_fragmented_ &&
         (!faults_ || spec.numa.policy != NumaSpec::Policy::interleave);
}

int SlabWalk::kind_of_round() {
  last_ = region_.slab_at(at_ - slab_bytes);
  faulted_ = std::exchange(faults_, !region_.present(at_));
  return static_cast<int>(last_.backing) + (faulted_ ? 4 * (1 + last_.node) : 0);
}

std::int64_t SlabWalk::room(int sharers) {
  if (last_.backing < Region::Backing::small) return 0;
  const std::int64_t first = slab_number(at_);
  if (alike_until_ <= at_) {  // the slab under the cursor may be in the middle of its round
    const Region::Backing wanted = faulted_ ? Region::Backing::absent : last_.backing;
    const auto slabs = region_.slabs_.begin();
    const std::int64_t end = slab_number(end_);
    const auto unlike = std::find_if(slabs + std::min(first + 1, end), slabs + end,
                                     [wanted](Region::Slab slab) { return slab.backing != wanted; });
    alike_until_ = (unlike - slabs) * slab_bytes;
  }
  // The last is left to the loop, which ends there.
  const std::int64_t alike =
      faults_ == faulted_ ? std::max<std::int64_t>(slab_number(alike_until_) - first - 1, 0) : 0;
  if (!faulted_) return alike;
  Bytes free_bytes = region_.pool_.free_bytes(last_.node);
  for (const Cgroup* cgroup : region_.source_for(task_).limited_by)
    free_bytes =
        std::min(free_bytes, *cgroup->spec().memory_limit_bytes - task_.system.memory_charged[cgroup]);
  return std::min(alike, free_bytes / slab_bytes / sharers);
}

Range SlabWalk::take(std::int64_t slabs) {
  const Range range{at_, at_ + slabs * slab_bytes};
  at_ = range.end;
  if (!faulted_) return range;
  invariant(region_.pool_.allocate({last_.node}, range.size()) == last_.node,
            "a skip ends before a node is full");
  region_.count_allocated(region_.source_for(task_), last_.node, range.size());
  std::fill_n(region_.slabs_.begin() + slab_number(range.start), slabs, last_);
  task_.system.bus.add_skipped(task_.node(), last_.node, range.size());
  return range;
}

}  // namespace pinsim
