// Moves threads between CPUs (load_balance). In the kernel every CPU looks for work at its own intervals,
// mostly in vain. Here the same intervals hold, but the search starts from a CPU or a domain that has
// something to give, so a balanced or an idle machine costs nothing.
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

  void give_to_idle(Cpu& source, const Domain& group);
  void give_by_load(Cpu& source, const Domain& own_group, const Domain& group);
  void spread(Spreader& spreader);
  bool move_running(const Domain& from, const Domain& to);
  [[nodiscard]] bool uneven(const Domain& busier, const Domain& idler) const;

  Core& core_;
  const Placement& placement_;
  std::deque<Spreader> spreaders_;  // by Domain::id
};

}  // namespace pinsim::sched
