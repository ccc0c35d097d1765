// What a job's code runs on. Its calls block in simulated time, so the code is straight-line; what happens
// between two calls takes no time. The engine runs that code as a SimGrid actor.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "models/jobs/devices.hpp"
#include "models/linux/process.hpp"
#include "models/linux/wait_queue.hpp"

namespace pinsim {

class Thread {
 public:
  using Body = std::function<void(Thread&)>;

  Thread(Process& own_process, std::string name, SchedAttributes attributes)
      : process(own_process),
        system(own_process.system),
        task(own_process, std::move(name), std::move(attributes)) {}
  virtual ~Thread() = default;

  Process& process;
  System& system;
  Task task;

  // Returns when the stretch has ended.
  virtual void run(Stretch stretch) = 0;

  // Another thread of this process, at no cost. It runs no sooner than this one's next blocking call, and the
  // object lasts to the end of the run.
  virtual Thread& start(std::string name, SchedAttributes attributes, Body body) = 0;

  // The same for a thread whose whole life is one stretch. It needs no actor and no stack, which counts where
  // there are thousands.
  virtual Thread& start_stretch(std::string name, SchedAttributes attributes,
                                const std::function<Stretch(Task&)>& life) = 0;

  // Sleeps until the device has delivered.
  virtual void transfer(const Transfer& transfer) = 0;

  // As glibc does it: maps and protects a stack, each under mmap_lock for writing, and clones.
  Thread& pthread_create(std::string name, SchedAttributes attributes, Body body);

  // A stretch of the one step that `begin` starts: `thread.step([&] { return lock.down_read(thread.task);
  // })`.
  void step(const std::function<Wait()>& begin);
  void compute(FineNanos work);
  void sleep_for(Nanos time);

  // A system call. On kernels that throttle only on the return to user space, the thread may stop at its end.
  void in_kernel(const std::function<void()>& call);

  // The instance has done its work. What follows is in its end_s, but not in its time_s or its breakdown.
  void begin_teardown() {
    process.done_at = task.now();
    task.close_account();
  }

  void join(Thread& other);

  // Joins them all. Until then those that have ended count as idle in the job's breakdown; afterwards, not at
  // all.
  void join_all(const std::vector<Thread*>& others);

  // The same for a thread that only waits for those that it made: its own idleness is left out.
  void supervise(const std::vector<Thread*>& others);

  // Runs the body on this thread, as number 0, and on as many like it as make up the count; joins them.
  void run_on_threads(int count, const std::function<void(Thread&, int index)>& body);

  [[nodiscard]] bool ended() const { return ended_; }

 protected:
  void live(const Body& body);  // these two run it, and exit
  Stretch live(Stretch life);

 private:
  void exit();

  bool ended_ = false;
  WaitQueue joiners_;
};

}  // namespace pinsim
