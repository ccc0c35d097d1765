// Threads that wait for something to happen, asleep or spinning. The caller tests its own condition, in a
// loop if another thread may get there first.
#pragma once

#include <deque>
#include <vector>

#include "models/linux/task.hpp"

namespace pinsim {

class WaitQueue {
 public:
  Wait sleep(Task& task, Activity activity, Task::Sleep kind = Task::Sleep::may_end) {
    sleepers_.push_back(&task);
    return task.sleep(activity, kind);
  }

  // Uses its CPU until wake_all().
  Wait spin(Task& task, Activity activity) {
    spinners_.push_back(&task);
    return task.spin(activity);
  }

  // The longest sleeper, if there is one. `waker_cpu` is -1 for a timer or a device.
  bool wake_one(int waker_cpu) {
    if (sleepers_.empty()) return false;
    sleepers_.front()->wake(waker_cpu);
    sleepers_.pop_front();
    return true;
  }

  void wake_all(int waker_cpu) {
    while (!sleepers_.empty()) wake_one(waker_cpu);
    for (Task* task : std::exchange(spinners_, {})) task->stop_spinning();
  }

 private:
  std::deque<Task*> sleepers_;
  std::vector<Task*> spinners_;
};

}  // namespace pinsim
