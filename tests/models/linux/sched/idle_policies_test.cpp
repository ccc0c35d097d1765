// SCHED_IDLE, SCHED_BATCH and cpu.idle: they change who preempts and where threads wake, and not only
// weights.
#include <doctest/doctest.h>

#include "tests/models/linux/sched/scheduler_rig.hpp"

namespace pinsim::sched_test {
namespace {

// Whether a thread that has slept for long takes CPU 0 from one that was picked a moment ago.
bool preempts(Rig& rig, SchedAttributes sleeping, SchedAttributes running, Nanos moment = 100 * us) {
  sleeping.affinity = running.affinity = {0};
  Spinner& sleeper = rig.start(sleeping, 1 * us);
  rig.run_until(second);
  rig.start(running);
  rig.run_until(second + moment);
  sleeper.wake_for(never);
  return sleeper.state() == RunState::running;
}

TEST_CASE("an idle thread or cgroup weighs 3, whatever its nice value") {
  for (const KernelSpec& kernel : {cfs(), eevdf(), flat_eevdf()}) {
    Rig rig(flat(1), kernel);
    rig.start({.nice = 19});
    const Spinner& thread = rig.start({.nice = -20, .policy = SchedPolicy::idle});
    const Spinner& member = rig.start({.cgroup = rig.cgroup({.idle = true})});
    rig.run_until(100 * second);
    CHECK(rig.share(thread) == about(3.0 / 21));
    CHECK(rig.share(member) == about(3.0 / 21));
  }
}

TEST_CASE(
    "an idle thread or cgroup makes way at once, even for a thread that could not preempt by its lead") {
  for (KernelSpec kernel : {cfs(), eevdf(), flat_eevdf()}) {
    kernel.wakeup_granularity_ns = second;
    Rig by_normal(flat(8), kernel);
    CHECK_FALSE(preempts(by_normal, {}, {}));
    Rig by_policy(flat(8), kernel);
    CHECK(preempts(by_policy, {}, {.policy = SchedPolicy::idle}));
    Rig by_cgroup(flat(8), kernel);
    CHECK(preempts(by_cgroup, {}, {.cgroup = by_cgroup.cgroup({}, by_cgroup.cgroup({.idle = true}))}));
  }
}

TEST_CASE("a batch or an idle thread never preempts as it wakes") {
  for (const SchedPolicy policy : {SchedPolicy::normal, SchedPolicy::batch, SchedPolicy::idle}) {
    Rig rig(flat(8));
    CHECK(preempts(rig, {.policy = policy}, {}, 50 * ms) == (policy == SchedPolicy::normal));
  }
}

TEST_CASE("to a waking thread, a CPU that runs only idle threads is idle, and one at nice 19 is not") {
  for (const SchedPolicy policy : {SchedPolicy::normal, SchedPolicy::idle}) {
    Rig rig(flat(2));
    Spinner& sleeper = rig.start({}, 1 * us);
    rig.run_until(1 * ms);
    rig.start({.affinity = {0}});
    rig.start({.nice = 19, .policy = policy, .affinity = {1}});
    sleeper.wake_for(never);
    CHECK(sleeper.cpu() == (policy == SchedPolicy::idle ? 1 : 0));
  }
}

TEST_CASE("a thread that is lent the normal policy has its full weight again") {
  Rig rig(flat(1), eevdf());
  rig.start();
  Spinner& helper = rig.start({.policy = SchedPolicy::idle});
  rig.run_until(50 * second);
  rig.scheduler.set_priority(helper, 0, SchedPolicy::normal);
  rig.run_until(100 * second);
  CHECK(rig.share(helper) == about((3.0 / 1027 + 0.5) / 2));
}

}  // namespace
}  // namespace pinsim::sched_test
