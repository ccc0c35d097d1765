// Where time 0 falls in each cgroup's period. Nobody can choose that, so an answer must hold at every phase.
// Consecutive seeds step round the period by an irrational share of it, and so any few cover it evenly.
#pragma once

#include <array>
#include <cmath>
#include <optional>

#include "models/core/random.hpp"
#include "models/core/units.hpp"
#include "models/linux/kernel_spec.hpp"
#include "models/linux/sched/grid.hpp"

namespace pinsim::sched {

class Phases {
 public:
  Phases(std::int64_t seed, const KernelSpec& kernel, Grid ticks)
      : seed_(seed),
        in_phase_(kernel.periods_in_phase),
        ticks_(in_phase_ && kernel.ticks_in_phase ? ticks : Grid{}) {}

  Nanos of_next_group(Nanos period_ns) {
    if (!in_phase_ || !since_boot_ns_) {
      const double share = std::fmod(
          offsets_.uniform() + static_cast<double>(seed_ % 1'000'000'007) * steps[groups_++ % steps.size()],
          1);
      since_boot_ns_ = whole_periods_.below(1'000'000) * period_ns +
                       static_cast<Nanos>(share * static_cast<double>(period_ns));
      since_boot_ns_ = ticks_.phase_ns + *since_boot_ns_ / ticks_.period_ns * ticks_.period_ns;
    }
    return *since_boot_ns_ % period_ns;
  }

 private:
  // The golden, silver and bronze ratios, which no small fraction comes near.
  static constexpr std::array steps{0.6180339887498949, 0.4142135623730950, 0.3027756377319946};

  std::int64_t seed_;
  bool in_phase_;
  Grid ticks_;  // that count from the same zero of the monotonic clock, if any do
  Random offsets_{0, "period timers"};
  Random whole_periods_{seed_, "period timers"};
  std::size_t groups_ = 0;
  std::optional<Nanos> since_boot_ns_;
};

}  // namespace pinsim::sched
