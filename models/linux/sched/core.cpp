#include "models/linux/sched/core.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace pinsim::sched {
namespace {

std::unique_ptr<Policy> make_policy(const KernelSpec& kernel, std::size_t cpus, Grid ticks) {
  const auto scale = static_cast<int>(std::bit_width(std::min<std::size_t>(cpus, 8)));  // 1 + log2
  return kernel.scheduler == FairPolicy::cfs ? make_cfs(kernel, scale) : make_eevdf(kernel, scale, ticks);
}

}  // namespace

void Timer::arm(Nanos due) { core_.events_.arm(event_, due); }
void Timer::cancel() { core_.events_.cancel(event_); }
void Timer::on_event() {
  core_.enter([this] { fire_(owner_); });
}

void Cpu::on_tick() { core_.tick(*this); }

Core::Core(EventQueue& queue, const Topology& topology, KernelSpec spec, const Scheduler::Options& options)
    : kernel(std::move(spec)),
      ticks(kernel, topology.cpus.size(), options.seed),
      events_(queue),
      options_(options),
      phases_(options.seed, kernel.periods_in_phase),
      policy_(make_policy(kernel, topology.online.size(), ticks.grid())),
      domains_(*this, topology),
      placement_(domains_, topology, kernel.numa_imbalance),
      balancer_(*this, domains_, placement_) {
  groups_.emplace_back(CgroupSpec{}, nullptr);
  for (Cpu* cpu : domains_.machine().cpus) cpu->root = &queue_on(*cpu, root());
}

TaskGroup& Core::add_group(const CgroupSpec& spec, TaskGroup& parent) {
  TaskGroup& group = groups_.emplace_back(spec, &parent);
  if (spec.quota.in_period(spec.period_ns) || !spec.changes.empty()) {
    const Nanos phase_ns = spec.phase_ns.value_or(phases_.of_next_group(spec.period_ns));
    group.bandwidth =
        std::make_unique<Bandwidth>(*this, group, Grid{spec.period_ns, phase_ns}, options_.timeline);
    group.limited = true;
  }
  return group;
}

RunQueue& Core::queue_on(Cpu& cpu, TaskGroup& group) {
  if (group.parent == nullptr && cpu.root != nullptr) return *cpu.root;
  if (const auto found = group.queues.find(cpu.number); found != group.queues.end()) return found->second;
  RunQueue* above = group.parent != nullptr ? &queue_on(cpu, *group.parent) : nullptr;
  return group.queues.try_emplace(cpu.number, group, above, policy_->sort_key(), cpu).first->second;
}

// Counting time

void Core::advance_to(Cpu& cpu, Nanos time) {
  const Nanos elapsed_ns = time - std::exchange(cpu.advanced_at, time);
  if (cpu.current == nullptr) return;
  TaskEntity& task = *cpu.current;
  task.cpu_time_ns += elapsed_ns;
  task.last_ran = time;
  cpu.unaccounted_ns += elapsed_ns;
  for (RunQueue* queue = task.queue; queue != nullptr; queue = queue->parent) {
    queue->advance(elapsed_ns);
    (task.in_kernel ? queue->group.usage.system_ns : queue->group.usage.user_ns) += elapsed_ns;
  }
  RemoteWork& remote = task.remote;
  remote.uncharged_ns += elapsed_ns;
  for (TaskGroup* group = remote.beneficiary; group != remote.shared_ancestor; group = group->parent) {
    group->usage.remote_ns += elapsed_ns;
  }
}

void Core::advance_all() {
  for (Cpu* cpu : domains_.machine().cpus) advance(*cpu);
}

void Core::settle() {
  advance_all();
  const Domain& machine = domains_.machine();
  invariant(root().usage.own_ns() <= NanosSum{now()} * machine.size(), "a CPU runs one thread at a time");
  int runnable = 0;
  for (const Cpu* cpu : machine.cpus) {
    invariant((cpu->current == nullptr) == cpu->tasks.empty(), "no CPU idles beside a runnable thread");
    runnable += static_cast<int>(cpu->tasks.size());
  }
  invariant(runnable == machine.runnable, "every runnable thread is on one CPU");
  for (TaskGroup& group : groups_) {
    group.settled_at = now();
    if (group.bandwidth) group.bandwidth->audit();
  }
}

void Core::account(Cpu& cpu) {
  advance(cpu);
  const Nanos elapsed_ns = std::exchange(cpu.unaccounted_ns, 0);
  if (elapsed_ns > 0 && cpu.current->group->limited) spend_quota(cpu, elapsed_ns);
}

void Core::update_current(Cpu& cpu) {
  account(cpu);
  for (Entity* entity = cpu.current; entity != nullptr; entity = entity->parent()) {
    if (policy_->yields_on_update(*entity, now())) request_reschedule(cpu);
  }
}

