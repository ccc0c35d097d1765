#include "sim/engine/starvation.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace pinsim {

StarvationWatch::StarvationWatch(const Scenario& scenario, System& system, std::deque<JobRun>& jobs)
    : system_(system), jobs_(jobs) {
  const auto endless = [](const JobSpec& job) { return job.job->endless(); };
  if (scenario.duration_ns || std::ranges::none_of(scenario.jobs, endless)) return;
  Nanos last_change = 0;  // until then, a new quota or a new job may bring relief
  for (const JobSpec& job : scenario.jobs) last_change = std::max(last_change, job.start_ns);
  for (const CgroupSpec& cgroup : scenario.cgroups) {
    if (!cgroup.changes.empty()) last_change = std::max(last_change, cgroup.changes.back().at_ns);
  }
  system_.events.arm(timer_, last_change + interval_ns_);
}

void StarvationWatch::look() {
  NanosSum cpu_time = 0;
  for (const JobRun& job : jobs_) cpu_time += job.spec().job->endless() ? 0 : job.cpu_time();
  if (std::exchange(cpu_time_before_, cpu_time) == cpu_time) {
    for (JobRun& job : jobs_) {
      const Cgroup* starver = job.ended() || job.spec().job->endless() ? nullptr : starver_of(job);
      if (starver == nullptr) continue;
      job.give_up(
          {"starved", fmt::format("cgroup {} is charged as fast as its quota repays, or faster; it owes {}",
                                  starver->spec().name, readable_time(to_seconds(starver->debt_ns())))});
    }
  }
  for (const auto& [name, cgroup] : system_.cgroups) debts_before_[cgroup] = cgroup->debt_ns();
  interval_ns_ *= 2;
  system_.events.arm_after(timer_, interval_ns_);
}

const Cgroup* StarvationWatch::starver_of(const JobRun& job) const {
  for (const Task* task : job.tasks()) {
    if (task->state() != RunState::throttled) continue;
    for (const Cgroup* cgroup = task->attributes().cgroup; cgroup->parent() != nullptr;
         cgroup = cgroup->parent()) {
      // A steady debt still swings by a quota in each period.
      const auto swing_ns =
          round_to_nanos(cgroup->quota_cpus().value_or(0) * static_cast<double>(cgroup->spec().period_ns));
      if (cgroup->debt_ns() > 0 && cgroup->debt_ns() + swing_ns >= debts_before_.at(cgroup)) return cgroup;
    }
  }
  return nullptr;
}

}  // namespace pinsim
