// When each CPU takes its ticks. Real CPUs take a tick together, and race for a cgroup's pool. Here each is a
// different few nanoseconds late, in an order that changes from tick to tick.
#pragma once

#include <bit>
#include <cstdint>

#include "models/core/random.hpp"
#include "models/linux/kernel_spec.hpp"
#include "models/linux/sched/grid.hpp"

namespace pinsim::sched {

// Bits that look random, from a counter that may skip values.
constexpr std::int64_t scramble(std::int64_t counter) {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  const std::uint64_t bits = static_cast<std::uint64_t>(counter) * golden_ratio;
  return static_cast<std::int64_t>(((bits ^ (bits >> 32)) * golden_ratio) >> 40);
}

class Ticks {
 public:
  Ticks(const KernelSpec& kernel, std::size_t cpus, std::int64_t seed) {
    Random random(seed, "ticks");
    grid_ = {kernel.tick_ns(), kernel.tick_phase_ns.value_or(random.below(day)) % kernel.tick_ns()};
    salt_ = random.below(day);
    order_mask_ = kernel.tick_phase_ns ? 0 : static_cast<Nanos>(std::bit_ceil(cpus)) - 1;
  }

  [[nodiscard]] const Grid& grid() const { return grid_; }

  [[nodiscard]] Nanos at_or_after(Nanos time, int cpu) const {
    const std::int64_t index = grid_.index_at(time);
    const Nanos latest = time_of(index, cpu);
    return latest >= time ? latest : time_of(index + 1, cpu);
  }

 private:
  [[nodiscard]] Nanos time_of(std::int64_t index, int cpu) const {
    return index * grid_.period_ns - grid_.phase_ns + (cpu ^ (scramble(index + salt_) & order_mask_));
  }

  Grid grid_;
  std::int64_t salt_ = 0;
  Nanos order_mask_ = 0;
};

}  // namespace pinsim::sched
