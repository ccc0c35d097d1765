#include "models/linux/sched/run_queue.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "models/linux/sched/task_group.hpp"

namespace pinsim::sched {

Weight weight_of(const SchedAttributes& thread) {
  if (thread.policy == SchedPolicy::idle) return 3 * weight_unit;  // WEIGHT_IDLEPRIO
  static constexpr std::array from_minus_20{
      88761, 71755, 56483, 46273, 36291, 29154, 23254, 18705, 14949, 11916, 9548, 7620, 6100, 4904,
      3906,  3121,  2501,  1991,  1586,  1277,  1024,  820,   655,   526,   423,  335,  272,  215,
      172,   137,   110,   87,    70,    56,    45,    36,    29,    23,    18,   15};
  return from_minus_20.at(thread.nice + 20) * weight_unit;
}

RunQueue::RunQueue(TaskGroup& owner, RunQueue* above, SortKey key, Cpu& where)
    : group(owner),
      cpu(where),
      parent(above),
      in_parent{.queue = above, .own = this, .idle = owner.spec.idle},
      key_(key) {}

VirtualTime RunQueue::weighted_sum() const {
  return waiting_sum_ + (current_ != nullptr ? current_->vruntime * current_->weight : 0);
}

VirtualTime RunQueue::mean_vruntime() const { return size_ == 0 ? min_vruntime_ : weighted_sum() / weight_; }

bool RunQueue::is_owed_time(const Entity& entity) const {
  return entity.vruntime * weight_ <= weighted_sum();
}

void RunQueue::set_aside(Crowd& crowd) {
  Entity* next = current_ == nullptr ? waiting_.back() : nullptr;
  if (next != nullptr) remove(*next);
  crowd.waiting.swap(waiting_);
  crowd.weighted_sum = std::exchange(waiting_sum_, 0);
  crowd.weight = weight_ - (current_ != nullptr ? current_->weight : 0);
  crowd.ran_ns = ran_ns_;
  size_ -= static_cast<int>(crowd.waiting.size());
  weight_ -= crowd.weight;
  if (next != nullptr) add(*next);
}

void RunQueue::take_back(Crowd& crowd) {
  waiting_.swap(crowd.waiting);
  waiting_sum_ = crowd.weighted_sum;
  weight_ = crowd.weight;
  size_ = static_cast<int>(waiting_.size());
}

// Among equals, the one that has waited longest is nearest the end.
void RunQueue::insert(Entity& entity) {
  const auto later = [&](const Entity* other) { return other->*key_ > entity.*key_; };
  waiting_.insert(std::ranges::partition_point(waiting_, later), &entity);
  waiting_sum_ += entity.vruntime * entity.weight;
}

void RunQueue::erase(Entity& entity) {
  waiting_.erase(std::find(waiting_.rbegin(), waiting_.rend(), &entity).base() - 1);
  waiting_sum_ -= entity.vruntime * entity.weight;
}

void RunQueue::put_back_current() {
  if (current_ == nullptr) return;
  if (current_->own != nullptr) current_->own->put_back_current();
  insert(*current_);
  current_ = nullptr;
}

void RunQueue::run(Entity& entity) {
  if (&entity == current_) return;
  erase(entity);
  put_back_current();
  start_turn(entity);
}

void RunQueue::reweight(Entity& entity, Weight weight, VirtualTime vruntime, VirtualTime deadline) {
  const bool waits = &entity != current_;
  if (waits) erase(entity);
  weight_ += weight - entity.weight;
  entity.set_weight(weight);
  entity.vruntime = vruntime;
  entity.deadline = deadline;
  if (waits) insert(entity);
}

}  // namespace pinsim::sched
