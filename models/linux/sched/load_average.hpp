// A running average that goes half the way to its level in 32 steps of about a millisecond (PELT). Averages
// add, so a queue's or a cgroup's is the sum of its threads', and costs no more to keep.
#pragma once

#include <array>
#include <cstdint>

#include "models/core/units.hpp"

namespace pinsim::sched {

class LoadAverage {
 public:
  static LoadAverage steady_at(std::int64_t level) {
    LoadAverage average;
    average.level_ = level;
    return average;
  }

  [[nodiscard]] std::int64_t level() const { return level_; }
  [[nodiscard]] double at(Nanos now) const { return static_cast<double>(level_) + gap_at(now); }

  void move_level(std::int64_t by, Nanos now) { add(by, static_cast<float>(-by), now); }

  void add(const LoadAverage& part, Nanos now) { add(part.level_, part.gap_at(now), now); }
  void subtract(const LoadAverage& part, Nanos now) { add(-part.level_, -part.gap_at(now), now); }

  void rescale(std::int64_t from, std::int64_t to) {
    level_ = level_ / from * to;
    gap_ *= static_cast<float>(to) / static_cast<float>(from);
  }

 private:
  static constexpr auto left_after = [] {
    constexpr double decay = 0.9785720620877001;  // its 32nd power is a half
    std::array<float, 640> shares{};
    double share = 1;
    for (float& each : shares) {
      each = static_cast<float>(share);
      share *= decay;
    }
    return shares;
  }();

  static std::uint32_t step_at(Nanos time) { return static_cast<std::uint32_t>(time >> 20); }

  [[nodiscard]] float gap_at(Nanos now) const {
    const std::uint32_t steps = step_at(now) - step_;
    return steps < left_after.size() ? gap_ * left_after[steps] : 0;
  }

  void add(std::int64_t level, float gap, Nanos now) {
    constexpr float negligible = 1e-6F;  // and soon denormal, which is slow
    gap_ = gap_at(now) + gap;
    if (gap_ < negligible && gap_ > -negligible) gap_ = 0;
    step_ = step_at(now);
    level_ += level;
  }

  std::int64_t level_ = 0;
  float gap_ = 0;  // the average less the level, at step_
  std::uint32_t step_ = 0;
};

}  // namespace pinsim::sched