// Joining and leaving a CPU

// The thread is on no queue. It keeps its distance from the front of the one that it was on.
void Core::assign(TaskEntity& task, Cpu& cpu) {
  if (task.cpu == &cpu) return;
  RunQueue& queue = queue_on(cpu, *task.group);
  if (task.queue != nullptr) {
    advance(*task.cpu);
    advance(cpu);
    task.shift(queue.min_vruntime() - task.queue->min_vruntime());
  }
  task.queue = &queue;
  task.held_at_ns = never;
  task.set_cpu(cpu, cpu.number);
}

void Core::count_runnable(Cpu& cpu, int change, int busy_change) {
  cpu.domain.runnable += change;
  cpu.domain.busy += busy_change;
  for (Domain* domain = cpu.domain.parent; domain != nullptr; domain = domain->parent) {
    domain->runnable += change;
    domain->busy += busy_change;
    if (domain->wants_watching && domain->busy > 1) [[unlikely]] {
      balancer_.watch(*domain);
    }
  }
}

void Core::count_in(TaskEntity& task) {
  Cpu& cpu = *task.cpu;
  const bool was_idle = cpu.idle();
  if (was_idle) cpu.note_idle(now() - cpu.idle_since);
  task.slot = cpu.runnable();
  cpu.tasks.push_back(&task);
  count_runnable(cpu, 1, was_idle ? 1 : 0);
}

void Core::count_out(TaskEntity& task) {
  Cpu& cpu = *task.cpu;
  cpu.tasks[task.slot] = cpu.tasks.back();
  cpu.tasks[task.slot]->slot = task.slot;
  cpu.tasks.pop_back();
  const bool goes_idle = cpu.runnable() == 1;
  count_runnable(cpu, -1, goes_idle ? -1 : 0);
  if (goes_idle) cpu.idle_since = now();
}

void Core::reweight(Entity& entity, Weight weight) {
  if (weight == entity.weight) return;
  if (entity.queued) return policy_->reweight(entity, weight);
  entity.set_weight(weight);
}

// update_cfs_group()
void Core::refresh_group_weights(RunQueue& lowest) {
  for (RunQueue* queue = &lowest; queue->parent != nullptr; queue = queue->parent) {
    if (queue->size() > 0) reweight(queue->in_parent, queue->group.weight_of(*queue));
  }
}

// Throttling changes nothing within a queue: if that has stood still, the entity takes up its old place.
void Core::place(Entity& entity, Arrival arrival) const {
  if (std::exchange(entity.held_at_ns, never) != entity.queue->ran_ns()) policy_->place(entity, arrival);
}

void Core::enqueue(TaskEntity& task, Arrival arrival) {
  place(task, arrival);
  task.queue->add(task);
  for (RunQueue* queue = task.queue; queue->parent != nullptr; queue = queue->parent) {
    reweight(queue->in_parent, queue->group.weight_of(*queue));
    if (queue->in_parent.queued) continue;
    place(queue->in_parent, Arrival::woken);
    queue->parent->add(queue->in_parent);
  }
  count_in(task);
}

void Core::dequeue(TaskEntity& task) {
  Cpu& cpu = *task.cpu;
  update_current(cpu);
  for (Entity* entity = &task; entity != nullptr; entity = entity->parent()) {
    policy_->note_leaving(*entity);
    entity->queue->remove(*entity);
    if (entity->queue->size() > 0) break;
  }
  refresh_group_weights(*task.queue);
  if (task.group->limited) return_slack(*task.queue);
  count_out(task);
  if (cpu.current != &task) return;
  cpu.current = nullptr;
  request_reschedule(cpu);
}

// The thread joins the CPU that it is assigned to, or waits there for quota.
void Core::admit(TaskEntity& task, Arrival arrival) {
  Cpu& cpu = *task.cpu;
  update_current(cpu);
  if (task.group->limited) {
    throttle_empty_queues(*task.queue);
    if (must_wait(task)) return park(task, arrival);
  }
  const bool resumes = task.held_at_ns != never;
  enqueue(task, arrival);
  task.set_state(RunState::queued);
  if (cpu.current == nullptr) return request_reschedule(cpu);
  if (!resumes) check_preemption(task);
  keep_ticking(cpu);
}

void Core::withdraw(TaskEntity& task) {
  if (task.queued) return dequeue(task);
  std::erase(task.cpu->parked, &task);
  task.held_at_ns = never;
}

// check_preempt_wakeup(): the two threads are compared where their cgroups meet.
void Core::check_preemption(const TaskEntity& arrived) {
  const Entity* challenger = &arrived;
  while (challenger->queue->current() == nullptr) challenger = challenger->parent();
  if (policy_->yields_to(*challenger->queue->current(), *challenger)) request_reschedule(*arrived.cpu);
}

