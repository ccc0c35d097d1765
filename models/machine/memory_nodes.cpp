#include "models/machine/memory_nodes.hpp"

#include <algorithm>

namespace pinsim {

void NumaSpec::declare(Keys& keys) {
  keys.choice("policy", policy, {"local", "bind", "preferred", "interleave"},
              "Where pages come from. All but bind spill to the nearest node with room.");
  keys.index_set("nodes", nodes, "The policy's nodes; for interleave, by default all.");
  keys.choice(
      "set_by", set_by, {"mbind", "set_mempolicy"},
      "Whether the policy is on the memory (QEMU's host-nodes), or on the process's threads (numactl), "
      "which kernel helpers do not inherit.");
}

void NumaSpec::check(const Topology& topology) const {
  topology.check_node_ids("nodes", nodes);
  if (policy == Policy::local && nodes) {
    throw BadKey("nodes", "the local policy takes no nodes; set `policy` to bind, preferred or interleave");
  }
  if ((policy == Policy::bind || policy == Policy::preferred) && !nodes) {
    throw BadKey("policy", "this policy needs `nodes`");
  }
}

Zonelists::Zonelists(const Topology& topology, const NumaSpec& numa, const std::optional<IndexSet>& mems) {
  using Policy = NumaSpec::Policy;
  const int count = static_cast<int>(topology.nodes.size());
  std::vector<int> allowed;
  for (int node = 0; node < count; ++node) {
    const auto is_in = [id = topology.nodes[node].id](const std::optional<IndexSet>& ids) {
      return !ids || std::ranges::binary_search(*ids, id);
    };
    if (topology.nodes[node].memory_bytes == 0 || !is_in(mems)) continue;
    const bool named = is_in(numa.nodes);
    if (named || numa.policy != Policy::bind) allowed.push_back(node);
    if (named &&
        (numa.policy == Policy::interleave || (numa.policy == Policy::preferred && first_choices_.empty()))) {
      first_choices_.push_back(node);
    }
  }
  for (int from = 0; from < count; ++from) {
    std::ranges::sort(allowed, {}, [&](int to) {
      return std::pair(topology.nodes[from].distances[to], (to - from + count) % count);
    });
    nearest_first_.push_back(allowed);
  }
}

MemoryNodes::MemoryNodes(const Topology& topology) {
  for (const Topology::Node& node : topology.nodes) free_bytes_.push_back(node.memory_bytes);
}

}  // namespace pinsim
