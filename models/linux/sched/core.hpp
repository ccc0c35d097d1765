// The scheduler's centre: threads join and leave CPUs, time is counted, and each CPU picks who runs.
//
// A change only asks for the reschedules that it needs. Whoever enters the scheduler, by a call or a timer,
// begins with end_naps() and ends with run_reschedules(). wake_up() and block() see to both.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "models/core/random.hpp"
#include "models/linux/sched/balancer.hpp"
#include "models/linux/sched/domains.hpp"
#include "models/linux/sched/placement.hpp"
#include "models/linux/sched/policy.hpp"
#include "models/linux/sched/task.hpp"
#include "models/linux/sched/task_group.hpp"
#include "models/linux/sched/ticks.hpp"

namespace pinsim::sched {

class Core {
 public:
  Core(EventQueue& queue, const Topology& topology, KernelSpec spec, const Scheduler::Options& options);

  EventQueue& events;
  const KernelSpec kernel;
  const Ticks ticks;

  TaskGroup& root() { return groups_.front(); }
  TaskGroup& add_group(const CgroupSpec& spec, TaskGroup& parent);

  void fork(Task& task, int parent_cpu);
  void wake_up(Task& task, int waker_cpu) {
    Naps& naps = task.naps;
    if (!naps.allowed) {
      wake_from_sleep(task, waker_cpu);
      return run_reschedules();
    }
    naps.ran_ns += naps.slept_at - std::exchange(naps.woke_at, events.now());
    task.cpu->note_idle(naps.woke_at - naps.slept_at);
    task.set_state(RunState::running);
  }
  void block(Task& task) {
    if (!task.naps.allowed) {
      put_to_sleep(task);
      return run_reschedules();
    }
    task.naps.slept_at = events.now();
    task.set_state(RunState::blocked);
  }
  void migrate(Task& task, Cpu& to);  // one that is not blocked
  void set_weight(Task& task, Weight weight);
  void obey_affinity(Task& task);
  void change_group(Task& task, TaskGroup& group);
  void tick(Cpu& cpu);

  // Counts the running thread's time. No result depends on when this is done.
  void advance(Cpu& cpu) const { advance_to(cpu, events.now()); }
  void advance_all();
  void settle();

  // update_curr(): also takes that time from quotas and slices, so it is done only where the kernel does it.
  void update_current(Cpu& cpu);

  void request_reschedule(Cpu& cpu);
  void run_reschedules() {
    if (!to_reschedule_.empty()) run_requested_reschedules();
  }

  void end_naps() {
    if (!nappers_.empty()) replay_naps();
  }

  // In throttling.cpp.
  void set_in_kernel(Task& task, bool in_kernel);
  void unpark(Cpu& cpu);

  // In remote_charging.cpp.
  void work_for(Task& task, TaskGroup* beneficiary, Scheduler::Charging charging);
  void charge_beneficiary(Task& task);

 private:
  RunQueue& queue_on(Cpu& cpu, TaskGroup& group);
  static void advance_to(Cpu& cpu, Nanos time);
  [[nodiscard]] static bool finds_cpu_empty(const Task& task);
  void join_empty_queue(Task& task);
  static void leave_empty_queue(Task& task);
  void vacate(Cpu& cpu, Nanos time);
  [[gnu::noinline]] void wake_from_sleep(Task& task, int waker_cpu);
  [[gnu::noinline]] void put_to_sleep(Task& task);
  void assign(Task& task, Cpu& cpu);
  void admit(Task& task, Arrival arrival);
  void withdraw(Task& task);
  void enqueue(Task& task, Arrival arrival);
  void dequeue(Task& task);
  void count_in(Task& task);
  void count_out(Task& task);
  void count_runnable(Cpu& cpu, int change, int busy_change);
  void reweight(Entity& entity, Weight weight);
  void refresh_group_weights(RunQueue& lowest);
  void check_preemption(const Task& arrived);
  [[gnu::noinline]] void run_requested_reschedules();
  void reschedule(Cpu& cpu);
  [[nodiscard]] Task* pick(const Cpu& cpu) const;
  void go_idle(Cpu& cpu);
  void account(Cpu& cpu);
  [[gnu::noinline]] void arm_tick(Cpu& cpu);

  // A tick has nothing to decide on a CPU whose one thread has no quota to spend or to charge.
  void keep_ticking(Cpu& cpu) {
    const Task* task = cpu.current;
    if (task == nullptr) return;
    const bool quiet = cpu.runnable() == 1 && !task->group->limited &&
                       task->remote.charging != Scheduler::Charging::at_ticks;
    if (!(quiet && options_.shortcuts) && !cpu.tick.armed()) arm_tick(cpu);
  }

  // In naps.cpp.
  void offer_naps(Task& task);
  [[gnu::noinline]] void replay_naps();

  // In throttling.cpp.
  [[nodiscard]] bool must_wait(const Task& task) const;
  void spend_quota(Cpu& cpu, Nanos time);
  void throttle_empty_queues(RunQueue& lowest);
  void throttle_spent_queues(RunQueue& lowest);
  void return_slack(RunQueue& lowest) const;
  void park(Task& task, Arrival arrival) const;
  void stop_and_park(Task& task);

  Scheduler::Options options_;
  Random phases_;
  Nanos boot_time_ns_;  // how long before time 0 the period timers were all in phase
  std::unique_ptr<Policy> policy_;
  Domains domains_;
  Placement placement_;
  Balancer balancer_;
  std::deque<TaskGroup> groups_;
  std::vector<Cpu*> to_reschedule_;
  std::vector<Task*> nappers_;
};

}  // namespace pinsim::sched
