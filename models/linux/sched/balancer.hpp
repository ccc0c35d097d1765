// Moves threads between CPUs (load_balance). Each group of a domain looks for work at its own intervals, as
// in the kernel, but only while some thread waits in that domain. So a balanced or an idle machine costs
// nothing.
#pragma once

#include <deque>

#include "models/linux/sched/domains.hpp"
#include "models/linux/sched/placement.hpp"

namespace pinsim::sched {

class Balancer {
 public:
  Balancer(Core& core, Domains& domains, const Placement& placement);

  [[gnu::noinline]] void on_newly_idle(Cpu& cpu);
  void on_crowded_tick(Cpu& cpu);                // it has a waiting thread
  [[gnu::noinline]] void watch(Domain& domain);  // see Domain::wants_watching

 private:
  // Evens out the busy CPUs of a domain's children, which takes the moving of running threads.
  struct Spreader {
    Spreader(Balancer& owner, Domain& watched) : balancer(owner), domain(watched) {}
    void on_timer() { balancer.spread(*this); }

    Balancer& balancer;
    Domain& domain;
    int failures = 0;
    Timer timer = Timer::calling<&Spreader::on_timer>(balancer.core_, this);
  };

  [[nodiscard]] std::int64_t interval_ticks(const Domain& group, bool busy) const;
  bool is_due(Domain& group, std::int64_t tick, bool was_watched, const Cpu& crowded) const;
  void take_turn(Domain& group, std::int64_t tick);

  void spread(Spreader& spreader);
  bool move_running(const Domain& from, const Domain& to);
  [[nodiscard]] bool uneven(const Domain& busier, const Domain& idler) const;

  Core& core_;
  const Placement& placement_;
  std::int64_t longest_interval_ticks_;
  std::deque<Spreader> spreaders_;  // by Domain::id
};

}  // namespace pinsim::sched
