// A cache line that many CPUs write, alone or as a spinlock's. It serves one at a time, and must first move
// to it. A thread books all the turns of a step at once, and the step ends no sooner than they do.
#pragma once

#include <algorithm>

#include "models/machine/topology.hpp"

namespace pinsim {

class SharedLine {
 public:
  struct Visitor {
    const Topology& topology;
    const HardwareCosts& costs;
    int cpu;
    Nanos now;
  };

  struct Booking {
    FineNanos transfers_ns = 0;  // the visitor's own time, besides the holds
    Nanos done_at = 0;
  };

  // The last visitor stands for those with whom the turns alternate.
  Booking book(const Visitor& visitor, double turns, FineNanos held_ns = 0) {
    const FineNanos transfers_ns = turns * transfer_ns(visitor);
    last_cpu_ = visitor.cpu;
    free_at_ = std::max(free_at_, visitor.now) + round_to_nanos(transfers_ns + held_ns);
    return {transfers_ns, free_at_};
  }

 private:
  [[nodiscard]] FineNanos transfer_ns(const Visitor& visitor) const {
    const Topology::Cpu& to = visitor.topology.cpus[visitor.cpu];
    const Topology::Cpu& from = last_cpu_ < 0 ? to : visitor.topology.cpus[last_cpu_];
    if (from.core == to.core) return 0;
    if (from.llc == to.llc) return visitor.costs.line_llc_ns;
    return from.socket == to.socket ? visitor.costs.line_socket_ns : visitor.costs.line_remote_ns;
  }

  Nanos free_at_ = 0;
  int last_cpu_ = -1;
};

}  // namespace pinsim
