// Chooses a CPU for a new or a waking thread (select_task_rq_fair).
#pragma once

#include "models/linux/kernel_spec.hpp"
#include "models/linux/sched/domains.hpp"
#include "models/linux/sched/task_entity.hpp"

namespace pinsim::sched {

// What the thread weighs on its CPU, among the threads of the root cgroup.
double load_of(const TaskEntity& task);

class Placement {
 public:
  Placement(const Domains& domains, const Topology& topology, NumaImbalance numa_imbalance);

  [[nodiscard]] Cpu& at_fork(const TaskEntity& task, const Cpu& parent) const;
  [[nodiscard]] Cpu& at_wake_up(const TaskEntity& task, Cpu* waker) const;

  // The idlest CPU of the domain that the thread may use, if any; of equals, the nearest to `near`.
  [[nodiscard]] Cpu* idlest_in(const Domain& domain, const TaskEntity& task, const Cpu& near) const;

  // Whether the balancer leaves one node this much busier than another.
  [[nodiscard]] bool tolerates(const Domain& busier, const Domain& idler) const;

 private:
  [[nodiscard]] bool keeps_new_threads(const Domain& node) const;
  [[nodiscard]] int per_llc_allowance(const Domain& node) const;

  const Domains& domains_;
  const Topology& topology_;
  NumaImbalance numa_imbalance_;
};

}  // namespace pinsim::sched
