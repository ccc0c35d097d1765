// The models' clock and their pending events. Events due at the same nanosecond fire in the order in which
// they were armed.
#pragma once

#include <cstdint>
#include <vector>

#include "models/core/units.hpp"

namespace pinsim {

// Lives inside its owner, so arming allocates nothing. Cancel it before it is destroyed, unless the queue
// will not run again.
class Event {
 public:
  // `Event timer = Event::calling<&Owner::on_timer>(this);`
  template <auto Method, class Owner>
  static Event calling(Owner* owner) {
    return Event(owner, [](void* self) { (static_cast<Owner*>(self)->*Method)(); });
  }

  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() = default;

  [[nodiscard]] bool armed() const { return slot_ != unarmed; }
  [[nodiscard]] Nanos due() const { return due_; }

 private:
  friend class EventQueue;
  static constexpr int unarmed = -1;
  static constexpr int in_front = -2;

  Event(void* owner, void (*fire)(void*)) : owner_(owner), fire_(fire) {}

  void* owner_;
  void (*fire_)(void*);
  Nanos due_ = 0;
  std::uint64_t order_ = 0;
  int slot_ = unarmed;
};

// A binary heap, with a place in front of it for the earliest event. Most steps are far shorter than the gaps
// between other threads' events, and so never touch the heap.
class EventQueue {
 public:
  [[nodiscard]] Nanos now() const { return now_; }
  [[nodiscard]] std::int64_t fired() const { return fired_; }

  [[nodiscard]] Nanos next_due() const {
    if (front_ != nullptr) return front_->due_;
    return heap_.empty() ? never : heap_.front().due;
  }

  // Arms the event, or moves it if it is armed. `due` is not in the past.
  void arm(Event& event, Nanos due) {
    cancel(event);
    event.due_ = due;
    event.order_ = ++armed_;
    if (due >= next_due()) return push(event);
    if (front_ != nullptr) push(*front_);
    front_ = &event;
    event.slot_ = Event::in_front;
  }

  void arm_after(Event& event, Nanos delay) { arm(event, now_ + delay); }

  void cancel(Event& event) {
    if (event.slot_ == Event::unarmed) return;
    if (event.slot_ == Event::in_front) {
      front_ = nullptr;
    } else {
      remove(event.slot_);
    }
    event.slot_ = Event::unarmed;
  }

  // There must be one.
  void fire_next() {
    Event& event = front_ != nullptr ? *front_ : *heap_.front().event;
    cancel(event);
    now_ = event.due_;
    ++fired_;
    event.fire_(event.owner_);
  }

  // Fires all that is due up to and including `end`, and leaves the clock there.
  void run_until(Nanos end) {
    set_horizon(end);
    while (next_due() <= end) fire_next();
    now_ = end;
  }

  // Stands in for an event that would be the next to fire anyway: moves the clock to `due`, unless something
  // comes first or it lies past the horizon. Only the last action of an event may call it.
  bool skip_to(Nanos due) {
    if (due > horizon_ || due >= next_due()) return false;
    now_ = due;
    ++fired_;
    return true;
  }

  void set_horizon(Nanos horizon) { horizon_ = horizon; }

 private:
  struct Entry {
    Nanos due;
    Event* event;

    [[nodiscard]] bool before(const Entry& other) const {
      if (due == other.due) [[unlikely]] {
        return event->order_ < other.event->order_;
      }
      return due < other.due;
    }
  };

  void push(Event& event);
  void remove(int slot);
  void sift_up(int slot, Entry entry);
  void place(int slot, Entry entry);

  Event* front_ = nullptr;
  std::vector<Entry> heap_;
  Nanos now_ = 0;
  Nanos horizon_ = 0;
  std::uint64_t armed_ = 0;
  std::int64_t fired_ = 0;
};

}  // namespace pinsim
