// Charges a thread's CPU time to a cgroup that it is not in (cpu_cgroup_remote_charge, in the 2022 proposal).
// The thread itself is never throttled for it.
#include <utility>

#include "models/linux/sched/core.hpp"

namespace pinsim::sched {

void Core::work_for(TaskEntity& task, TaskGroup* beneficiary, Scheduler::Charging charging) {
  if (beneficiary == task.remote.beneficiary && charging == task.remote.charging) return;
  charge_beneficiary(task);
  task.remote = {};
  if (beneficiary == nullptr) return;
  TaskGroup* shared_ancestor = beneficiary->ancestor_shared_with(*task.group);
  task.remote = {beneficiary, shared_ancestor, charging};
  if (task.cpu != nullptr) keep_ticking(*task.cpu);
}

void Core::charge_beneficiary(TaskEntity& task) {
  if (task.state() == RunState::running) advance(*task.cpu);
  RemoteWork& remote = task.remote;
  const Nanos time = std::exchange(remote.uncharged_ns, 0);
  if (time == 0 || remote.charging == Scheduler::Charging::none) return;
  for (TaskGroup* group = remote.beneficiary; group != remote.shared_ancestor; group = group->parent) {
    group->usage.charged_ns += time;
    if (group->bandwidth) group->bandwidth->charge_remotely(time);
  }
}

}  // namespace pinsim::sched
