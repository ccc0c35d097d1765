// One cgroup's runnable entities on one CPU (cfs_rq). An entity is a thread, or stands for a child cgroup's
// queue on the same CPU.
#pragma once

#include <cstdint>
#include <vector>

#include "models/core/units.hpp"
#include "models/linux/scheduler.hpp"

namespace pinsim::sched {

struct Cpu;
struct TaskGroup;
class RunQueue;

// Weights have ten bits of fraction, as on 64-bit kernels.
using Weight = std::int64_t;
inline constexpr Weight weight_unit = 1024;
inline constexpr Weight nice_0_weight = 1024 * weight_unit;

Weight weight_of(const SchedAttributes& thread);

// Run time over weight, in fixed point. Nothing is rounded as it grows, so it does not depend on how often it
// is brought up to date.
using VirtualTime = __int128;

constexpr std::int64_t pace_of(Weight weight) { return (std::int64_t{1} << 44) / weight; }
constexpr VirtualTime at_nice_0(Nanos time) { return VirtualTime{time} * pace_of(nice_0_weight); }

struct Entity {
  VirtualTime vruntime = 0;
  VirtualTime deadline = 0;
  Weight weight = nice_0_weight;
  std::int64_t pace = pace_of(nice_0_weight);
  RunQueue* queue = nullptr;  // the one it is on, or was on last
  RunQueue* own = nullptr;    // null for a thread
  Nanos turn_ns = 0;          // run since it was picked
  Nanos lag_ns = 0;           // what it was owed when it left the queue
  Nanos held_at_ns = never;   // its queue's ran_ns(), when throttling took it off
  bool queued = false;        // waiting or running
  bool in_first_slice = false;

  [[nodiscard]] VirtualTime to_virtual(Nanos time) const { return VirtualTime{time} * pace; }
  [[nodiscard]] Entity* parent() const;

  void set_weight(Weight new_weight) {
    weight = new_weight;
    pace = pace_of(new_weight);
  }
  void shift(VirtualTime by) {
    vruntime += by;
    deadline += by;
  }
};

// A queue's part of its cgroup's quota.
struct LocalRuntime {
  Nanos balance_ns = 0;
  std::int64_t epoch = 0;  // of the pool, when it last drew
  bool throttled = false;
  Nanos throttled_since = never;
};

class RunQueue {
 public:
  using SortKey = VirtualTime Entity::*;

  RunQueue(TaskGroup& owner, RunQueue* above, SortKey key, Cpu& where);
  RunQueue(const RunQueue&) = delete;
  RunQueue& operator=(const RunQueue&) = delete;
  ~RunQueue() = default;

  TaskGroup& group;
  Cpu& cpu;
  RunQueue* const parent;  // null in the root cgroup
  LocalRuntime local;
  Entity in_parent;

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] Weight weight() const { return weight_; }
  [[nodiscard]] Nanos ran_ns() const { return ran_ns_; }
  [[nodiscard]] Entity* current() const { return current_; }
  [[nodiscard]] const std::vector<Entity*>& waiting() const { return waiting_; }  // the smallest key last
  [[nodiscard]] VirtualTime min_vruntime() const { return min_vruntime_; }        // never goes back
  [[nodiscard]] VirtualTime mean_vruntime() const;                                // weighted
  [[nodiscard]] bool is_owed_time(const Entity& entity) const;                    // it is not above the mean
  [[nodiscard]] bool throttled_here_or_above() const;

  // The weight that its entities would have if every child cgroup's were up to date.
  [[nodiscard]] double load() const {
    return child_queues_ == 0 ? static_cast<double>(weight_) : nested_load();
  }

  void add(Entity& entity) {
    count(entity, 1);
    insert(entity);
  }

  void remove(Entity& entity) {
    count(entity, -1);
    if (&entity == current_) {
      current_ = nullptr;
    } else {
      erase(entity);
    }
  }

  // The same as add() and run(), on an empty queue.
  void add_running(Entity& entity) {
    count(entity, 1);
    start_turn(entity);
  }

  void run(Entity& entity);  // whoever was running, here and below, goes back to waiting

  void advance(Nanos time) {
    current_->vruntime += current_->to_virtual(time);
    current_->turn_ns += time;
    ran_ns_ += time;
    VirtualTime least = current_->vruntime;
    if (!waiting_.empty() && waiting_.back()->vruntime < least) least = waiting_.back()->vruntime;
    if (least > min_vruntime_) min_vruntime_ = least;
  }

  void reweight(Entity& entity, Weight weight, VirtualTime vruntime, VirtualTime deadline);

 private:
  void count(Entity& entity, int change) {
    entity.queued = change > 0;
    size_ += change;
    weight_ += change * entity.weight;
    if (entity.own != nullptr) child_queues_ += change;
  }

  void start_turn(Entity& entity) {
    current_ = &entity;
    entity.turn_ns = 0;
    entity.in_first_slice = true;
  }

  void insert(Entity& entity);
  void erase(Entity& entity);
  void put_back_current();
  [[nodiscard]] VirtualTime weighted_sum() const;
  [[nodiscard]] double nested_load() const;

  Entity* current_ = nullptr;
  int size_ = 0;
  int child_queues_ = 0;
  Weight weight_ = 0;
  Nanos ran_ns_ = 0;
  VirtualTime min_vruntime_ = 0;
  VirtualTime waiting_sum_ = 0;  // of weight times vruntime
  std::vector<Entity*> waiting_;
  SortKey key_;
};

inline Entity* Entity::parent() const { return queue->parent != nullptr ? &queue->in_parent : nullptr; }

}  // namespace pinsim::sched
