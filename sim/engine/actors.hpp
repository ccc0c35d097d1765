// SimGrid, behind a small seam. Simulated threads are its actors, and the Linux model is one of its resource
// models: it steps its own events, and tells SimGrid only when the next actor wakes.
#pragma once

#include <functional>
#include <memory>

#include "models/core/event_queue.hpp"
#include "models/jobs/devices.hpp"

namespace pinsim {

class Actors {
 public:
  struct Actor;

  // One at a time. Throws if it is not the first in its process, and it or the first has devices.
  explicit Actors(EventQueue& events, const DeviceSpecs& devices = {});
  ~Actors();
  Actors(const Actors&) = delete;
  Actors& operator=(const Actors&) = delete;

  // It starts blocked. The handle is good until its body returns.
  Actor& create(std::function<void()> body);

  static void block(Actor& self);
  void wake(Actor& actor);  // no further event fires until it has blocked again

  void transfer(const Transfer& transfer) const;  // blocks the calling actor

  // Runs until stop() is called or nothing is left to happen. `take_results` comes while the actors' stacks
  // still stand. What an actor or an event has thrown is thrown from here.
  void run(const std::function<void()>& take_results);
  void stop();

 private:
  class LinuxModel;
  struct Stage;
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace pinsim
