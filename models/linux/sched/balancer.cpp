#include "models/linux/sched/balancer.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "models/linux/sched/core.hpp"
#include "models/linux/sched/pull.hpp"

namespace pinsim::sched {
namespace {

constexpr int busy_factor = 16;
constexpr Nanos longest_pinned_interval_ns = 512 * millisecond;  // MAX_PINNED_INTERVAL

Nanos interval_ns(const Domain& domain) { return domain.size() * millisecond; }

// The attempts, cache_nice_tries + 3, that find only running threads before one of them is moved.
int patience(const Domain& domain) { return domain.level == Level::machine ? 5 : 4; }

}  // namespace

Balancer::Balancer(Core& core, Domains& domains, const Placement& placement)
    : core_(core),
      placement_(placement),
      longest_interval_ticks_(std::int64_t{core.kernel.hz} * domains.machine().size() / 10) {
  for (Domain& domain : domains.inner()) {
    spreaders_.emplace_back(*this, domain);
    domain.wants_watching = domain.size() > static_cast<int>(domain.children.size());
    for (Domain* group : domain.children) group->turn.interval_ns = 2 * interval_ns(domain);
  }
}

// newidle_balance()
void Balancer::on_newly_idle(Cpu& cpu) {
  if (cpu.mean_idle_ns < core_.kernel.newly_idle_bar_ns) return;
  for (Domain* own = &cpu.domain; own->parent != nullptr; own = own->parent) {
    if (own->parent->waiting() == own->waiting()) continue;
    const Pull::Outcome outcome = Pull(core_, placement_, cpu, *own, true).attempt();
    if (outcome == Pull::Outcome::moved) return;
    if (outcome != Pull::Outcome::failed) own->turn.failures = 0;
  }
}

// rebalance_domains(), for every CPU of the domains above this one.
void Balancer::on_crowded_tick(Cpu& cpu) {
  const std::int64_t tick = core_.ticks.grid().index_at(core_.now());
  for (Domain* domain = cpu.domain.parent; domain != nullptr; domain = domain->parent) {
    const std::int64_t watched = std::exchange(domain->watched_tick, tick);
    if (watched == tick) return;
    for (Domain* group : domain->children) {
      if (is_due(*group, tick, watched == tick - 1, cpu)) take_turn(*group, tick);
    }
  }
}

// get_sd_balance_interval()
std::int64_t Balancer::interval_ticks(const Domain& group, bool busy) const {
  const Nanos tick_ns = core_.ticks.grid().period_ns;
  const std::int64_t ticks = busy ? div_round_up(busy_factor * group.turn.interval_ns, tick_ns) - 1
                                  : div_round_up(group.turn.interval_ns, tick_ns);
  return std::clamp<std::int64_t>(ticks, 1, longest_interval_ticks_);
}

bool Balancer::is_due(Domain& group, std::int64_t tick, bool was_watched, const Cpu& crowded) const {
  const Grid& ticks = core_.ticks.grid();
  const Cpu& first = *group.cpus.front();
  const bool busy = group.idle() == 0 && !first.is_open();
  Turn& turn = group.turn;
  std::int64_t last = turn.last_tick;
  if (busy) {  // until it became so, it took its turns at the idle rate
    const std::int64_t became_busy = ticks.index_at(first.busy_since);
    if (became_busy > last)
      last = std::max(last,
                      became_busy - scramble(first.number + ticks.phase_ns) % interval_ticks(group, false));
  }
  const std::int64_t due = last + interval_ticks(group, busy);
  if (due >= tick || was_watched) return due <= tick;

  // Turns that came while no thread waited found nothing. On a sleeping machine none came.
  const std::int64_t missed = busy ? due : std::max(due, ticks.index_at(crowded.busy_since) + 1);
  if (missed >= tick) return true;
  turn = {.interval_ns = 2 * interval_ns(*group.parent)};
  turn.last_tick = tick - (tick - missed) % interval_ticks(group, busy);
  return turn.last_tick == tick;
}

// should_we_balance(): the group's first idle CPU pulls, or else its first.
void Balancer::take_turn(Domain& group, std::int64_t tick) {
  const Domains& domains = core_.domains();
  const bool was_idle = group.idle() > 0;
  Cpu& cpu = was_idle ? *domains.first_of(group, 0, domains.idle_cpus()) : *group.cpus.front();
  const Pull::Outcome outcome = Pull(core_, placement_, cpu, group, false).attempt();
  const Nanos shortest_ns = interval_ns(*group.parent);
  Turn& turn = group.turn;
  // Real CPUs race for a tick. Without some of that, turns here would fall into step with the threads' own.
  turn.last_tick = tick + (was_idle ? 0 : scramble(tick + cpu.number) % 3 - 1);
  turn.failures = outcome == Pull::Outcome::failed ? turn.failures + 1 : 0;
  if (outcome == Pull::Outcome::moved || outcome == Pull::Outcome::failed) {
    turn.interval_ns = shortest_ns;
  } else if (turn.interval_ns < 2 * shortest_ns ||
             (outcome == Pull::Outcome::pinned && turn.interval_ns < longest_pinned_interval_ns)) {
    turn.interval_ns *= 2;
  }
}

void Balancer::watch(Domain& domain) {
  domain.wants_watching = false;
  domain.napping = 0;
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
