// A cgroup as the scheduler sees it: its run queues, its weight on each CPU, its quota and its statistics.
#pragma once

#include <map>
#include <memory>

#include "models/linux/sched/bandwidth.hpp"
#include "models/linux/sched/run_queue.hpp"
#include "models/linux/scheduler.hpp"

namespace pinsim::sched {

// CPU time, that of descendants included.
struct Usage {
  NanosSum user_ns = 0;
  NanosSum system_ns = 0;
  NanosSum remote_ns = 0;   // used on its behalf by threads outside it
  NanosSum charged_ns = 0;  // the part of that which it has been charged

  [[nodiscard]] NanosSum own_ns() const { return user_ns + system_ns; }
  [[nodiscard]] NanosSum caused_ns() const { return own_ns() + remote_ns; }
};

struct TaskGroup {
  TaskGroup(CgroupSpec described, TaskGroup* above);
  static TaskGroup& of(Cgroup& cgroup) { return *cgroup.group_; }

  TaskGroup* const parent;
  bool limited;  // it or an ancestor has a quota at some time
  const int depth;
  const Weight shares;
  Usage usage;
  std::unique_ptr<Bandwidth> bandwidth;  // if it has a quota at some time
  std::map<int, RunQueue> queues;        // by CPU, made when first needed
  Nanos settled_at = 0;
  const CgroupSpec spec;
  Cgroup handle{*this};

  // A thread of this weight has woken or, if it is negative, has gone to sleep.
  void add_active_weight(Weight change) {
    if (parent == nullptr) return;
    const bool was_active = active_weight_ > 0;
    active_weight_ += change;
    if (was_active != (active_weight_ > 0)) parent->add_active_weight(was_active ? -shares : shares);
  }

  // calc_group_shares(): the group's shares are split as its load is. The kernel estimates the load on other
  // CPUs from running averages; this is the exact split that it aims at.
  [[nodiscard]] double seen_from_parent(double load) const {
    return static_cast<double>(shares) * load / static_cast<double>(active_weight_);
  }
  [[nodiscard]] Weight weight_of(const RunQueue& queue) const;

  [[nodiscard]] TaskGroup* ancestor_shared_with(TaskGroup& other);
  [[nodiscard]] bool throttled_on(int cpu) const;
  void report(const Figures& figures) const;

 private:
  Weight active_weight_ = 0;  // of its threads and child groups that are not asleep, on all CPUs
};

}  // namespace pinsim::sched
