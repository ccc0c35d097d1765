// What must hold for any mix of threads, cgroups and calls.
#include <doctest/doctest.h>

#include <array>
#include <tuple>

#include "models/core/random.hpp"
#include "tests/models/linux/sched/scheduler_rig.hpp"

namespace pinsim::sched_test {
namespace {

constexpr int seeds = 100;
constexpr Nanos run_ns = 2 * second;

KernelSpec random_kernel(Random& random) {
  KernelSpec kernel = std::array{cfs(), eevdf(), flat_eevdf()}.at(random.below(3));
  kernel.idle_scan_shrinks = kernel.ticks_in_phase = kernel.local_throttle_clock = random.below(2) == 0;
  kernel.hz = std::array{100, 250, 1000}.at(random.below(3));
  kernel.slices_expire = random.below(4) == 0;
  if (random.below(2) == 0) kernel.tick_phase_ns.reset();
  if (random.below(2) == 0) kernel.base_slice_ns = 1 * ms;  // slices end on ticks
  return kernel;
}

// Threads that work and sleep at random, while random calls are made on them.
struct Chaos {
  Chaos(std::int64_t seed, bool shortcuts)
      : random(seed, "chaos"),
        kernel(random_kernel(random)),
        rig({.nodes = 1 + pick(2), .cores_per_node = 1 + pick(3), .threads_per_core = 1 + pick(2)}, kernel,
            {.seed = seed, .shortcuts = shortcuts}),
        running(rig.topology.cpus.size()) {
    for (int count = pick(5); count > 0; --count) add_cgroup();
    for (int count = 1 + pick(12); count > 0; --count) add_thread(any_cgroup(), any_affinity());
    Cgroup* crowded = any_cgroup();
    for (int count = pick(4) == 0 ? 50 : 0; count > 0; --count) add_thread(crowded, {0});
    while (rig.events.now() < run_ns) {
      rig.run_until(rig.events.now() + 1 + random.below(40 * ms));
      disturb(rig.threads[random.below(std::ssize(rig.threads))]);
    }
    for (Spinner& thread : rig.threads) rig.scheduler.exit(thread);
  }

  int pick(int choices) { return static_cast<int>(random.below(choices)); }
  Cgroup* any_cgroup() { return cgroups[random.below(std::ssize(cgroups))]; }
  IndexSet any_affinity() {
    return pick(3) == 0 ? IndexSet{pick(static_cast<int>(running.size()))} : rig.topology.online;
  }

  void add_cgroup() {
    CgroupSpec spec{
        .period_ns = (10 + pick(100)) * ms, .weight = 1 + pick(500), .throttle_at_once = pick(4) == 0};
    spec.idle = pick(6) == 0;
    if (pick(3) > 0) spec.quota.quota_ns = (2 + pick(100)) * ms;
    if (pick(3) == 0) spec.burst_ns = 2 * ms;
    if (pick(4) == 0) spec.debt_limit_ns = 50 * ms;
    cgroups.push_back(rig.cgroup(spec, any_cgroup()));
  }

  void add_thread(Cgroup* group, IndexSet cpus) {
    Spinner& thread = rig.asleep({.cgroup = group, .nice = pick(40) - 20, .affinity = std::move(cpus)});
    const Nanos scale_ns = pick(2) == 0 ? 2 * ms : 200 * ms;
    thread.when_blocked = [this, &thread, scale_ns] {
      thread.wake_later(random.below(scale_ns), 1 + random.below(scale_ns));
    };
    thread.when_changed = [this, &thread](RunState before) { observe(thread, before); };
    thread.when_blocked();
  }

  void disturb(Spinner& thread) {
    Scheduler& scheduler = rig.scheduler;
    switch (pick(6)) {
      case 0:
        return scheduler.set_priority(thread, pick(40) - 20, static_cast<SchedPolicy>(rig.events.now() % 3));
      case 1: return scheduler.set_affinity(thread, any_affinity());
      case 2: {
        Cgroup* beneficiary = any_cgroup();
        return scheduler.work_for(thread, beneficiary, static_cast<Scheduler::Charging>(pick(3)));
      }
      case 3: return scheduler.charge_now(thread);
      case 4: return kernel.throttle_on_user_return ? void() : scheduler.enter_kernel(thread);
      default: return scheduler.leave_kernel(thread);
    }
  }

