// One attempt by a CPU to take waiting threads from the other groups of a domain.
#pragma once

#include "models/linux/sched/domains.hpp"
#include "models/linux/sched/placement.hpp"

namespace pinsim::sched {

// Whether affinity and quotas let the thread move there.
bool may_move(const TaskEntity& task, const Cpu& to);

class Pull {
 public:
  enum class Outcome {
    moved,
    failed,    // there was an imbalance, and no thread suited it
    balanced,  // there was none
    pinned,    // no waiting thread may come here
  };

  // `own` is the group that holds the CPU.
  Pull(Core& core, const Placement& placement, Cpu& to, Domain& own, bool newly_idle)
      : core_(core), placement_(placement), to_(to), own_(own), newly_idle_(newly_idle) {}

  Outcome attempt();

 private:
  struct Source {
    const Domain* group = nullptr;
    Cpu* cpu = nullptr;
  };

  struct Budget {
    double amount = 0;
    bool by_load = false;  // or else in threads
  };

  [[nodiscard]] Cpu* target_for(const TaskEntity& task) const;
  [[nodiscard]] Source busiest_in(const Domain& domain) const;
  [[nodiscard]] Budget budget_against(const Domain& busiest) const;
  [[nodiscard]] double load_to_take_from(const Domain& busiest) const;
  [[nodiscard]] bool is_cache_hot(const TaskEntity& task) const;
  bool take_from(Cpu& source, Budget budget);

  Core& core_;
  const Placement& placement_;
  Cpu& to_;
  Domain& own_;
  bool newly_idle_;
};

}  // namespace pinsim::sched
