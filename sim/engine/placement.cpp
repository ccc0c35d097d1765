#include "sim/engine/placement.hpp"

#include <algorithm>

namespace pinsim {

Placement::Placement(const Scenario& scenario, System& system) : scenario_(scenario), system_(system) {
  for (const CgroupSpec& spec : scenario.cgroups) names_.push_back(named(spec.name).spec().name);
}

Cgroup& Placement::make(const CgroupSpec& spec) {
  Cgroup& cgroup = system_.scheduler.add_cgroup(spec, named(spec.parent));
  return *(system_.cgroups[spec.name] = &cgroup);
}

Cgroup& Placement::named(const std::optional<std::string>& name) {
  if (!name) return system_.scheduler.root();
  const auto made = system_.cgroups.find(*name);
  return made != system_.cgroups.end()
             ? *made->second
             : make(*std::ranges::find(scenario_.cgroups, *name, &CgroupSpec::name));
}

// The first instance has the cgroup itself, unless another job is in it. The same instance of two jobs shares
// a copy.
Cgroup& Placement::copy_for(const std::string& name, int instance) {
  const auto shares_it = [&name](const JobSpec& job) {
    return job.cgroup == name && !job.has_own(PerInstance::cgroup);
  };
  if (instance == 0 && std::ranges::none_of(scenario_.jobs, shares_it)) return named(name);
  const std::string copy_name = cgroup_copy_name(name, instance);
  if (system_.cgroups.contains(copy_name)) return named(copy_name);
  CgroupSpec& copy = copies_.emplace_back(named(name).spec());
  copy.name = names_.emplace_back(copy_name);
  return make(copy);
}

std::vector<SchedAttributes> Placement::instances_of(const JobSpec& job) {
  const IndexSet cpuset = effective_cpus(scenario_.cgroups, job.cgroup, system_.topology);
  const IndexSet cpus = job.cpus ? intersection(*job.cpus, cpuset) : cpuset;
  std::vector<SchedAttributes> instances;
  instances.reserve(job.instances);
  for (int instance = 0; instance < job.instances; ++instance) {
    instances.push_back(
        {.cgroup = job.has_own(PerInstance::cgroup) ? &copy_for(*job.cgroup, instance) : &named(job.cgroup),
         .nice = job.nice,
         .affinity = job.has_own(PerInstance::cpu) ? IndexSet{cpus[instance % cpus.size()]} : cpus});
  }
  return instances;
}

}  // namespace pinsim
