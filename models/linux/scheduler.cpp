#include "models/linux/scheduler.hpp"

#include <utility>

#include "models/linux/sched/core.hpp"

namespace pinsim {

using sched::TaskGroup;

const CgroupSpec& Cgroup::spec() const { return group_->spec; }
Cgroup* Cgroup::parent() const { return group_->parent != nullptr ? &group_->parent->handle : nullptr; }
Nanos Cgroup::debt_ns() const { return group_->bandwidth ? group_->bandwidth->debt_ns() : 0; }
void Cgroup::report(const Figures& figures) const { group_->report(figures); }

std::optional<double> Cgroup::quota_cpus() const {
  if (!group_->bandwidth || !group_->bandwidth->quota_ns()) return std::nullopt;
  return static_cast<double>(*group_->bandwidth->quota_ns()) / static_cast<double>(spec().period_ns);
}

SchedTask::SchedTask(SchedAttributes attributes)
    : attributes_(std::move(attributes)),
      cpu_(attributes_.affinity.front()),
      task_(std::make_unique<sched::Task>(*this)) {}

SchedTask::~SchedTask() = default;

Scheduler::Scheduler(EventQueue& events, const Topology& topology, const KernelSpec& kernel,
                     const Options& options)
    : core_(std::make_unique<sched::Core>(events, topology, kernel, options)) {}

Scheduler::~Scheduler() = default;

sched::Core& Scheduler::enter() const {
  core_->end_naps();
  return *core_;
}

Cgroup& Scheduler::root() { return core_->root().handle; }

Cgroup& Scheduler::add_cgroup(const CgroupSpec& spec, Cgroup& parent) {
  return core_->add_group(spec, TaskGroup::of(parent)).handle;
}

void Scheduler::wake_up_new(SchedTask& task, int parent_cpu) {
  enter().fork(*task.task_, parent_cpu);
  core_->run_reschedules();
}

void Scheduler::wake_up(SchedTask& task, int waker_cpu) {
  if (task.state_ != RunState::blocked) return;
  core_->wake_up(*task.task_, waker_cpu);
}

void Scheduler::block(SchedTask& task) {
  if (task.state_ == RunState::blocked) return;
  core_->block(*task.task_);
}

void Scheduler::exit(SchedTask& task) {
  block(task);
  work_for(task, nullptr, Charging::none);
}

void Scheduler::set_nice(SchedTask& task, int nice) {
  if (std::exchange(task.attributes_.nice, nice) == nice) return;
  enter().set_weight(*task.task_, sched::weight_of_nice(nice));
  core_->run_reschedules();
}

void Scheduler::set_affinity(SchedTask& task, const IndexSet& affinity) {
  core_->end_naps();
  task.attributes_.affinity = affinity;
  task.task_->set_affinity(affinity);
  if (task.task_->cpu == nullptr) task.cpu_ = affinity.front();
  core_->obey_affinity(*task.task_);
  core_->run_reschedules();
}

void Scheduler::move_to_cgroup(SchedTask& task, Cgroup& cgroup) {
  if (std::exchange(task.attributes_.cgroup, &cgroup) == &cgroup) return;
  enter().change_group(*task.task_, TaskGroup::of(cgroup));
  core_->run_reschedules();
}

void Scheduler::enter_kernel(SchedTask& task) { enter().set_in_kernel(*task.task_, true); }

void Scheduler::leave_kernel(SchedTask& task) {
  enter().set_in_kernel(*task.task_, false);
  core_->run_reschedules();
}

Nanos Scheduler::cpu_time(const SchedTask& task) const {
  core_->end_naps();
  const sched::Task& counted = *task.task_;
  const bool on_cpu = counted.cpu != nullptr && counted.cpu->current == &counted;
  return counted.cpu_time_ns + (on_cpu ? core_->events.now() - counted.cpu->advanced_at : 0);
}

void Scheduler::work_for(SchedTask& task, Cgroup* beneficiary, Charging charging) {
  enter().work_for(*task.task_, beneficiary != nullptr ? &TaskGroup::of(*beneficiary) : nullptr, charging);
  core_->run_reschedules();
}

void Scheduler::charge_now(SchedTask& task) {
  enter().charge_beneficiary(*task.task_);
  core_->run_reschedules();
}

void Scheduler::settle() { enter().settle(); }

}  // namespace pinsim
