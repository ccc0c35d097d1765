#include "models/linux/task.hpp"

#include <doctest/doctest.h>

#include "models/linux/region.hpp"
#include "tests/models/linux/task_rig.hpp"

namespace pinsim {
namespace {

constexpr int sibling_of_cpu_0 = 320;

auto computing(Nanos work, Nanos& ended_at) {
  return [work, &ended_at](Task& task) -> Stretch {
    co_await task.compute(work);
    ended_at = task.now();
  };
}

TEST_CASE_FIXTURE(TaskRig, "SMT siblings each get (1 + gain) / 2 of a core, while both are busy") {
  Nanos short_end = 0;
  Nanos long_end = 0;
  spawn(computing(millisecond, short_end), 0);
  spawn(computing(3 * millisecond, long_end), sibling_of_cpu_0);
  run();
  CHECK(short_end == 1'600 * microsecond);
  CHECK(long_end == short_end + 2 * millisecond);
}

TEST_CASE_FIXTURE(TaskRig, "a step that loses its CPU carries on where it was") {
  Nanos computed_at = 0;
  Nanos streamed_at = 0;
  spawn(computing(second, computed_at), 0);
  spawn(
      [&](Task& task) -> Stretch {
        co_await task.stream(1'000'000'000, 0);
        streamed_at = task.now();
      },
      0);
  run();
  CHECK(std::min(computed_at, streamed_at) > 1.9 * second);  // they took turns
  CHECK(std::max(computed_at, streamed_at) == 2 * second);
}

TEST_CASE_FIXTURE(TaskRig, "a thread that waits for its turn keeps its lock") {
  Nanos ended_at = 0;
  Nanos written_at = 0;
  spawn(computing(second, ended_at), 0);
  spawn(
      [this](Task& task) -> Stretch {
        co_await process.mmap_lock.down_read(task);
        co_await task.compute(200 * millisecond);
        co_await process.mmap_lock.up_read(task);
      },
      0);
  spawn([&](Task& task) -> Stretch {
    co_await task.sleep_for(100 * millisecond);
    co_await process.mmap_lock.down_write(task);
    written_at = task.now();
  });
  run();
  CHECK(to_seconds(written_at) == doctest::Approx(0.4).epsilon(0.02));
}

TEST_CASE("half of the sleeps of deep_idle_after wake from the deep state") {
  CostSpec costs = round_machine().costs;
  costs.deep_idle_exit_ns = 100 * microsecond;
  costs.deep_idle_after_ns = millisecond;
  WakeLatency latency(costs, 1);
  int deep = 0;
  for (int draw = 0; draw < 10'000; ++draw) deep += latency.draw(millisecond) > rig_wake_latency ? 1 : 0;
  CHECK(deep == doctest::Approx(5'000).epsilon(0.03));
  CHECK(latency.draw(0) == rig_wake_latency);
}

TEST_CASE("a thread that starts on an idle CPU has its low clock for a while") {
  TaskRig rig;
  const Task& task = rig.spawn([](Task& self) -> Stretch { co_await self.compute(1e9); });
  CHECK(task.clock_slowdown() == 1 / rig.machine.costs.idle_clock);
  rig.run(round_to_nanos(rig.machine.costs.clock_ramp_ns));
  CHECK(task.clock_slowdown() == 1);
}

TEST_CASE("threads are deadlocked when the last that could wake them exits") {
  TaskRig rig;
  int deadlocks = 0;
  rig.process.on_deadlock = [&deadlocks] { ++deadlocks; };
  rig.spawn([](Task& self) -> Stretch { co_await self.compute(1e6); });
  rig.spawn([](Task& self) -> Stretch { co_await self.sleep(Activity::asleep, Task::Sleep::stuck); });
  rig.run(millisecond - 1);
  CHECK(deadlocks == 0);
  rig.run();
  CHECK(deadlocks == 1);
}

TEST_CASE("memory that is present is not cleared again") {
  TaskRig rig;
  Region region(rig.process, {.size = 4 * MiB, .pages = PageKind::hugetlb});
  Nanos done_at = 0;
  rig.spawn([&](Task& self) -> Stretch {
    const Range all{0, region.size()};
    co_await region.populate(self, all);
    co_await region.populate(self, all);
    co_await region.touch(self, all, Region::Access::read_then_write);
    done_at = self.now();
  });
  rig.run();
  CHECK(done_at ==
        doctest::Approx(4 * MiB / rig.machine.bandwidth.gain(region.huge_page_clearing())).epsilon(1e-4));
  CHECK(rig.process.mmap_lock.stats().read.holds.count == 0);
}

}  // namespace
}  // namespace pinsim
