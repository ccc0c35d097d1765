// What the scheduler keeps for each thread.
#pragma once

#include <utility>
#include <vector>

#include "models/linux/sched/domains.hpp"
#include "models/linux/sched/policy.hpp"
#include "models/linux/sched/run_queue.hpp"
#include "models/linux/sched/task_group.hpp"
#include "models/linux/scheduler.hpp"

namespace pinsim::sched {

// Work that a thread does for a cgroup from outside it.
struct RemoteWork {
  TaskGroup* beneficiary = nullptr;
  TaskGroup* shared_ancestor = nullptr;  // this one and those above it pay for the thread as their own
  Scheduler::Charging charging = Scheduler::Charging::none;
  Nanos uncharged_ns = 0;
};

// Sleeps that the queues have not been told of. See naps.cpp.
struct Naps {
  bool allowed = false;
  Nanos woke_at = 0;
  Nanos slept_at = 0;
  Nanos ran_ns = 0;  // before woke_at
};

struct TaskEntity : Entity {
  explicit TaskEntity(SchedTask& thread) : owner(thread), group(&TaskGroup::of(*thread.attributes_.cgroup)) {
    set_weight(weight_of(thread.attributes_));
    in_kernel = thread.attributes_.kernel_thread;
  }

  SchedTask& owner;
  Cpu* cpu = nullptr;  // null until it first wakes
  Naps naps;
  TaskGroup* group;
  int slot = 0;  // in the CPU's list of runnable threads
  bool in_kernel = false;
  Nanos cpu_time_ns = 0;
  Nanos last_ran = -second;
  RemoteWork remote;

  Arrival held_arrival = Arrival::woken;  // how it will join its queue, once that is not throttled

  [[nodiscard]] RunState state() const { return owner.state_; }
  [[nodiscard]] bool may_use(int cpu_number) const {
    return owner.attributes_.affinity.mask().has(cpu_number);
  }

  void set_state(RunState state) {
    if (state != owner.state_) owner.on_state_change(std::exchange(owner.state_, state));
  }
  void nap(Nanos now) {
    naps.slept_at = now;
    set_state(RunState::blocked);
  }
  void wake_from_nap(Nanos now) {
    naps.ran_ns += naps.slept_at - std::exchange(naps.woke_at, now);
    cpu->note_idle(now - naps.slept_at);
    set_state(RunState::running);
  }
  void set_cpu(Cpu& to, int number) {
    cpu = &to;
    owner.cpu_ = number;
  }
};

}  // namespace pinsim::sched
