#include "models/linux/sched/pull.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "models/linux/sched/core.hpp"

namespace pinsim::sched {
namespace {

constexpr Nanos migration_cost_ns = 500 * microsecond;
constexpr std::size_t most_considered = 32;  // sched_nr_migrate
constexpr double rounding = 1e-4;            // of load averages

enum class Fill { spare, full, imbalanced, overloaded };  // group_type

Fill fill_of(const Domain& group) {
  if (group.runnable > group.size()) return Fill::overloaded;
  if (group.turn.imbalanced && group.waiting() > 0) return Fill::imbalanced;
  return group.runnable == group.size() ? Fill::full : Fill::spare;
}

// fix_small_imbalance(), in the balancer that knew only loads.
bool evens_out(const TaskEntity& task, const Cpu& to, Nanos now) {
  return to.idle() ||
         2 * load_of(task, now) <= (load_of(*task.cpu->root, now) - load_of(*to.root, now)) * (1 + rounding);
}

// Whether any of the first few runnable threads passes the test.
template <class Test>
bool any_thread(const RunQueue& queue, const Test& test, std::size_t& left) {
  bool found = false;
  queue.any_entity([&](Entity& entity) {
    if (entity.own == nullptr) --left;
    found =
        entity.own != nullptr ? any_thread(*entity.own, test, left) : test(static_cast<TaskEntity&>(entity));
    return found || left == 0;
  });
  return found;
}

template <class Test>
bool any_thread(const Cpu& cpu, const Test& test) {
  std::size_t left = most_considered;
  return any_thread(*cpu.root, test, left);
}

}  // namespace

bool may_move(const TaskEntity& task, const Cpu& to) {
  return task.may_use(to.number) && !task.home->throttled_here_or_above() &&
         !task.group->throttled_on(to.number);
}

Pull::Outcome Pull::attempt() {
  Domain& domain = *own_.parent;
  if (domain.waiting() == own_.waiting()) {
    domain.turn.imbalanced = false;
    return Outcome::balanced;
  }
  const Source source = busiest_in(domain);
  if (source.cpu == nullptr) {
    domain.turn.imbalanced |= fill_of(own_) == Fill::spare;
    return Outcome::pinned;
  }
  const Budget budget = budget_against(*source.group);
  if (budget.amount <= 0) {
    domain.turn.imbalanced = false;
    return Outcome::balanced;
  }
  if (!take_from(*source.cpu, budget)) return Outcome::failed;
  own_.turn.failures = 0;
  return Outcome::moved;
}

// A thread that may not use the pulling CPU goes to another of its group, busy or not.
Cpu* Pull::target_for(const TaskEntity& task) const {
  Cpu* target = &to_;
  if (!newly_idle_ && !task.may_use(to_.number)) target = core_.domains().first_of(own_, 0, task.allowed());
  return target != nullptr && may_move(task, *target) ? target : nullptr;
}

// find_busiest_group() and find_busiest_queue(), among the CPUs that have a thread which could come.
Pull::Source Pull::busiest_in(const Domain& domain) const {
  Source best;
  std::tuple<Fill, double, int> best_rank;
  domain.search_children(own_.rank, [&](const Domain& group) {
    if (&group == &own_ || group.waiting() == 0) return;
    const Fill fill = fill_of(group);
    const std::tuple rank{fill, fill == Fill::overloaded ? crowding_of(group, core_.now()) : -group.idle(),
                          group.runnable};
    if (best.cpu != nullptr && rank <= best_rank) return;
    Cpu* cpu = group.cpus.front();
    if (!group.children.empty()) {
      cpu = busiest_in(group).cpu;
    } else if (!any_thread(*cpu, [this](const TaskEntity& task) { return target_for(task) != nullptr; })) {
      cpu = nullptr;
    }
    if (cpu != nullptr) std::tie(best, best_rank) = std::pair(Source{&group, cpu}, rank);
  });
  return best;
}

// calculate_imbalance(): where there is room, threads are counted and not weighed.
Pull::Budget Pull::budget_against(const Domain& busiest) const {
  const Fill fill = fill_of(busiest);
  if (fill == Fill::imbalanced) return {1};
  if (fill_of(own_) != Fill::spare) return {fill == Fill::overloaded ? load_to_take_from(busiest) : 0, true};
  const Level level = own_.parent->level;
  if (fill == Fill::overloaded && level > Level::llc)
    return {static_cast<double>(own_.size() - own_.runnable)};
  if (level == Level::machine && placement_.tolerates(busiest, own_)) return {};
  return {std::floor((busiest.runnable - own_.runnable) / 2.0)};
}

// Neither group is taken past the domain's mean, in which idle CPUs count.
double Pull::load_to_take_from(const Domain& busiest) const {
  const double own = mean_load(own_, core_.now());
  const double theirs = mean_load(busiest, core_.now());
  const double margin = own_.parent->level == Level::core ? 1.10 : 1.17;  // imbalance_pct
  if (theirs <= own * (fill_of(own_) == Fill::overloaded ? margin : 1 + rounding)) return 0;
  const double mean = mean_load(*own_.parent, core_.now());
  if (own * (1 + rounding) >= mean) return 0;
  const double room = (mean - own) * own_.size();
  // Heavy threads with CPUs of their own can lift the mean above both. The kernel's unsigned excess then
  // wraps round.
  return theirs < mean * (1 + rounding) ? room : std::min((theirs - mean) * busiest.size(), room);
}

// task_hot(), and cache_nice_tries
bool Pull::is_cache_hot(const TaskEntity& task) const {
  const Level level = own_.parent->level;
  return level != Level::core && task.owner.attributes().policy != SchedPolicy::idle &&
         core_.now() - task.last_ran < migration_cost_ns &&
         own_.turn.failures <= (level == Level::machine ? 2 : 1);
}

// detach_tasks(): the longest waiting first.
bool Pull::take_from(Cpu& source, Budget budget) {
  std::vector<TaskEntity*> threads;
  any_thread(source, [&](TaskEntity& task) {
    threads.push_back(&task);
    return false;
  });
  std::ranges::stable_sort(threads, {},
                           [](const TaskEntity* task) { return std::max(task->last_ran, task->queued_at); });

  const int halvings = core_.kernel.balancer_relents ? own_.turn.failures : 1;
  bool moved = false;
  bool some_pinned = false;
  for (TaskEntity* task : threads) {
    if (budget.amount <= 0 || source.runnable() <= 1) break;
    some_pinned |= !task->may_use(to_.number);
    Cpu* target = target_for(*task);
    if (target == nullptr || task == source.current || !task->queued || is_cache_hot(*task)) continue;
    if (!budget.by_load && !core_.kernel.balancer_counts_threads && !evens_out(*task, *target, core_.now()))
      continue;
    const double cost = budget.by_load ? load_of(*task, core_.now()) : 1;
    if (std::ldexp(cost, -halvings) > budget.amount * (1 + rounding)) continue;
    budget.amount -= cost;
    core_.migrate(*task, *target);
    moved = true;
  }
  own_.parent->turn.imbalanced |= some_pinned && budget.amount > 0;
  return moved;
}

}  // namespace pinsim::sched
