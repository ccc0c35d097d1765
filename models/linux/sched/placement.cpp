#include "models/linux/sched/placement.hpp"

#include <algorithm>
#include <optional>
#include <tuple>

namespace pinsim::sched {
namespace {

constexpr int max_fork_distance = 32;        // node_reclaim_distance, as AMD's Zen raises it
constexpr int tolerated_imbalance = 2;       // NUMA_IMBALANCE_MIN
constexpr double previous_cpu_bias = 1.085;  // half of imbalance_pct

bool contains(const Domain& domain, const Cpu& cpu) {
  const Domain* above = &cpu.domain;
  while (above != nullptr && above != &domain) above = above->parent;
  return above != nullptr;
}

bool has_idle_cpu_for(const Domain& domain, const TaskEntity& task) {
  return domain.idle() > 0 && std::ranges::any_of(domain.cpus, [&](const Cpu* cpu) {
           return cpu->idle() && task.may_use(cpu->number);
         });
}

// Over the CPUs that the thread may use, if there are any.
std::optional<double> mean_load_for(const Domain& domain, const TaskEntity& task) {
  double load = 0;
  int usable = 0;
  for (const Cpu* cpu : domain.cpus) {
    if (!task.may_use(cpu->number)) continue;
    load += cpu->root->load();
    ++usable;
  }
  return usable > 0 ? std::optional(load / usable) : std::nullopt;
}

// select_idle_sibling(): a wholly idle core in the target's cache, or else an idle thread, or else the
// target.
Cpu& idle_sibling(const TaskEntity& task, Cpu& target) {
  const Domain& llc = *target.llc;
  if (target.idle() || llc.idle() == 0) return target;
  Cpu* idle_thread = nullptr;
  auto next = std::ranges::upper_bound(llc.cpus, target.number, {}, &Cpu::number);
  for (int left = llc.size(); left > 0; --left, ++next) {
    if (next == llc.cpus.end()) next = llc.cpus.begin();
    Cpu& cpu = **next;
    if (!cpu.idle() || !task.may_use(cpu.number)) continue;
    if (cpu.smt->busy == 0) return cpu;
    if (idle_thread == nullptr) idle_thread = &cpu;
  }
  return idle_thread != nullptr ? *idle_thread : target;
}

}  // namespace

// task_h_load()
double load_of(const TaskEntity& task) {
  auto load = static_cast<double>(task.weight);
  for (const TaskGroup* group = task.group; group->parent != nullptr; group = group->parent) {
    load = group->seen_from_parent(load);
  }
  return load;
}

Placement::Placement(const Domains& domains, const Topology& topology, NumaImbalance numa_imbalance)
    : domains_(domains), topology_(topology), numa_imbalance_(numa_imbalance) {}

Cpu& Placement::at_fork(const TaskEntity& task, const Cpu& parent) const {
  return *idlest_in(domains_.machine(), task, parent);
}

// find_idlest_group(), level by level: the most idle CPUs or, where there is none, the least load.
Cpu* Placement::idlest_in(const Domain& domain, const TaskEntity& task, const Cpu& near) const {
  if (domain.children.empty()) {
    return task.may_use(domain.cpus.front()->number) ? domain.cpus.front() : nullptr;
  }
  const bool across_nodes = domain.level == Level::machine;
  const Domain* best = nullptr;
  std::tuple<bool, double, bool> best_rank;
  for (const Domain* child : domain.children) {
    const bool local = contains(*child, near);
    const bool has_idle = has_idle_cpu_for(*child, task);
    if (across_nodes && local && has_idle && keeps_new_threads(*child)) return idlest_in(*child, task, near);
    const std::optional<double> crowding = has_idle ? -child->idle() : mean_load_for(*child, task);
    if (!crowding) continue;
    const bool too_far =
        across_nodes && topology_.nodes[near.node].distances[child->cpus.front()->node] > max_fork_distance;
    const std::tuple rank{too_far, *crowding, !local};
    if (best == nullptr || rank < best_rank) std::tie(best, best_rank) = std::pair(child, rank);
  }
  return best != nullptr ? idlest_in(*best, task, near) : nullptr;
}

// wake_affine(), then select_idle_sibling()
Cpu& Placement::at_wake_up(const TaskEntity& task, Cpu* waker) const {
  Cpu& previous = *task.cpu;
  if (!task.may_use(previous.number)) return at_fork(task, previous);
  if (previous.idle()) return previous;
  const bool to_waker = waker != nullptr && task.may_use(waker->number) &&
                        waker->root->load() + load_of(task) < previous_cpu_bias * previous.root->load();
  return idle_sibling(task, to_waker ? *waker : previous);
}

// sched_domain.imb_numa_nr
int Placement::per_llc_allowance(const Domain& node) const {
  return node.level == Level::node ? static_cast<int>(node.children.size()) : std::max(1, node.size() / 8);
}

bool Placement::keeps_new_threads(const Domain& node) const {
  if (numa_imbalance_ == NumaImbalance::per_llc) return node.runnable < per_llc_allowance(node);
  return numa_imbalance_ == NumaImbalance::quarter && node.runnable < domains_.machine().size() / 4;
}

// adjust_numa_imbalance()
bool Placement::tolerates(const Domain& busier, const Domain& idler) const {
  const int difference = busier.busy - idler.busy;
  if (numa_imbalance_ == NumaImbalance::per_llc) {
    return difference <= tolerated_imbalance && idler.runnable < per_llc_allowance(idler);
  }
  return numa_imbalance_ == NumaImbalance::quarter && difference / 2 <= tolerated_imbalance &&
         busier.runnable < busier.size() / 4;
}

}  // namespace pinsim::sched