  void observe(const Spinner& thread, RunState before) {
    const Nanos now = rig.events.now();
    history.emplace_back(now, thread.cpu(), thread.state());
    auto& [holder, since] = running[thread.cpu()];
    if (before == RunState::running) {
      broken |= holder != &thread;
      busy_ns += now - since;
      holder = nullptr;
    } else if (thread.state() == RunState::running) {
      broken |= holder != nullptr || !thread.attributes().affinity.mask().has(thread.cpu());
      running[thread.cpu()] = {&thread, now};
    }
  }

  Random random;
  KernelSpec kernel;
  Rig rig;
  std::vector<Cgroup*> cgroups{&rig.scheduler.root()};
  std::vector<std::pair<const Spinner*, Nanos>> running;  // by CPU
  std::vector<std::tuple<Nanos, int, RunState>> history;
  Nanos busy_ns = 0;
  bool broken = false;
};

TEST_CASE("a CPU runs one thread at a time, and CPU time is conserved") {
  for (int seed = 1; seed <= seeds; ++seed) {
    CAPTURE(seed);
    Chaos chaos(seed, true);
    CHECK_FALSE(chaos.broken);
    Nanos threads_ns = 0;
    for (const Spinner& thread : chaos.rig.threads) threads_ns += thread.used();
    CHECK(threads_ns == chaos.busy_ns);
    CHECK(std::llround(chaos.rig.figure(chaos.cgroups.front(), "usage_usec")) == threads_ns / us);
  }
}

TEST_CASE("no group outruns its quota by more than a tick for each CPU, and its debt") {
  for (int seed = 1; seed <= seeds; ++seed) {
    CAPTURE(seed);
    Chaos chaos(seed, true);
    for (const Cgroup* group : chaos.cgroups) {
      const CgroupSpec& spec = group->spec();
      if (!spec.quota.quota_ns) continue;
      const auto figure = [&](const char* name) { return chaos.rig.figure(group, name); };
      const Nanos granted_ns =
          (1 + std::llround(figure("nr_periods"))) * *spec.quota.quota_ns + spec.burst_ns;
      const Nanos overshoot_ns = std::ssize(chaos.running) * chaos.kernel.tick_ns();
      CHECK(figure("usage_usec") / 1e6 <=
            to_seconds(granted_ns + overshoot_ns) + figure("debt_final_s") + figure("debt_forgiven_s"));
    }
  }
}

TEST_CASE("debt charged is debt repaid, forgiven or left") {
  for (int seed = 1; seed <= seeds; ++seed) {
    CAPTURE(seed);
    Random random(seed, "debt");
    CgroupSpec spec = limited_to((1 + random.below(20)) * ms);
    if (seed % 2 == 0) spec.debt_limit_ns = random.below(second);
    Rig rig(flat(2), random_kernel(random));
    Cgroup* group = rig.cgroup(spec);
    rig.start({.cgroup = group, .affinity = {0}});
    Spinner& helper = rig.start({.affinity = {1}});
    rig.scheduler.work_for(helper, group, Scheduler::Charging::on_request);
    Nanos owed_ns = 0;
    const auto forgiven = [&] { return std::llround(rig.figure(group, "debt_forgiven_s") * 1e9); };
    for (int chunk = 0; chunk < 20; ++chunk) {
      const Nanos chunk_ns = random.below(80 * ms);
      rig.run_until(rig.events.now() + chunk_ns);
      const Nanos before_ns = group->debt_ns() + forgiven();
      rig.scheduler.charge_now(helper);
      const Nanos added_ns = group->debt_ns() + forgiven() - before_ns;
      CHECK(added_ns >= chunk_ns - *spec.quota.quota_ns);  // the pool pays a quota at most
      CHECK(added_ns <= chunk_ns);
      owed_ns += added_ns;
    }
    rig.run_until(rig.events.now() + random.below(5 * second));
    CHECK(owed_ns == std::llround(rig.figure(group, "debt_repaid_s") * 1e9) + forgiven() + group->debt_ns());
  }
}

TEST_CASE("naps and skipped ticks change nothing but the number of events") {
  std::int64_t saved = 0;
  for (int seed = 1; seed <= seeds; ++seed) {
    CAPTURE(seed);
    const Chaos skipping(seed, true);
    const Chaos ticking(seed, false);
    CHECK((skipping.history == ticking.history));
    saved += ticking.rig.events.fired() - skipping.rig.events.fired();
  }
  CHECK(saved > 100 * seeds);
}

}  // namespace
}  // namespace pinsim::sched_test
