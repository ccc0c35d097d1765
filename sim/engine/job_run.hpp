// One job of a scenario as it runs: its instances, their threads, and how it ended.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "models/jobs/thread.hpp"
#include "sim/engine/actors.hpp"
#include "sim/engine/scenario.hpp"

namespace pinsim {

class JobRun {
 public:
  // `placements` has an entry for each instance.
  JobRun(const JobSpec& spec, System& system, std::vector<SchedAttributes> placements);

  // Makes the main threads. `on_end` comes once, when the last instance has ended or one is deadlocked.
  void prepare(Actors& actors, std::function<void()> on_end);

  void begin();  // after the job's own delay
  void skip(const std::string& reason);
  void give_up(Outcome outcome);  // its threads will never finish

  // The run is over. A job that has not ended gets this outcome, unless it is an endless one that has
  // started.
  void cut_off(const Outcome& unfinished);

  [[nodiscard]] const JobSpec& spec() const { return spec_; }
  [[nodiscard]] bool ended() const { return ended_at_.has_value(); }
  [[nodiscard]] const Outcome& outcome() const { return outcome_; }

  [[nodiscard]] NanosSum cpu_time() const;
  [[nodiscard]] std::vector<const Task*> tasks() const;

  void report(const Figures& figures) const;

 private:
  class JobThread;
  struct Instance {
    Instance(System& system, Ledger& ledger, const std::string& job, int number)
        : process(system, ledger, job, number) {}

    Process process;
    std::vector<std::unique_ptr<Thread>> threads;
  };

  JobThread& add_thread(Instance& instance, const std::string& name, SchedAttributes attributes);
  void start_instances();
  void start_next_instance();
  void end_instance(Instance& instance, Outcome outcome);
  void end();

  const JobSpec& spec_;
  System& system_;
  std::vector<SchedAttributes> placements_;
  Ledger ledger_;
  Actors* actors_ = nullptr;
  std::function<void()> on_end_;
  std::deque<Instance> instances_;
  int started_instances_ = 0;
  int unfinished_instances_ = 0;
  Nanos queued_ns_ = 0;
  std::optional<Nanos> started_at_;
  std::optional<Nanos> ended_at_;
  Outcome outcome_;
  Event start_ = Event::calling<&JobRun::start_instances>(this);
};

}  // namespace pinsim
