#include "models/linux/scheduler.hpp"

#include <utility>

#include "models/linux/sched/gate.hpp"

namespace pinsim {

using sched::Core;
using sched::TaskGroup;

const CgroupSpec& Cgroup::spec() const { return group_->spec; }
Cgroup* Cgroup::parent() const { return group_->parent != nullptr ? &group_->parent->handle : nullptr; }
NanosSum Cgroup::used_ns() const { return group_->usage.caused_ns(); }
NanosSum Cgroup::debt_ns() const { return group_->bandwidth ? group_->bandwidth->debt_ns() : 0; }
void Cgroup::report(const Figures& figures) const { group_->report(figures); }

std::optional<double> Cgroup::quota_cpus() const {
  if (!group_->bandwidth || !group_->bandwidth->quota_ns()) return std::nullopt;
  return static_cast<double>(*group_->bandwidth->quota_ns()) / static_cast<double>(spec().period_ns);
}

SchedTask::SchedTask(SchedAttributes attributes)
    : attributes_(std::move(attributes)),
      cpu_(attributes_.affinity.front()),
      task_(std::make_unique<sched::TaskEntity>(*this)) {}

SchedTask::~SchedTask() = default;

Scheduler::Scheduler(EventQueue& events, const Topology& topology, const KernelSpec& kernel,
                     const Options& options)
    : gate_(std::make_unique<sched::Gate>(events, topology, kernel, options)) {}

Scheduler::~Scheduler() = default;

Cgroup& Scheduler::root() { return gate_->root(); }

Cgroup& Scheduler::add_cgroup(const CgroupSpec& spec, Cgroup& parent) {
  TaskGroup* added = nullptr;
  gate_->enter([&](Core& core) { added = &core.add_group(spec, TaskGroup::of(parent)); });
  return added->handle;
}

void Scheduler::wake_up_new(SchedTask& task, int parent_cpu) {
  gate_->enter([&](Core& core) { core.fork(*task.task_, parent_cpu); });
}

void Scheduler::wake_up(SchedTask& task, int waker_cpu) {
  if (task.state_ == RunState::blocked) gate_->wake_up(*task.task_, waker_cpu);
}

void Scheduler::block(SchedTask& task) {
  if (task.state_ != RunState::blocked) gate_->block(*task.task_);
}

void Scheduler::exit(SchedTask& task) {
  block(task);
  work_for(task, nullptr, Charging::none);
}

void Scheduler::set_priority(SchedTask& task, int nice, SchedPolicy policy) {
  if (task.attributes_.nice == nice && task.attributes_.policy == policy) return;
  task.attributes_.nice = nice;
  task.attributes_.policy = policy;
  gate_->enter([&](Core& core) { core.follow_priority(*task.task_); });
}

void Scheduler::set_affinity(SchedTask& task, const IndexSet& affinity) {
  gate_->enter([&](Core& core) {
    task.attributes_.affinity = Affinity(affinity);
    if (task.task_->cpu == nullptr) task.cpu_ = affinity.front();
    core.obey_affinity(*task.task_);
  });
}

void Scheduler::enter_kernel(SchedTask& task) {
  gate_->enter([&](Core& core) { core.set_in_kernel(*task.task_, true); });
}

void Scheduler::leave_kernel(SchedTask& task) {
  gate_->enter([&](Core& core) { core.set_in_kernel(*task.task_, false); });
}

Nanos Scheduler::cpu_time(const SchedTask& task) const {
  gate_->enter([&](Core& core) {
    if (task.state_ == RunState::running) core.advance(*task.task_->cpu);
  });
  return task.task_->cpu_time_ns;
}

void Scheduler::work_for(SchedTask& task, Cgroup* beneficiary, Charging charging) {
  TaskGroup* group = beneficiary != nullptr ? &TaskGroup::of(*beneficiary) : nullptr;
  gate_->enter([&](Core& core) { core.work_for(*task.task_, group, charging); });
}

void Scheduler::charge_now(SchedTask& task) {
  gate_->enter([&](Core& core) { core.charge_beneficiary(*task.task_); });
}

void Scheduler::prefetch_entity(const SchedTask& task) {
  prefetch(task.task_.get());
  const std::vector<sched::RunQueue*>& queues = TaskGroup::of(*task.attributes_.cgroup).queue_by_cpu;
  if (task.cpu_ < std::ssize(queues))
    prefetch(static_cast<const void*>(&queues[task.cpu_]), 2 * cache_line_bytes);
}

void Scheduler::prefetch_queues(const SchedTask& task) const { gate_->prefetch_queues(*task.task_); }

void Scheduler::settle() {
  gate_->enter([](Core& core) { core.settle(); });
}

}  // namespace pinsim
