#include "models/linux/sched/balancer.hpp"

#include <algorithm>
#include <ranges>

#include "models/linux/sched/core.hpp"

namespace pinsim::sched {
namespace {

constexpr Nanos migration_cost_ns = 500 * microsecond;
constexpr int busy_factor = 16;

Nanos interval_ns(const Domain& domain) { return domain.size() * millisecond; }
double imbalance_margin(const Domain& domain) { return domain.level == Level::core ? 1.10 : 1.17; }

// The attempts, cache_nice_tries + 3, that find only running threads before one of them is moved.
int patience(const Domain& domain) { return domain.level == Level::machine ? 5 : 4; }

// can_migrate_task()
bool may_move(const TaskEntity& task, const Cpu& to) {
  return task.may_use(to.number) && !task.group->throttled_on(to.number) &&
         !task.queue->throttled_here_or_above();
}

template <class Suits>
TaskEntity* longest_waiting(const Cpu& cpu, const Suits& suits) {
  TaskEntity* found = nullptr;
  for (TaskEntity* task : cpu.tasks) {
    if (task != cpu.current && (found == nullptr || task->last_ran < found->last_ran) && suits(*task)) {
      found = task;
    }
  }
  return found;
}

// find_busiest_group() and find_busiest_queue(): the way down on which most threads wait.
const Cpu& most_crowded(const Domain& domain, const Domain* except) {
  if (domain.children.empty()) return *domain.cpus.front();
  const auto waiting = [except](const Domain* child) { return child == except ? 0 : child->waiting(); };
  return most_crowded(*std::ranges::max(domain.children, {}, waiting), nullptr);
}

double total_load(const Domain& domain) {
  double load = 0;
  for (const Cpu* cpu : domain.cpus) load += cpu->root->load();
  return load;
}

double mean_load(const Domain& domain) { return total_load(domain) / domain.size(); }

// Idle CPUs are left out: one that stays idle beside a waiting thread is one that the thread may not use.
double mean_busy_load(const Domain& domain) { return total_load(domain) / std::max(domain.busy, 1); }

// The children of a domain take their turns evenly over the interval. Each round starts at another place, as
// the kernel's intervals drift, so that balancing does not fall into step with the threads' turns.
template <class Visit>
void for_each_due(const Domain& domain, std::int64_t tick, std::int64_t interval_ticks, const Visit& visit) {
  const std::int64_t children = std::ssize(domain.children);
  const std::int64_t drift = scramble(tick / interval_ticks);
  const std::int64_t start = (tick + drift) % interval_ticks * children;
  for (std::int64_t at = round_up(start, interval_ticks); at < start + children; at += interval_ticks) {
    visit(*domain.children[at / interval_ticks]);
  }
}

}  // namespace

Balancer::Balancer(Core& core, Domains& domains, const Placement& placement)
    : core_(core), placement_(placement) {
  for (Domain& domain : domains.inner()) {
    spreaders_.emplace_back(*this, domain);
    domain.wants_watching = domain.size() > static_cast<int>(domain.children.size());
  }
}

// newidle_balance()
void Balancer::on_newly_idle(Cpu& cpu) {
  if (cpu.mean_idle_ns < migration_cost_ns) return;
  const Nanos cold_before = core_.now() - migration_cost_ns;
  for (const Domain* own = &cpu.domain; own->parent != nullptr; own = own->parent) {
    const Domain& domain = *own->parent;
    if (domain.waiting() == own->waiting()) continue;
    TaskEntity* task = longest_waiting(most_crowded(domain, own), [&](const TaskEntity& waiting) {
      return (domain.level == Level::core || waiting.last_ran <= cold_before) && may_move(waiting, cpu);
    });
    if (task != nullptr) return core_.migrate(*task, cpu);
  }
}

void Balancer::on_crowded_tick(Cpu& cpu) {
  const Grid& ticks = core_.ticks.grid();
  const std::int64_t tick = ticks.index_at(core_.now());
  for (const Domain* own = &cpu.domain; own->parent != nullptr; own = own->parent) {
    const Domain& domain = *own->parent;
    if (domain.idle() > own->idle()) {
      for_each_due(domain, tick, div_round_up(interval_ns(domain), ticks.period_ns),
                   [&](const Domain& group) {
                     if (&group != own && group.idle() > 0) give_to_idle(cpu, group);
                   });
    }
    const std::int64_t ticks_when_busy = div_round_up(busy_factor * interval_ns(domain), ticks.period_ns);
    for_each_due(domain, tick, ticks_when_busy, [&](const Domain& group) {
      if (&group != own && group.busy > 0) give_by_load(cpu, *own, group);
    });
  }
}

// Where there is room, threads are counted and not weighed.
void Balancer::give_to_idle(Cpu& source, const Domain& group) {
  Cpu* target = nullptr;
  TaskEntity* task = longest_waiting(source, [&](const TaskEntity& waiting) {
    Cpu* idlest = placement_.idlest_in(group, waiting, source);
    if (idlest == nullptr || !idlest->idle() || !may_move(waiting, *idlest)) return false;
    target = idlest;
    return true;
  });
  if (task != nullptr) core_.migrate(*task, *target);
}

// A thread moves if it weighs no more than the gap between the CPUs. So three equal threads on two CPUs take
// turns at being the one that is alone. But a group above its domain's mean load, as when an affinity leaves
// the other CPUs idle, takes only what evens the two out (group_imbalanced): half the gap.
void Balancer::give_by_load(Cpu& source, const Domain& own_group, const Domain& group) {
  const double margin = group.waiting() > 0 ? imbalance_margin(*group.parent) : 1;
  if (mean_busy_load(own_group) <= margin * mean_busy_load(group)) return;
  const double share_of_gap = mean_load(group) < mean_load(*group.parent) ? 1 : 0.5;
  Cpu* target = nullptr;
  const auto narrows_gap = [&](const TaskEntity& waiting) {
    constexpr double rounding = 1e-6;
    Cpu* lightest = placement_.idlest_in(group, waiting, source);
    if (lightest == nullptr || !may_move(waiting, *lightest)) return false;
    const double gap = (1 + rounding) * source.root->load() - lightest->root->load();
    if (load_of(waiting) > share_of_gap * gap) return false;
    target = lightest;
    return true;
  };
  while (TaskEntity* task = longest_waiting(source, narrows_gap)) core_.migrate(*task, *target);
}

void Balancer::watch(Domain& domain) {
  domain.wants_watching = false;
  spreaders_[domain.id].timer.arm(core_.now() + interval_ns(domain));
}

bool Balancer::uneven(const Domain& busier, const Domain& idler) const {
  if (idler.idle() == 0 || busier.busy - idler.busy < 2) return false;
  return busier.parent->level != Level::machine || !placement_.tolerates(busier, idler);
}

void Balancer::spread(Spreader& spreader) {
  Domain& domain = spreader.domain;
  const Domain& busiest = *std::ranges::max(domain.children, {}, &Domain::busy);
  bool worth_watching =
      std::ranges::any_of(domain.children, [&](const Domain* child) { return uneven(busiest, *child); });
  spreader.failures = worth_watching ? spreader.failures + 1 : 0;
  if (spreader.failures == patience(domain)) {
    spreader.failures = 0;
    worth_watching = false;
    std::vector<Domain*> sources = domain.children;
    std::ranges::stable_sort(sources, std::greater(), &Domain::busy);
    for (const Domain* to : domain.children) {
      worth_watching |= std::ranges::any_of(
          sources, [&](const Domain* from) { return uneven(*from, *to) && move_running(*from, *to); });
    }
  }
  domain.wants_watching = true;
  if (worth_watching) watch(domain);
}

// active_load_balance_cpu_stop()
bool Balancer::move_running(const Domain& from, const Domain& to) {
  for (const Cpu* cpu : std::views::reverse(from.cpus)) {
    TaskEntity* task = cpu->current;
    if (task == nullptr || cpu->runnable() > 1) continue;
    Cpu* target = placement_.idlest_in(to, *task, *cpu);
    if (target == nullptr || !target->idle() || !may_move(*task, *target)) continue;
    core_.migrate(*task, *target);
    return true;
  }
  return false;
}

}  // namespace pinsim::sched
