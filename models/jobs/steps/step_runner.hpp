// Runs checked steps, for the threads of one instance of a job.
#pragma once

#include <deque>
#include <vector>

#include "models/jobs/steps/steps.hpp"
#include "models/jobs/thread.hpp"

namespace pinsim {

class StepRunner {
 public:
  using Call = std::function<Wait(Task& caller, const std::string& job)>;

  // The job has `units` in all, numbered from 0.
  StepRunner(Process& process, const StepSetting& setting, std::int64_t units, Call call = {});

  // Runs the steps for each unit from `first` up to `end`, and returns where it stopped: at `end`, unless it
  // is interruptible and the thread has seen a signal.
  std::int64_t run(Thread& thread, const Steps& steps, std::int64_t first, std::int64_t end,
                   bool interruptible = false);

  void run_once(Thread& thread, const Steps& steps, std::int64_t unit = 0) {
    run(thread, steps, unit, unit + 1);
  }

 private:
  struct Walk;

  Rwsem* lock_of(const Step& step);
  [[nodiscard]] std::int64_t batch_end(const Walk& walk) const;
  [[nodiscard]] int node_for(const Task& task, std::int64_t unit) const;
  Stretch advance(Task& task, Walk& walk);

  Process& process_;
  const StepSetting& setting_;
  Call call_;
  std::deque<Rwsem> locks_;
  std::vector<int> nodes_;
  std::int64_t units_per_node_;
};

}  // namespace pinsim
