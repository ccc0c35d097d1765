// How the entities of one run queue take turns.
#pragma once

#include <memory>

#include "models/linux/kernel_spec.hpp"
#include "models/linux/sched/grid.hpp"
#include "models/linux/sched/run_queue.hpp"

namespace pinsim::sched {

enum class Arrival : std::uint8_t {
  woken,  // or new: threads are made beforehand, and sleep until they are needed
  moved,  // runnable, from another CPU
};

class Policy {
 public:
  virtual ~Policy() = default;

  [[nodiscard]] virtual RunQueue::SortKey sort_key() const = 0;

  virtual void place(Entity& entity, Arrival arrival) const = 0;   // before it joins its queue
  virtual void note_leaving(Entity& /*entity*/) const {}           // before it leaves
  virtual void reweight(Entity& entity, Weight weight) const = 0;  // on its queue

  [[nodiscard]] virtual Entity& pick(const RunQueue& queue) const = 0;  // perhaps the running one

  // Whether the running entity should make way: whenever its time is counted, at a tick, and for a sibling
  // that has just arrived.
  [[nodiscard]] virtual bool yields_on_update(Entity& /*running*/, Nanos /*now*/) const { return false; }
  [[nodiscard]] virtual bool yields_at_tick(const Entity& /*running*/) const { return false; }
  [[nodiscard]] virtual bool yields_to(const Entity& running, const Entity& arrived) const = 0;

  [[nodiscard]] virtual Nanos rest_of_slice_ns(const Entity& /*running*/) const { return never; }

  // Whether a sleeper has yet to leave its queue, and so must wake there.
  [[nodiscard]] virtual bool lingers(const Entity& /*sleeper*/) const { return false; }
};

// `scale` is the factor by which the kernel lengthens its tunables on this machine.
std::unique_ptr<Policy> make_cfs(const KernelSpec& kernel, int scale);
std::unique_ptr<Policy> make_eevdf(const KernelSpec& kernel, int scale, Grid ticks);

}  // namespace pinsim::sched
