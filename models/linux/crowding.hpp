// The scheduler puts a thread near its waker, or on the CPU of one that sleeps. So threads that sleep on a
// lock gather on few dies and nodes, and run short of bandwidth there. This tells that shortage from one that
// they would have anyway.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "models/linux/ledger.hpp"
#include "models/machine/topology.hpp"

namespace pinsim {

class Crowding {
 public:
  Crowding(const Topology& topology, const BandwidthSpec& bandwidth);

  // A thread is counted where it started, or where a lock last woke it.
  void count(int cpu, int change);
  void on_woken(int& seat, int cpu, const IndexSet& allowed, LockClass& lock) {
    if (cause_ == nullptr) [[unlikely]] {
      measure_room(allowed);
    }
    cause_ = &lock;
    if (cpu == seat) return;
    count(std::exchange(seat, cpu), -1);
    count(cpu, +1);
  }

  // Books to the lock what a clear would have saved if the threads were spread as busy ones are.
  void blame(int seat, Nanos taken, FineNanos unloaded_ns_per_byte) const {
    if (cause_ == nullptr) return;
    const Topology::Cpu& place = topology_.cpus[seat];
    const double needed =
        std::max(unloaded_ns_per_byte, spread_ns_per_byte_) /
        std::max(unloaded_ns_per_byte, ns_per_byte(on_die_[place.die], on_node_[place.node]));
    cause_->crowding.total += static_cast<Nanos>(static_cast<double>(taken) * (1 - needed));
  }

 private:
  void measure_room(const IndexSet& allowed);
  void spread_evenly();
  [[nodiscard]] FineNanos ns_per_byte(double on_die, double on_node) const {
    return std::max(on_die * die_ns_per_byte_, on_node * node_ns_per_byte_);
  }

  const Topology& topology_;
  FineNanos die_ns_per_byte_;
  FineNanos node_ns_per_byte_;
  std::vector<int> on_die_;
  std::vector<int> on_node_;
  int threads_ = 0;
  LockClass* cause_ = nullptr;
  double share_of_node_ = 1;          // of the threads, if they are spread over the nodes that they may use
  double share_of_die_ = 1;           // of a node's threads
  FineNanos spread_ns_per_byte_ = 0;  // if they were so
};

}  // namespace pinsim
