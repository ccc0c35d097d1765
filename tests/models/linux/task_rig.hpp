// A host on which stretches run with no engine. Its costs are round, so that times can be worked out by hand.
#pragma once

#include <deque>
#include <functional>

#include "models/linux/process.hpp"

namespace pinsim {

inline constexpr Nanos rig_wake_latency = 5 * microsecond;

inline MachineSpec round_machine() {
  MachineSpec machine{.nodes = 2, .cores_per_node = 160, .threads_per_core = 2, .memory_per_node_bytes = GiB};
  machine.bandwidth = {
      .thread = 1e9, .core = std::nullopt, .node = 1e12, .link = 1e12, .softness = 0, .remote_penalty = 0};
  machine.costs.wake_latency_ns = rig_wake_latency;
  machine.costs.wake_spread = 0;
  machine.costs.deep_idle_exit_ns = 0;
  machine.costs.own(&SoftwareCosts::wake_up_ns) = 0;
  machine.costs.own(&SoftwareCosts::lock_handover_ns) = 0;
  machine.costs.own(&SoftwareCosts::fault_ns) = 0;
  machine.costs.clear_spread = 0;
  return machine;
}

struct TaskRig {
  explicit TaskRig(MachineSpec spec = round_machine()) : machine(std::move(spec)) {}

  // By default each task has a core of its own.
  Task& spawn(std::function<Stretch(Task&)> body, int cpu = -1) {
    const SchedAttributes attributes{.cgroup = &system.scheduler.root(),
                                     .affinity = {cpu >= 0 ? cpu : static_cast<int>(tasks.size())}};
    Task& task = tasks.emplace_back(process, "task", attributes);
    task.start(-1);
    task.run(bodies.emplace_back(std::move(body))(task), [this, &task] {
      ++finished;
      task.exit();
    });
    return task;
  }

  void run(Nanos end = 100 * second) { system.events.run_until(end); }

  MachineSpec machine;
  KernelSpec kernel;
  System system{machine, kernel, {}};
  Ledger ledger{"job", {"hugetlb_fault_mutex", "page_allocator_lock"}, nullptr};
  Process process{system, ledger, "job", 0};
  std::deque<std::function<Stretch(Task&)>> bodies;  // a coroutine lambda's captures must outlive it
  std::deque<Task> tasks;
  int finished = 0;
};

}  // namespace pinsim
