// CFS, up to Linux 6.5: the entity with the least virtual run time runs next, for its share of a round.
#include <algorithm>

#include "models/linux/sched/domains.hpp"
#include "models/linux/sched/policy.hpp"

namespace pinsim::sched {
namespace {

constexpr Nanos idle_granularity_ns = 750 * microsecond;  // sched_idle_min_granularity

class Cfs final : public Policy {
 public:
  Cfs(const KernelSpec& kernel, int scale)
      : latency_ns_(scale * kernel.latency_ns),
        min_granularity_ns_(scale * kernel.base_slice_ns),
        wakeup_granularity_ns_(scale * kernel.wakeup_granularity_ns) {}

  [[nodiscard]] RunQueue::SortKey sort_key() const override { return &Entity::vruntime; }

  // place_entity(): a sleeper is credited with half a round at most.
  void place(Entity& entity, Arrival arrival) const override {
    if (arrival == Arrival::moved) return;
    const VirtualTime credit = at_nice_0((entity.idle ? min_granularity_ns_ : latency_ns_) / 2);
    entity.vruntime = std::max(entity.vruntime, entity.queue->min_vruntime() - credit);
  }

  void reweight(Entity& entity, Weight weight) const override {
    entity.queue->reweight(entity, weight, entity.vruntime, entity.deadline);
  }

  [[nodiscard]] Entity& pick(const RunQueue& queue) const override {
    Entity* running = queue.current();
    if (queue.waiting().empty()) return *running;
    Entity& first = *queue.waiting().back();
    return running != nullptr && running->vruntime < first.vruntime ? *running : first;
  }

  // check_preempt_tick()
  [[nodiscard]] bool yields_at_tick(const Entity& running) const override {
    if (running.queue->waiting().empty()) return false;
    const Nanos slice_ns = slice(running);
    if (running.turn_ns > slice_ns) return true;
    return running.turn_ns >= min_granularity_ns_ &&
           running.vruntime - running.queue->waiting().back()->vruntime > at_nice_0(slice_ns);
  }

  // wakeup_preempt_entity()
  [[nodiscard]] bool yields_to(const Entity& running, const Entity& arrived) const override {
    return running.vruntime - arrived.vruntime > arrived.to_virtual(wakeup_granularity_ns_);
  }

 private:
  // sched_slice()
  [[nodiscard, gnu::noinline]] Nanos slice(const Entity& entity) const {
    const Cpu& cpu = entity.queue->cpu;
    auto share_ns = static_cast<double>(std::max(latency_ns_, cpu.runnable() * min_granularity_ns_));
    for (const Entity* level = &entity; level != nullptr; level = level->parent()) {
      share_ns *= static_cast<double>(level->weight) / static_cast<double>(level->queue->weight());
    }
    return std::max(round_to_nanos(share_ns),
                    entity.idle && !cpu.is_open() ? idle_granularity_ns : min_granularity_ns_);
  }

  Nanos latency_ns_;
  Nanos min_granularity_ns_;
  Nanos wakeup_granularity_ns_;
};

}  // namespace

std::unique_ptr<Policy> make_cfs(const KernelSpec& kernel, int scale) {
  return std::make_unique<Cfs>(kernel, scale);
}

}  // namespace pinsim::sched
