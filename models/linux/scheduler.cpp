// Puts each thread on the least busy CPU, where it runs until it blocks.
#include "models/linux/scheduler.hpp"

#include <algorithm>
#include <deque>

namespace pinsim {
namespace sched {

struct TaskGroup {
  TaskGroup(CgroupSpec given, Cgroup* above) : spec(std::move(given)), parent(above) {}
  CgroupSpec spec;
  Cgroup* parent;
  Cgroup handle{*this};
};

struct Task {
  Nanos used = 0;
  Nanos since = 0;
  static void set(SchedTask& task, RunState state, Nanos now) {
    if (task.state_ == RunState::running) task.task_->used += now - task.task_->since;
    task.task_->since = now;
    task.on_state_change(std::exchange(task.state_, state));
  }
};

class Core {
 public:
  EventQueue& events;
  std::vector<std::vector<SchedTask*>> queues;
  std::deque<TaskGroup> groups;
};

}  // namespace sched

const CgroupSpec& Cgroup::spec() const { return group_->spec; }
Cgroup* Cgroup::parent() const { return group_->parent; }
std::optional<double> Cgroup::quota_cpus() const {
  const auto quota = spec().quota.in_period(spec().period_ns);
  if (!quota) return {};
  return static_cast<double>(*quota) / static_cast<double>(spec().period_ns);
}
Nanos Cgroup::debt_ns() const { return 0; }
void Cgroup::report(const Figures&) const {}

SchedTask::SchedTask(SchedAttributes attributes)
    : attributes_(std::move(attributes)), cpu_(attributes_.affinity.front()), task_(new sched::Task) {}
SchedTask::~SchedTask() = default;

Scheduler::Scheduler(EventQueue& events, const Topology& topology, const KernelSpec&, const Options&)
    : core_(new sched::Core{events}) {
  core_->queues.resize(topology.cpus.size());
  core_->groups.emplace_back(CgroupSpec{}, nullptr);
}
Scheduler::~Scheduler() = default;

Cgroup& Scheduler::root() { return core_->groups.front().handle; }
Cgroup& Scheduler::add_cgroup(const CgroupSpec& spec, Cgroup& parent) {
  return core_->groups.emplace_back(spec, &parent).handle;
}
void Scheduler::wake_up_new(SchedTask& task, int) { wake_up(task, -1); }
void Scheduler::wake_up(SchedTask& task, int) {
  if (!core_->queues[task.cpu_].empty()) {
    task.cpu_ =
        std::ranges::min(task.attributes_.affinity, {}, [&](int cpu) { return core_->queues[cpu].size(); });
  }
  auto& queue = core_->queues[task.cpu_];
  queue.push_back(&task);
  sched::Task::set(task, queue.size() == 1 ? RunState::running : RunState::queued, core_->events.now());
}
void Scheduler::block(SchedTask& task) {
  auto& queue = core_->queues[task.cpu_];
  queue.erase(queue.begin());
  sched::Task::set(task, RunState::blocked, core_->events.now());
  if (!queue.empty()) sched::Task::set(*queue.front(), RunState::running, core_->events.now());
}
void Scheduler::exit(SchedTask& task) { block(task); }
void Scheduler::set_nice(SchedTask& task, int nice) { task.attributes_.nice = nice; }
void Scheduler::set_affinity(SchedTask& task, const IndexSet& affinity) {
  task.attributes_.affinity = affinity;
}
void Scheduler::move_to_cgroup(SchedTask& task, Cgroup& cgroup) { task.attributes_.cgroup = &cgroup; }
void Scheduler::enter_kernel(SchedTask&) {}
void Scheduler::leave_kernel(SchedTask&) {}
Nanos Scheduler::cpu_time(const SchedTask& task) const {
  return task.task_->used + (task.state_ == RunState::running ? core_->events.now() - task.task_->since : 0);
}
void Scheduler::work_for(SchedTask&, Cgroup*, Charging) {}
void Scheduler::charge_now(SchedTask&) {}
void Scheduler::settle() {}

}  // namespace pinsim
