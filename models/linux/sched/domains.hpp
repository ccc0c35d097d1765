// The CPUs, and the tree of scheduling domains above them: cores, last-level caches, nodes, the machine. A
// level that would have one child is left out.
#pragma once

#include <algorithm>
#include <deque>
#include <vector>

#include "models/linux/sched/timer.hpp"
#include "models/machine/topology.hpp"

namespace pinsim::sched {

class Core;
class RunQueue;
struct Cpu;
struct TaskEntity;

enum class Level { cpu, core, llc, node, machine };

struct Domain {
  Domain* parent = nullptr;
  int runnable = 0;             // threads, running ones included and throttled ones not
  int busy = 0;                 // CPUs with a runnable thread
  bool wants_watching = false;  // the balancer is to be told when it next has two busy CPUs
  Level level = Level::cpu;
  int id = 0;  // among the domains that have children
  std::vector<Domain*> children;
  std::vector<Cpu*> cpus;

  [[nodiscard]] int size() const { return static_cast<int>(cpus.size()); }
  [[nodiscard]] int idle() const { return size() - busy; }
  [[nodiscard]] int waiting() const { return runnable - busy; }
};

struct Cpu {
  Cpu(Core& scheduler, int cpu_number)
      : number(cpu_number), tick(Timer::calling<&Cpu::on_tick>(scheduler, this)), core_(scheduler) {}

  TaskEntity* current = nullptr;
  RunQueue* root = nullptr;
  Nanos advanced_at = 0;     // the running thread's times are counted up to here
  Nanos unaccounted_ns = 0;  // counted, but not yet taken from any quota
  Nanos idle_since = 0;
  Nanos mean_idle_ns = millisecond;
  const int number;
  bool must_reschedule = false;
  std::vector<TaskEntity*> tasks;  // the runnable ones
  Domain domain;

  std::vector<TaskEntity*> parked;  // the throttled ones
  int node = 0;
  Domain* llc = nullptr;
  Domain* smt = nullptr;

  Nanos ticked_at = -1;
  Timer tick;

  [[nodiscard]] int runnable() const { return domain.runnable; }
  [[nodiscard]] bool idle() const { return domain.runnable == 0; }

  // update_avg() on rq->avg_idle
  void note_idle(Nanos time) {
    mean_idle_ns = std::min(mean_idle_ns + (time - mean_idle_ns) / 8, millisecond);
  }

 private:
  void on_tick();
  Core& core_;
};

class Domains {
 public:
  Domains(Core& core, const Topology& topology);

  [[nodiscard]] Domain& machine() const { return *machine_; }
  [[nodiscard]] Cpu& cpu(int number) const { return *by_number_[number]; }
  [[nodiscard]] std::deque<Domain>& inner() { return inner_; }

 private:
  Domain* join(Level level, const std::vector<Domain*>& children);

  std::deque<Cpu> cpus_;
  std::vector<Cpu*> by_number_;
  std::deque<Domain> inner_;
  Domain* machine_ = nullptr;
};

}  // namespace pinsim::sched
