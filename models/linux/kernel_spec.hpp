// The switches that tell one kernel from another. The defaults are the `linux-5.14` preset.
#pragma once

#include <optional>
#include <string>

#include "models/core/keys.hpp"
#include "models/core/units.hpp"

namespace pinsim {

enum class FairPolicy { cfs, eevdf };

// How many threads may gather on one node before they are spread over the others.
enum class NumaImbalance { none, quarter, per_llc };

struct KernelSpec {
  std::optional<std::string> description;
  int hz = 250;
  std::optional<Nanos> tick_phase_ns;
  FairPolicy scheduler = FairPolicy::cfs;
  Nanos latency_ns = 6 * millisecond;
  Nanos base_slice_ns = 750 * microsecond;
  Nanos wakeup_granularity_ns = millisecond;
  NumaImbalance numa_imbalance = NumaImbalance::quarter;
  Nanos bandwidth_slice_ns = 5 * millisecond;
  bool periods_in_phase = true;
  bool slices_expire = false;
  bool throttle_on_user_return = false;
  bool per_vma_locks = false;
  bool zero_page_write_splits = true;

  [[nodiscard]] Nanos tick_ns() const { return second / hz; }

  void declare(Keys& keys);
};

}  // namespace pinsim
