#include "models/core/event_queue.hpp"

namespace pinsim {

void EventQueue::fire_until(Nanos end) {
  fires_until_ = end;
  horizon_ = skips_ ? end : -1;
  for (Nanos due = next_due(); due <= fires_until_; due = next_due()) {
    invariant(due >= now_, "time never runs back");
    now_ = due;
    ++fired_;
    Event* event = nullptr;
    if (restless_.before(*last_)) {
      restless_.due = never;
      event = restless_.event;
    } else {
      event = last_ == soonest_.data() ? &pop() : (last_--)->event;
    }
    event->slot_ = Event::unarmed;
    event->fire_(event->owner_);
  }
}

void EventQueue::place(int slot, Entry entry) {
  heap_[slot] = entry;
  entry.event->slot_ = slot;
}

void EventQueue::sift_up(int slot, Entry entry) {
  while (slot > 0) {
    const int parent = (slot - 1) / 2;
    if (!entry.before(heap_[parent])) break;
    place(slot, heap_[parent]);
    slot = parent;
  }
  place(slot, entry);
}

void EventQueue::withdraw(Event& event) {
  if (event.slot_ == Event::apart) {
    restless_.due = never;
  } else if (event.slot_ == Event::among_soonest) {
    Entry* entry = last_--;
    for (Entry moved = *entry; moved.event != &event;) std::swap(moved, *--entry);
  } else {
    remove(event.slot_);
  }
  event.slot_ = Event::unarmed;
}

void EventQueue::spill() {
  constexpr std::size_t half = most_soonest / 2;
  for (std::size_t index = 1; index <= half; ++index) {
    push(*std::exchange(soonest_[index], soonest_[index + half]).event);
  }
  last_ = &soonest_[half];
}

Event& EventQueue::pop() {
  Event& first = *heap_.front().event;
  remove(0);
  return first;
}

void EventQueue::push(Event& event) {
  heap_.emplace_back();
  sift_up(static_cast<int>(heap_.size()) - 1, {event.due_, &event});
  soonest_[0] = heap_.front();
}

// Sinks the hole to a leaf and fills it from there: fewer comparisons than sinking the last entry.
void EventQueue::remove(int slot) {
  const Entry last = heap_.back();
  heap_.pop_back();
  const int size = static_cast<int>(heap_.size());
  if (size == 0) soonest_[0].due = never;
  if (slot == size) return;
  for (int child = 2 * slot + 1; child < size; child = 2 * slot + 1) {
    if (child + 1 < size) child += static_cast<int>(heap_[child + 1].before(heap_[child]));
    place(slot, heap_[child]);
    slot = child;
  }
  sift_up(slot, last);
  soonest_[0] = heap_.front();
}

}  // namespace pinsim
