#include "models/machine/memory_bus.hpp"

#include <algorithm>

namespace pinsim {
namespace {

constexpr int local_distance = 10;
constexpr std::size_t remembered_solutions = 4096;

}  // namespace

MemoryBus::MemoryBus(EventQueue& events, const Topology& topology, const BandwidthSpec& spec)
    : events_(events),
      topology_(topology),
      spec_(spec),
      node_count_(static_cast<int>(topology.nodes.size())),
      first_on_core_(topology.cores.size()),
      solutions_(remembered_solutions),
      peak_bytes_per_ns_(node_count_) {
  for (const IndexSet& core : topology.cores) {
    const int threads = static_cast<int>(core.size());
    if (spec.core && *spec.core < threads * spec.thread) most_siblings_ = std::max(most_siblings_, threads);
  }
  for (const Topology::Node& node : topology.nodes) {
    for (const int distance : node.distances) {
      const double slowdown = 1 + spec.remote_penalty * (distance - local_distance) / local_distance;
      unloaded_ns_per_byte_.push_back(second /
                                      std::min(spec.thread / slowdown, spec.core.value_or(spec.thread)));
    }
  }
  limits_.assign(node_count_, spec.node / second);
  limits_.resize(node_count_ + node_count_ * node_count_, spec.link / second);
  if (spec.machine) limits_.push_back(*spec.machine / second);
  routes_.resize(node_count_ * node_count_ * most_siblings_);
}

[[gnu::flatten]] void MemoryBus::start(Flow& flow, int cpu) {
  catch_up();
  const Topology::Cpu& place = topology_.cpus[cpu];
  flow.core_ = place.core;
  flow.next_on_core_ = std::exchange(first_on_core_[place.core], &flow);
  const int siblings = flow.next_on_core_ == nullptr ? 1 : regroup(flow.next_on_core_, 1);
  join_route(flow, route_for(place.node, flow.memory_node, siblings));
  plan_next_completion();
}

void MemoryBus::pause(Flow& flow) {
  catch_up();
  take_back_rest(flow);
  stop(flow);
}

void MemoryBus::stop(Flow& flow) {
  leave_route(flow);
  Flow*& first = first_on_core_[flow.core_];
  Flow** link = &first;
  while (*link != &flow) link = &(*link)->next_on_core_;
  *link = flow.next_on_core_;
  if (first != nullptr) regroup(first, 0);
  plan_next_completion();
}

[[gnu::flatten]] void MemoryBus::complete() {
  Flow& flow = *next_done_;
  catch_up();
  stop(flow);
  flow.on_flow_done();
}

MemoryBus::Route& MemoryBus::route_for(int from, int to, int siblings) {
  const int index = (from * node_count_ + to) * most_siblings_ + siblings - 1;
  if (!routes_[index]) add_route(index, from, to, siblings);
  return *routes_[index];
}

void MemoryBus::add_route(int index, int from, int to, int siblings) {
  Demand demand{.each = 1 / unloaded_ns_per_byte(from, to), .limits = {to}};
  if (spec_.core) demand.each = std::min(demand.each, *spec_.core / second / siblings);
  if (from != to) demand.limits.push_back(node_count_ + from * node_count_ + to);
  if (spec_.machine) demand.limits.push_back(static_cast<int>(limits_.size()) - 1);
  routes_[index] = std::make_unique<Route>(Route{index, from, to, std::move(demand), fingerprints_()});
}

void MemoryBus::join_route(Flow& flow, Route& route) {
  if (route.demand.users++ == 0) {
    route.odometer_bytes = 0;
    busy_.insert(std::ranges::lower_bound(busy_, route.index, {}, &Route::index), &route);
  }
  load_ += route.fingerprint;
  route.carried_bytes += flow.bytes_left;
  flow.route_ = &route;
  flow.done_at_bytes_ = route.odometer_bytes + flow.bytes_left;
  auto later = route.flows.end();
  while (later != route.flows.begin() && std::prev(later)->done_at_bytes_ > flow.done_at_bytes_) --later;
  route.flows.insert(later, flow);
}

void MemoryBus::take_back_rest(Flow& flow) {
  Route& route = *flow.route_;
  flow.bytes_left = std::max(0.0, flow.done_at_bytes_ - route.odometer_bytes);
  route.carried_bytes -= flow.bytes_left;
}

void MemoryBus::leave_route(Flow& flow) {
  Route& route = *flow.route_;
  route.flows.erase(route.flows.iterator_to(flow));
  load_ -= route.fingerprint;
  if (--route.demand.users == 0) std::erase(busy_, &route);
}

// Moves a core's flows to the routes for their new number, and returns that number.
int MemoryBus::regroup(Flow* first_on_core, int newcomers) {
  if (most_siblings_ == 1) return 1;
  int siblings = newcomers;
  for (const Flow* flow = first_on_core; flow != nullptr; flow = flow->next_on_core_) ++siblings;
  for (Flow* flow = first_on_core; flow != nullptr; flow = flow->next_on_core_) {
    take_back_rest(*flow);
    leave_route(*flow);
    join_route(*flow, route_for(flow->route_->cpu_node, flow->memory_node, siblings));
  }
  return siblings;
}

void MemoryBus::catch_up() {
  const auto elapsed = static_cast<FineNanos>(events_.now() - std::exchange(caught_up_at_, events_.now()));
  for (Route* route : busy_) route->odometer_bytes += elapsed * route->bytes_per_ns;
}

void MemoryBus::solve(Solution& solution) {
  std::vector<Demand> demands;
  demands.reserve(busy_.size());
  for (const Route* route : busy_) demands.push_back(route->demand);
  const std::vector<double> shares = share_fairly(demands, limits_, spec_.softness);

  solution = {.load = load_};
  std::vector<double> node_totals(node_count_);
  for (std::size_t index = 0; index < shares.size(); ++index) {
    solution.rates.push_back({shares[index], 1 / shares[index]});
    const int node = busy_[index]->memory_node;
    node_totals[node] += shares[index] * demands[index].users;
    peak_bytes_per_ns_[node] = std::max(peak_bytes_per_ns_[node], node_totals[node]);
  }
}

void MemoryBus::plan_next_completion() {
  if (busy_.empty()) return events_.cancel(completion_);
  Solution& solution = solutions_[load_ % remembered_solutions];
  if (solution.load != load_) solve(solution);
  const Rate* rate = solution.rates.data();
  FineNanos soonest = longest_step_ns;
  for (Route* route : busy_) {
    Flow* first = &route->flows.front();
    const FineNanos wait = (first->done_at_bytes_ - route->odometer_bytes) * rate->ns_per_byte;
    route->bytes_per_ns = (rate++)->bytes_per_ns;
    if (wait < soonest) {
      soonest = wait;
      next_done_ = first;
    }
  }
  events_.arm_restless(completion_, events_.now() + round_to_nanos(std::max<FineNanos>(soonest, 0)));
}

void MemoryBus::report(const Figures& figures, int node) {
  catch_up();
  double bytes = 0;
  double remote_bytes = 0;
  for (const std::unique_ptr<Route>& route : routes_) {
    if (!route || route->memory_node != node) continue;
    double carried_bytes = route->carried_bytes;
    for (const Flow& flow : route->flows) carried_bytes -= flow.done_at_bytes_ - route->odometer_bytes;
    bytes += carried_bytes;
    if (route->cpu_node != node) remote_bytes += carried_bytes;
  }
  const double mean = bytes > 0 ? bytes / to_seconds(events_.now()) : 0;
  figures.add("mean_bytes_per_s", mean, "Traffic to the node's memory, over the whole run.");
  figures.add("peak_bytes_per_s", peak_bytes_per_ns_[node] * second, "The same at its highest.");
  figures.add("bandwidth_share", mean / spec_.node, "The mean traffic as a share of the node's limit.");
  figures.add("remote_share", bytes > 0 ? remote_bytes / bytes : 0.0,
              "The share of that traffic that came from another node's CPUs.");
}

}  // namespace pinsim
