// The only kind of event inside the scheduler. It fires through Core::enter(), as a call from outside does.
#pragma once

#include "models/core/event_queue.hpp"

namespace pinsim::sched {

class Core;

class Timer {
 public:
  // `Timer timer = Timer::calling<&Owner::on_timer>(core, this);`
  template <auto Method, class Owner>
  static Timer calling(Core& core, Owner* owner) {
    return Timer(core, owner, [](void* self) { (static_cast<Owner*>(self)->*Method)(); });
  }

  [[nodiscard]] bool armed() const { return event_.armed(); }
  [[nodiscard]] Nanos due() const { return event_.due(); }
  void arm(Nanos due);
  void cancel();

 private:
  Timer(Core& core, void* owner, void (*fire)(void*)) : core_(core), owner_(owner), fire_(fire) {}
  void on_event();

  Core& core_;
  void* owner_;
  void (*fire_)(void*);
  Event event_ = Event::calling<&Timer::on_event>(this);
};

}  // namespace pinsim::sched