// What threads do

void Core::fork(TaskEntity& task, int parent_cpu) {
  task.group->add_active_weight(task.weight);
  assign(task, placement_.at_fork(task, domains_.cpu(parent_cpu >= 0 ? parent_cpu : task.owner.cpu())));
  admit(task, Arrival::forked);
}

void Core::wake_up(TaskEntity& task, int waker_cpu) {
  if (task.cpu == nullptr) return fork(task, waker_cpu);
  task.group->add_active_weight(task.weight);
  assign(task, placement_.at_wake_up(task, waker_cpu >= 0 ? &domains_.cpu(waker_cpu) : nullptr));
  admit(task, Arrival::woken);
}

void Core::put_to_sleep(TaskEntity& task) {
  task.group->add_active_weight(-task.weight);
  withdraw(task);
  task.set_state(RunState::blocked);
  if (task.group->limited) throttle_spent_queues(*task.queue);
}

void Core::migrate(TaskEntity& task, Cpu& to) {
  withdraw(task);
  if (task.state() == RunState::running) task.set_state(RunState::queued);
  assign(task, to);
  admit(task, Arrival::moved);
}

void Core::set_weight(TaskEntity& task, Weight weight) {
  if (task.state() != RunState::blocked) task.group->add_active_weight(weight - task.weight);
  if (!task.queued) return task.set_weight(weight);
  Cpu& cpu = *task.cpu;
  const bool lighter = weight < task.weight;
  update_current(cpu);
  reweight(task, weight);
  refresh_group_weights(*task.queue);
  if (cpu.current != &task) return check_preemption(task);  // as prio_changed_fair() does
  if (lighter) request_reschedule(cpu);
}

void Core::obey_affinity(TaskEntity& task) {
  if (task.state() == RunState::blocked || task.may_use(task.cpu->number)) return;
  migrate(task, placement_.at_fork(task, *task.cpu));
}

// Picking who runs

void Core::request_reschedule(Cpu& cpu) {
  if (!std::exchange(cpu.must_reschedule, true)) to_reschedule_.push_back(&cpu);
}

void Core::run_reschedules() {
  // NOLINTNEXTLINE(modernize-loop-convert): a reschedule may ask for more
  for (std::size_t next = 0; next < to_reschedule_.size(); ++next) reschedule(*to_reschedule_[next]);
  to_reschedule_.clear();
}

TaskEntity* Core::pick(const Cpu& cpu) const {
  if (cpu.idle()) return nullptr;
  Entity* entity = &policy_->pick(*cpu.root);
  while (entity->own != nullptr) entity = &policy_->pick(*entity->own);
  return static_cast<TaskEntity*>(entity);
}

// __schedule()
void Core::reschedule(Cpu& cpu) {
  update_current(cpu);
  if (cpu.current != nullptr && cpu.current->group->limited) throttle_spent_queues(*cpu.current->queue);
  TaskEntity* next = pick(cpu);
  while (next != nullptr && next->group->limited) {
    const int runnable = cpu.runnable();
    throttle_spent_queues(*next->queue);
    if (cpu.runnable() == runnable) break;
    next = pick(cpu);
  }
  cpu.must_reschedule = false;
  if (next == nullptr) {
    if (domains_.machine().waiting() > 0) balancer_.on_newly_idle(cpu);
    return;
  }
  if (TaskEntity* previous = std::exchange(cpu.current, next); previous != next) {
    for (Entity* entity = next; entity != nullptr; entity = entity->parent()) entity->queue->run(*entity);
    if (previous != nullptr) previous->set_state(RunState::queued);
    next->set_state(RunState::running);
  }
  keep_ticking(cpu);
}

void Core::arm_tick(Cpu& cpu) {
  cpu.tick.arm(ticks.at_or_after(std::max(now(), cpu.ticked_at + 1), cpu.number));
}

// scheduler_tick()
void Core::tick(Cpu& cpu) {
  // A tick comes last in its nanosecond, so that it does not matter when it was armed.
  if (events_.next_due() == now()) return cpu.tick.arm(now());
  cpu.ticked_at = now();
  if (cpu.current == nullptr) return;
  TaskEntity& task = *cpu.current;
  account(cpu);
  if (task.remote.charging == Scheduler::Charging::at_ticks) charge_beneficiary(task);
  if (cpu.runnable() > 1) {
    update_current(cpu);
    refresh_group_weights(*task.queue);
    for (const Entity* entity = &task; entity != nullptr; entity = entity->parent()) {
      if (policy_->yields_at_tick(*entity)) request_reschedule(cpu);
    }
    balancer_.on_crowded_tick(cpu);
  }
  keep_ticking(cpu);
}

}  // namespace pinsim::sched
