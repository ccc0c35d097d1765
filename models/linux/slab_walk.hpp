// For the sampler: a loop that goes through a range of a region, whose rounds are its slabs.
#pragma once

#include "models/linux/region.hpp"

namespace pinsim {

class SlabWalk {
 public:
  // `at` is the loop's own cursor, which a skip moves. Between rounds it is at the start of a slab.
  SlabWalk(Region& region, Task& task, Bytes& at, Bytes end)
      : region_(region), task_(task), at_(at), end_(end), faults_(at < end && !region.present(at)) {}

  [[nodiscard]] bool can_skip() const;  // its slabs may be all alike

  // Call it once between two rounds. It changes with the work that a round takes.
  int kind_of_round();

  std::int64_t room(int sharers);
  Range take(std::int64_t slabs);

  // For a loop that does nothing but fault.
  SampledLoop::Rounds as_rounds() {
    return {[this](int sharers) { return room(sharers); }, [this](std::int64_t slabs) { take(slabs); }};
  }

 private:
  Region& region_;
  Task& task_;
  Bytes& at_;
  Bytes end_;
  bool faults_;  // in the round that is under way
  bool faulted_ = false;
  Region::Slab last_{};  // as the last round left it
  Bytes alike_until_ = 0;
};

}  // namespace pinsim
