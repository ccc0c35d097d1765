// Memory bandwidth. Threads that clear or read memory share the limits of a thread, a core, a node, the link
// between two nodes and the machine, max-min fairly, and speed up or slow down as others come and go.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <random>
#include <vector>

#include "models/core/event_queue.hpp"
#include "models/core/figures.hpp"
#include "models/machine/fair_share.hpp"
#include "models/machine/topology.hpp"

namespace pinsim {

class MemoryBus {
  struct Route;

 public:
  // One thread's traffic to one node's memory.
  class Flow {
   public:
    virtual ~Flow() = default;

    int memory_node = 0;
    double bytes_left = 0;  // up to date while it is not started

   protected:
    virtual void on_flow_done() = 0;  // the last action of an event

   private:
    friend class MemoryBus;
    Route* route_ = nullptr;
    int cpu_ = 0;
    double done_at_bytes_ = 0;  // on its route's odometer
  };

  MemoryBus(EventQueue& events, const Topology& topology, const BandwidthSpec& spec);

  void start(Flow& flow, int cpu);
  void pause(Flow& flow);

  // What a byte takes a thread that has the machine to itself.
  [[nodiscard]] FineNanos unloaded_ns_per_byte(int cpu_node, int memory_node) const {
    return unloaded_ns_per_byte_[cpu_node * node_count_ + memory_node];
  }

  void report(const Figures& figures, int node);

 private:
  // Flows from one node to another, with as many busy siblings each, all go at one rate. So a route needs one
  // odometer, and a change of rate touches no flow.
  struct Route {
    int index = 0;
    int cpu_node = 0;
    int memory_node = 0;
    Demand demand;
    std::uint64_t fingerprint = 0;
    std::deque<Flow*> flows;  // the first to finish first
    double odometer_bytes = 0;
    double carried_bytes = 0;
    double bytes_per_ns = 0;
  };
  struct Rate {
    double bytes_per_ns;
    FineNanos ns_per_byte;
  };
  // The same few loads come back millions of times, so their rates are remembered.
  struct Solution {
    std::uint64_t load = 0;
    std::vector<Rate> rates;  // of the busy routes
  };

  Route& route_for(const Flow& flow, int siblings);
  void join_route(Flow& flow, int siblings);
  void leave_route(Flow& flow);
  void regroup(const std::vector<Flow*>& core, int siblings);
  void catch_up();
  const std::vector<Rate>& rates();
  void plan_next_completion();
  void complete();

  EventQueue& events_;
  const Topology& topology_;
  const BandwidthSpec& spec_;
  int node_count_;
  int most_siblings_ = 1;  // that need telling apart: 1 if the core's limit never binds
  std::vector<FineNanos> unloaded_ns_per_byte_;
  std::vector<double> limits_;  // bytes a nanosecond: the nodes, the links, the machine
  std::vector<std::unique_ptr<Route>> routes_;
  std::vector<Route*> busy_;  // by index
  std::vector<std::vector<Flow*>> flows_on_core_;
  std::uint64_t load_ = 0;  // the sum of every flow's route's fingerprint
  std::mt19937_64 fingerprints_;
  std::vector<Solution> solutions_;
  std::vector<double> peak_bytes_per_ns_;
  Nanos caught_up_at_ = 0;
  Flow* next_done_ = nullptr;
  Event completion_ = Event::calling<&MemoryBus::complete>(this);
};

}  // namespace pinsim
