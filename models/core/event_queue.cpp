#include "models/core/event_queue.hpp"

namespace pinsim {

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

void EventQueue::push(Event& event) {
  heap_.emplace_back();
  sift_up(static_cast<int>(heap_.size()) - 1, {event.due_, &event});
}

// Sinks the hole to a leaf and fills it from there: fewer comparisons than sinking the last entry.
void EventQueue::remove(int slot) {
  const Entry last = heap_.back();
  heap_.pop_back();
  const int size = static_cast<int>(heap_.size());
  if (slot == size) return;
  for (int child = 2 * slot + 1; child < size; child = 2 * slot + 1) {
    if (child + 1 < size) child += static_cast<int>(heap_[child + 1].before(heap_[child]));
    place(slot, heap_[child]);
    slot = child;
  }
  sift_up(slot, last);
}

}  // namespace pinsim
