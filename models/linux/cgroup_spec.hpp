// A cgroup as a scenario describes it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/core/keys.hpp"
#include "models/machine/topology.hpp"

namespace pinsim {

struct CgroupSpec {
  std::string name;
  std::optional<std::string> parent;
  std::optional<IndexSet> cpus;
  std::optional<IndexSet> mems;
  std::optional<Bytes> memory_limit_bytes;

  void declare(Keys& keys) {
    keys.name("parent", parent, "The enclosing cgroup; by default the root.");
    keys.index_set("cpus", cpus, "cpuset.cpus: where its threads may run.");
    keys.index_set("mems", mems, "cpuset.mems: the nodes that its threads may allocate on.");
    keys.size("memory_limit", memory_limit_bytes,
              "memory.max: what its threads may allocate, hugetlb aside.");
  }
};

// Throws BadKey, with a path that starts at a cgroup's name.
void check_cgroups(const std::vector<CgroupSpec>& cgroups, const Topology& topology);

// The CPUs that the cpusets of a checked cgroup and of its ancestors leave. No name is the root.
IndexSet effective_cpus(const std::vector<CgroupSpec>& cgroups, const std::optional<std::string>& name,
                        const Topology& topology);

}  // namespace pinsim
