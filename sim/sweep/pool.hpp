// Runs simulations side by side, each in a forked child, because SimGrid has one engine a process.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "sim/sweep/trial.hpp"

namespace pinsim {

struct PoolOptions {
  int workers = 0;                     // 0: enough for the CPUs that this process may use
  std::optional<double> time_limit_s;  // of wall-clock time, for each child
};

// Thrown for SIGINT or SIGTERM while children run, once they are gone. main() then dies of the signal.
struct Interrupted {
  int signal;
};

// Runs in the child, which sees the parent's memory as it was. It usually ends in simulate().
using Work = std::function<Result(std::size_t index)>;

// Calls `take` in the parent as each child ends, in any order. No child outlives the call or the process.
void run_each(std::size_t count, const Work& work, const std::function<void(std::size_t, Trial)>& take,
              const PoolOptions& options = {});

// The trials in order, with a progress bar on a terminal if there are several.
std::vector<Trial> run_all(std::size_t count, const Work& work, const PoolOptions& options = {});

}  // namespace pinsim
