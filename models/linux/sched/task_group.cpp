#include "models/linux/sched/task_group.hpp"

#include <algorithm>
#include <utility>

namespace pinsim::sched {
namespace {

constexpr Weight min_weight = 2;  // MIN_SHARES, which the kernel leaves unscaled here

double ratio(NanosSum part, std::int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

TaskGroup::TaskGroup(CgroupSpec described, TaskGroup* above)
    : parent(above),
      limited(above != nullptr && above->limited),
      depth(above != nullptr ? above->depth + 1 : 0),
      shares(described.effective_shares() * weight_unit),
      spec(std::move(described)) {}

Weight TaskGroup::weight_of(const RunQueue& queue) const {
  return std::clamp(static_cast<Weight>(seen_from_parent(static_cast<double>(queue.weight()))), min_weight,
                    shares);
}

TaskGroup* TaskGroup::ancestor_shared_with(TaskGroup& other) {
  if (this == &other) return this;
  return depth > other.depth ? parent->ancestor_shared_with(other) : ancestor_shared_with(*other.parent);
}

bool TaskGroup::throttled_on(int cpu) const {
  if (!limited) return false;
  const auto found = queues.find(cpu);
  return found != queues.end() ? found->second.throttled_here_or_above() : parent->throttled_on(cpu);
}

void TaskGroup::report(const Figures& figures) const {
  const BandwidthStats stats = bandwidth ? bandwidth->stats() : BandwidthStats{};
  const NanosSum system_ns = usage.system_ns + usage.charged_ns;
  const NanosSum usage_ns = usage.user_ns + system_ns;

  figures.add("usage_usec", to_microseconds(usage_ns),
              "cpu.stat: CPU time of its threads and its descendants', and what was charged to it remotely.");
  figures.add("user_usec", to_microseconds(usage.user_ns), "cpu.stat: the part in user space.");
  figures.add("system_usec", to_microseconds(system_ns),
              "cpu.stat: the part in the kernel, or charged remotely.");
  figures.add("nr_periods", stats.periods, "cpu.stat: periods that ended while the period timer ran.",
              Rank::headline);
  figures.add("nr_throttled", stats.throttled_periods,
              "cpu.stat: periods that ended with some CPU throttled.", Rank::headline);
  figures.add("throttled_usec", to_microseconds(stats.throttled_ns),
              "cpu.stat: time throttled, summed over CPUs and counted at release.", Rank::headline);
  figures.add("nr_bursts", stats.bursts, "cpu.stat: periods that drew more than the quota from the pool.");
  figures.add("burst_usec", to_microseconds(stats.burst_ns), "cpu.stat: what they drew above the quota.");
  figures.add("throttled_share", ratio(stats.throttled_periods, stats.periods),
              "nr_throttled over nr_periods: what throttling alerts watch.", Rank::headline);
  figures.add("mean_cpus", ratio(usage_ns, settled_at), "Its usage over the length of the run.",
              Rank::headline);
  figures.add("remote_cpu_s", to_seconds(usage.remote_ns),
              "CPU time that threads outside it used on its behalf, whether charged or not.");
  figures.add("overage_s", to_seconds(bandwidth ? bandwidth->overage_ns(settled_at) : 0),
              "CPU time used by it and on its behalf beyond all the quota of the run.");
  figures.add("debt_peak_s", to_seconds(stats.peak_debt_ns), "The most remote-charged debt that it had.");
  figures.add("debt_final_s", to_seconds(handle.debt_ns()), "The debt left at the end of the run.");
  figures.add("debt_repaid_s", to_seconds(stats.repaid_ns), "Debt paid out of later periods' quota.");
  figures.add("debt_forgiven_s", to_seconds(stats.forgiven_ns),
              "Debt dropped by debt_limit, or when a new quota was written.");
}

}  // namespace pinsim::sched
