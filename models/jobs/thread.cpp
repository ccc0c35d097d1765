#include "models/jobs/thread.hpp"

namespace pinsim {
namespace {

Stretch one_step(const std::function<Wait()>& begin) { co_await begin(); }

Stretch map_stack(Task& task, Process& process) {
  constexpr double share_of_each_call = 0.25;  // of a thread's creation; the rest is clone()
  const FineNanos whole_ns = process.system.costs.thread_create_ns;
  for (int call = 0; call < 2; ++call) {
    co_await process.mmap_lock.down_write(task);
    co_await task.compute(whole_ns * share_of_each_call);
    co_await process.mmap_lock.up_write(task);
  }
  co_await task.compute(whole_ns * (1 - 2 * share_of_each_call));
}

}  // namespace

Thread& Thread::pthread_create(std::string name, SchedAttributes attributes, Body body) {
  in_kernel([this] { run(map_stack(task, process)); });
  return start(std::move(name), std::move(attributes), std::move(body));
}

void Thread::step(const std::function<Wait()>& begin) { run(one_step(begin)); }

void Thread::compute(FineNanos work) {
  step([this, work] { return task.compute(work); });
}

void Thread::sleep_for(Nanos time) {
  step([this, time] { return task.sleep_for(time); });
}

void Thread::in_kernel(const std::function<void()>& call) {
  system.scheduler.enter_kernel(task);
  call();
  system.scheduler.leave_kernel(task);
  if (task.state() != RunState::running) compute(0);
}

void Thread::join(Thread& other) {
  step([this, &other] {
    return other.ended_ ? Wait() : other.joiners_.sleep(task, Activity::idle, Task::Sleep::stuck);
  });
}

void Thread::join_all(const std::vector<Thread*>& others) {
  for (Thread* other : others) join(*other);
  for (Thread* other : others) other->task.close_account();
}

void Thread::supervise(const std::vector<Thread*>& others) {
  task.close_account();
  join_all(others);
  task.open_account();
}

void Thread::run_on_threads(int count, const std::function<void(Thread&, int)>& body) {
  std::vector<Thread*> others;
  for (int index = 1; index < count; ++index) {
    others.push_back(&start("thread " + std::to_string(index), task.attributes(),
                            [&body, index](Thread& thread) { body(thread, index); }));
  }
  body(*this, 0);
  join_all(others);
}

void Thread::live(const Body& body) {
  body(*this);
  if (task.state() != RunState::running) compute(0);
  exit();
}

Stretch Thread::live(Stretch life) {
  co_await life;
  co_await task.on_cpu();
  exit();
}

void Thread::exit() {
  ended_ = true;
  joiners_.wake_all(task.cpu());
  task.exit();
}

}  // namespace pinsim
