#include "models/core/event_queue.hpp"

#include <bit>

namespace pinsim {

void EventQueue::fire_until(Nanos end) {
  fires_until_ = end;
  horizon_ = skips_ ? end : -1;
  for (Nanos due = next_due(); due <= fires_until_; due = next_due()) {
    invariant(due >= now_, "time never runs back");
    Event* event = nullptr;
    if (restless_.before(*last_)) {
      restless_.due = never;
      event = restless_.event;
    } else if (last_ != soonest_.data()) {
      event = (last_--)->event;
    } else if (last_->event != &bucket_start_) {
      event = &pop();
    } else {
      open_bucket();
      continue;
    }
    now_ = due;
    ++fired_;
    event->place_ = Event::Place::unarmed;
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
  const Event::Place place = std::exchange(event.place_, Event::Place::unarmed);
  if (place == Event::Place::bucket) {
    buckets_[(event.due_ >> bucket_bits) % bucket_count][event.slot_] = nullptr;
  } else if (place == Event::Place::apart) {
    restless_.due = never;
  } else if (place == Event::Place::soonest) {
    Entry* entry = last_--;
    for (Entry moved = *entry; moved.event != &event;) std::swap(moved, *--entry);
  } else {
    remove(event.slot_);
  }
}

void EventQueue::spill() {
  constexpr std::size_t half = most_soonest / 2;
  for (std::size_t index = 1; index <= half; ++index) {
    push(*std::exchange(soonest_[index], soonest_[index + half]).event);
  }
  last_ = &soonest_[half];
}

// A bucket takes it only if the whole bucket lies ahead of the clock and of the soonest events.
void EventQueue::put_off(Event& event) {
  const Nanos number = event.due_ >> bucket_bits;
  const Nanos starts_at = number << bucket_bits;
  const Nanos latest_sorted = last_ == soonest_.data() ? now_ : soonest_[1].due;
  if (starts_at <= latest_sorted || number - (now_ >> bucket_bits) >= bucket_count) return push(event);
  std::vector<Event*>& bucket = buckets_[number % bucket_count];
  event.place_ = Event::Place::bucket;
  event.slot_ = static_cast<int>(bucket.size());
  bucket.push_back(&event);
  used_buckets_ |= std::uint64_t{1} << number % bucket_count;
  if (starts_at >= first_bucket_at_) return;
  first_bucket_at_ = starts_at;
  find_first_of_rest();
}

// The heap's events of the same span come too, or else all that follow the first of them would have to join
// it.
void EventQueue::open_bucket() {
  const auto index = static_cast<int>((first_bucket_at_ >> bucket_bits) % bucket_count);
  const Nanos ends_at = first_bucket_at_ + (Nanos{1} << bucket_bits);
  used_buckets_ &= ~(std::uint64_t{1} << index);
  const Nanos to_next = std::countr_zero(std::rotr(used_buckets_, index));
  first_bucket_at_ = used_buckets_ == 0 ? never : first_bucket_at_ + (to_next << bucket_bits);
  std::vector<Event*>& bucket = buckets_[index];
  std::erase(bucket, nullptr);
  while (!heap_.empty() && heap_.front().due < ends_at) {
    Event& event = pop();
    bucket.insert(std::ranges::upper_bound(bucket, event.order_, {}, &Event::order_), &event);
  }
  find_first_of_rest();
  for (Event* event : bucket) {
    if (!join_soonest({event->due_, event})) push(*event);
  }
  bucket.clear();
}

void EventQueue::find_first_of_rest() {
  const bool is_heap_first = !heap_.empty() && heap_.front().due < first_bucket_at_;
  soonest_[0] = is_heap_first ? heap_.front() : Entry{first_bucket_at_, &bucket_start_};
}

Event& EventQueue::pop() {
  Event& first = *heap_.front().event;
  remove(0);
  return first;
}

void EventQueue::push(Event& event) {
  event.place_ = Event::Place::heap;
  heap_.emplace_back();
  sift_up(static_cast<int>(heap_.size()) - 1, {event.due_, &event});
  find_first_of_rest();
}

// Sinks the hole to a leaf and fills it from there: fewer comparisons than sinking the last entry.
void EventQueue::remove(int slot) {
  const Entry last = heap_.back();
  heap_.pop_back();
  const int size = static_cast<int>(heap_.size());
  if (slot == size) return find_first_of_rest();
  for (int child = 2 * slot + 1; child < size; child = 2 * slot + 1) {
    if (child + 1 < size) child += static_cast<int>(heap_[child + 1].before(heap_[child]));
    place(slot, heap_[child]);
    slot = child;
  }
  sift_up(slot, last);
  find_first_of_rest();
}

}  // namespace pinsim
