// Makes a scenario's cgroups, and gives each instance of a job its cgroup and its CPUs.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "models/linux/system.hpp"
#include "sim/engine/scenario.hpp"

namespace pinsim {

class JobPlacement {
 public:
  JobPlacement(const Scenario& scenario, System& system);

  std::vector<SchedAttributes> instances_of(const JobSpec& job);

  // The scenario's own cgroups in its order, and then the copies.
  [[nodiscard]] const std::vector<std::string>& cgroup_names() const { return names_; }

 private:
  Cgroup& make(const CgroupSpec& spec);
  Cgroup& named(const std::optional<std::string>& name);
  Cgroup& cgroup_for(const JobSpec& job, int instance);

  const Scenario& scenario_;
  System& system_;
  std::map<std::string_view, const CgroupSpec*> specs_;
  std::vector<std::string> names_;
  std::deque<CgroupSpec> copies_;
};

}  // namespace pinsim
