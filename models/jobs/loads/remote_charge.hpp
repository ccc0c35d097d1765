// A load that works for a cgroup from outside it, as memory reclaim and network receive do.
#pragma once

#include <optional>
#include <string>

#include "models/jobs/job.hpp"

namespace pinsim {

class Task;

struct RemoteChargeSpec {
  enum class Charge { none, tick };

  std::optional<std::string> cgroup;
  Charge charge = Charge::tick;

  void declare(Keys& keys);
  void check(const CheckContext& context) const;
  void apply_to(Task& task) const;
};

}  // namespace pinsim
