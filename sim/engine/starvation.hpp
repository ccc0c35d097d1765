// Ends the jobs that would wait for ever. An endless load can charge a cgroup faster than its quota repays,
// and then the cgroup's own threads never run again.
#pragma once

#include <deque>
#include <map>

#include "sim/engine/job_run.hpp"

namespace pinsim {

// Looks at ever longer intervals. A job is starved if, for a whole interval, no job that has an end used any
// CPU time, and the debt that throttles it did not fall.
class StarvationWatch {
 public:
  StarvationWatch(const Scenario& scenario, System& system, std::deque<JobRun>& jobs);

 private:
  void look();
  [[nodiscard]] const Cgroup* starver_of(const JobRun& job) const;

  System& system_;
  std::deque<JobRun>& jobs_;
  Nanos interval_ns_ = 10 * second;
  NanosSum cpu_time_before_ = -1;
  std::map<const Cgroup*, NanosSum> debts_before_;
  Event timer_ = Event::calling<&StarvationWatch::look>(this);
};

}  // namespace pinsim
