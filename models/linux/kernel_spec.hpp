// The switches that tell one kernel from another. The defaults are the `linux-5.14` preset.
#pragma once

#include <optional>
#include <string>

#include "models/core/keys.hpp"
#include "models/core/units.hpp"

namespace pinsim {

enum class FairPolicy { cfs, eevdf };

struct KernelSpec {
  std::optional<std::string> description;
  int hz = 250;
  FairPolicy scheduler = FairPolicy::cfs;
  bool slices_expire = false;
  bool throttle_on_user_return = false;
  bool per_vma_locks = false;
  bool zero_page_write_splits = true;

  [[nodiscard]] Nanos tick_ns() const { return second / hz; }

  void declare(Keys& keys);
};

}  // namespace pinsim
