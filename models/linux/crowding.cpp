#include "models/linux/crowding.hpp"

#include <algorithm>
#include <set>

namespace pinsim {

Crowding::Crowding(const Topology& topology, const BandwidthSpec& bandwidth)
    : topology_(topology),
      die_ns_per_byte_(bandwidth.die ? second / *bandwidth.die : 0),
      node_ns_per_byte_(second / bandwidth.node),
      on_die_(topology.llcs.size()),
      on_node_(topology.nodes.size()) {}

void Crowding::count(int cpu, int change) {
  on_die_[topology_.cpus[cpu].die] += change;
  on_node_[topology_.cpus[cpu].node] += change;
  threads_ += change;
  spread_evenly();
}

void Crowding::spread_evenly() {
  // Even busy threads may stay on one node, until they fill a quarter of the machine.
  const double staying = std::min<double>(threads_, static_cast<double>(topology_.online.size()) / 4);
  const double on_node = std::max(threads_ * share_of_node_, staying);
  spread_ns_per_byte_ = ns_per_byte(on_node * share_of_die_, on_node);
}

void Crowding::measure_room(const IndexSet& allowed) {
  std::set<int> dies;
  std::set<int> nodes;
  for (const int cpu : allowed) {
    dies.insert(topology_.cpus[cpu].die);
    nodes.insert(topology_.cpus[cpu].node);
  }
  share_of_node_ = 1.0 / static_cast<double>(nodes.size());
  share_of_die_ = static_cast<double>(nodes.size()) / static_cast<double>(dies.size());
  spread_evenly();
}

}  // namespace pinsim
