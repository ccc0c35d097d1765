#include "models/linux/memory_loop.hpp"

#include <algorithm>

namespace pinsim {

MemoryLoop::MemoryLoop(Task& task, Region& region, Bytes& cursor, Bytes end, PageWork work)
    : task_(task),
      region_(region),
      cursor_(cursor),
      start_(cursor),
      end_(end),
      work_(std::move(work)),
      faults_(cursor < end && !region.present(cursor)),
      sampled_(task, work_.is_alike_in_each_slab && are_slabs_alike(),
               {.room = [this](int threads) { return slabs_to_skip(threads); },
                .take = [this](std::int64_t slabs) { skip_slabs(slabs); },
                .cycle = work_.cycle_slabs}) {}

std::int64_t MemoryLoop::foldable_steps(Bytes from, Bytes step_bytes, Nanos step_ns) const {
  constexpr Nanos rounding_ns = 2;  // that a step may take longer
  const Nanos quiet_until = std::min(task_.system.events.quiet_until(), task_.group.signal_at);
  const Nanos quiet_ns = quiet_until - task_.now() - (owed_ >> fraction_bits);
  const std::int64_t steps_in_page = (std::min(slab_end(from), end_) - from) / step_bytes;
  const std::int64_t steps_in_time =
      quiet_ns / (step_ns + rounding_ns) - 1;  // the one under way takes time too
  return std::max<std::int64_t>(std::min(steps_in_page, steps_in_time), 0);
}

bool MemoryLoop::are_slabs_alike() const {
  const RegionSpec& spec = region_.spec_;
  return region_.huge_bytes_ == slab_bytes && !region_.is_fragmented_ &&
         (!faults_ || spec.numa.policy != NumaSpec::Policy::interleave);
}

// A round takes other work, and so is of another kind, if its pages have another size or come from another
// node.
bool MemoryLoop::end_round() {
  constexpr int backings = static_cast<int>(Region::Backing::huge) + 1;
  if (cursor_ == start_ || cursor_ % slab_bytes != 0) return false;
  last_ = region_.slab_at(cursor_ - slab_bytes);
  faulted_ = std::exchange(faults_, !region_.present(cursor_));
  return sampled_.end_round(static_cast<int>(last_.backing) + (faulted_ ? backings * (1 + last_.node) : 0));
}

// Those ahead that are as the last was before its round, and for which its node and its cgroups have memory.
std::int64_t MemoryLoop::alike_slabs(int threads) {
  if (last_.backing < Region::Backing::small) return 0;
  const std::int64_t first = slab_number(cursor_);
  if (alike_until_ <= cursor_) {  // the slab under the cursor may be in the middle of its round
    const Region::Backing wanted = faulted_ ? Region::Backing::absent : last_.backing;
    const auto slabs = region_.backings_.begin();
    const std::int64_t end = slab_number(end_);
    const auto unlike = std::find_if(slabs + std::min(first + 1, end), slabs + end,
                                     [wanted](Region::Backing backing) { return backing != wanted; });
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
  return std::min(alike, free_bytes / slab_bytes / threads);
}

std::int64_t MemoryLoop::slabs_to_skip(int threads) {
  const std::int64_t slabs = alike_slabs(threads);
  return work_.steady_bytes ? std::min(slabs, work_.steady_bytes(threads) / slab_bytes) : slabs;
}

void MemoryLoop::skip_slabs(std::int64_t slabs) {
  const Range range{cursor_, cursor_ + slabs * slab_bytes};
  cursor_ = range.end;
  if (faulted_) {
    invariant(region_.pool_.allocate({last_.node}, range.size()) == last_.node,
              "a skip ends before a node is full");
    region_.count_allocated(region_.source_for(task_), last_.node, range.size());
    region_.set_slabs(range, last_);
    task_.system.bus.add_skipped(task_.node(), last_.node, range.size());
  }
  if (work_.do_at_once) work_.do_at_once(range);
}

}  // namespace pinsim
