#include "models/linux/task.hpp"

#include <doctest/doctest.h>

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

}  // namespace
}  // namespace pinsim
