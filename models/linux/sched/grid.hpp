// The times at which a periodic timer fires.
#pragma once

#include <cstdint>

#include "models/core/units.hpp"

namespace pinsim::sched {

struct Grid {
  Nanos period_ns = 1;
  Nanos phase_ns = 0;  // how far into a period time 0 falls

  [[nodiscard]] std::int64_t index_at(Nanos time) const { return (time + phase_ns) / period_ns; }
  [[nodiscard]] Nanos at_or_after(Nanos time) const {
    return round_up(time + phase_ns, period_ns) - phase_ns;
  }
  [[nodiscard]] Nanos after(Nanos time) const { return at_or_after(time + 1); }
};

}  // namespace pinsim::sched
