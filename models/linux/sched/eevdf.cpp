// EEVDF, from Linux 6.6: of the entities that are owed time, the one with the earliest virtual deadline runs
// next, for one slice.
#include <algorithm>

#include "models/linux/sched/policy.hpp"

namespace pinsim::sched {
namespace {

class Eevdf final : public Policy {
 public:
  Eevdf(const KernelSpec& kernel, int scale, Grid ticks)
      : slice_ns_(scale * kernel.base_slice_ns),
        max_lag_ns_(std::max(2 * slice_ns_, ticks.period_ns)),
        ticks_(ticks),
        delays_dequeue_(kernel.delayed_dequeue) {}

  [[nodiscard]] RunQueue::SortKey sort_key() const override { return &Entity::deadline; }

  // place_entity(): the entity comes back with the lag that it left with.
  void place(Entity& entity, Arrival arrival) const override {
    const RunQueue& queue = *entity.queue;
    const VirtualTime mean = queue.mean_vruntime();
    VirtualTime lag = 0;
    if (queue.size() > 0 && entity.lag_ns != 0) {
      lag = entity.to_virtual(entity.lag_ns);
      // Delayed dequeue: a sleeper that has had too much works that off while the others run.
      if (delays_dequeue_ && arrival == Arrival::woken && lag < 0)
        lag = std::clamp<VirtualTime>(mean - entity.vruntime, lag, 0);
      lag += lag * entity.weight / queue.weight();  // its own weight is about to pull the mean towards it
    }
    entity.shift(mean - lag - entity.vruntime);
    if (arrival == Arrival::moved) return;
    entity.deadline = entity.vruntime + entity.to_virtual(slice_ns_);
  }

  // update_entity_lag()
  void note_leaving(Entity& entity) const override {
    const RunQueue& queue = *entity.queue;
    const VirtualTime lag_ns =
        queue.size() == 1 ? 0 : (queue.mean_vruntime() - entity.vruntime) / entity.pace;
    entity.lag_ns = static_cast<Nanos>(std::clamp<VirtualTime>(lag_ns, -max_lag_ns_, max_lag_ns_));
  }

  // reweight_entity(): the lag and the rest of the slice stay the same in real time.
  void reweight(Entity& entity, Weight weight) const override {
    const VirtualTime mean = entity.queue->mean_vruntime();
    const auto rescaled = [&](VirtualTime time) { return mean + (time - mean) * entity.weight / weight; };
    entity.queue->reweight(entity, weight, rescaled(entity.vruntime), rescaled(entity.deadline));
  }

  // pick_eevdf()
  [[nodiscard]] Entity& pick(const RunQueue& queue) const override {
    Entity* running = queue.current();
    if (queue.waiting().empty()) return *running;
    if (running != nullptr && !queue.is_owed_time(*running)) running = nullptr;
    if (running != nullptr && running->in_first_slice) return *running;
    const auto earliest = std::find_if(queue.waiting().rbegin(), queue.waiting().rend(),
                                       [&](const Entity* entity) { return queue.is_owed_time(*entity); });
    if (earliest == queue.waiting().rend()) return *queue.current();  // somebody is always owed time
    return running != nullptr && running->deadline < (*earliest)->deadline ? *running : **earliest;
  }

  // update_deadline()
  [[nodiscard]] bool yields_on_update(Entity& running, Nanos now) const override {
    if (running.vruntime >= running.deadline) {
      running.deadline = running.vruntime + running.to_virtual(slice_ns_ - since_renewal(running, now));
      running.in_first_slice = false;
    }
    return !running.in_first_slice && running.queue->size() > 1;
  }

  [[nodiscard]] bool yields_to(const Entity& running, const Entity& arrived) const override {
    return &pick(*running.queue) == &arrived;
  }

  [[nodiscard]] Nanos rest_of_slice_ns(const Entity& running) const override {
    return static_cast<Nanos>((running.deadline - running.vruntime + running.pace - 1) / running.pace);
  }

  [[nodiscard]] bool lingers(const Entity& sleeper) const override {
    return delays_dequeue_ && sleeper.queue->size() > 0 && !sleeper.queue->is_owed_time(sleeper);
  }

 private:
  // A spent slice is renewed now or, if there has been a tick since, as the ticks would have renewed it.
  [[nodiscard]] Nanos since_renewal(const Entity& running, Nanos now) const {
    const auto overrun_ns = static_cast<Nanos>((running.vruntime - running.deadline) / running.pace);
    const Nanos first_renewal = ticks_.at_or_after(now - overrun_ns);
    if (first_renewal >= now) return 0;
    const Nanos since_ns = (now - first_renewal) % round_up(slice_ns_, ticks_.period_ns);
    return since_ns < slice_ns_ ? since_ns : 0;
  }

  Nanos slice_ns_;
  Nanos max_lag_ns_;
  Grid ticks_;
  bool delays_dequeue_;
};

}  // namespace

std::unique_ptr<Policy> make_eevdf(const KernelSpec& kernel, int scale, Grid ticks) {
  return std::make_unique<Eevdf>(kernel, scale, ticks);
}

}  // namespace pinsim::sched
