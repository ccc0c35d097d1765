// A stretch is a run of small steps that a thread hands to the model whole: "2,816 times: read-lock, clear
// 2 MiB, unlock". It is a coroutine, so it reads as straight-line code, and a step costs a function call
// instead of a switch between actors.
#pragma once

#include <coroutine>
#include <utility>

namespace pinsim {

// Starts when it is run by a thread, or awaited by another stretch. What it refers to must outlive it.
class [[nodiscard]] Stretch {
 public:
  struct promise_type {
    std::coroutine_handle<> caller = std::noop_coroutine();

    struct ResumeCaller : std::suspend_always {
      static std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept {
        return self.promise().caller;
      }
    };

    Stretch get_return_object() { return Stretch(std::coroutine_handle<promise_type>::from_promise(*this)); }
    static std::suspend_always initial_suspend() { return {}; }
    static ResumeCaller final_suspend() noexcept { return {}; }
    static void return_void() {}
    static void unhandled_exception() { throw; }
  };

  Stretch() = default;
  Stretch(Stretch&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Stretch& operator=(Stretch&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Stretch() {
    if (handle_) handle_.destroy();
  }

  [[nodiscard]] std::coroutine_handle<> handle() const { return handle_; }

  // An inner stretch is called, not jumped to: without tail calls, jumps would pile up on the stack.
  [[nodiscard]] bool await_ready() const {
    handle_.resume();
    return handle_.done();
  }
  void await_suspend(std::coroutine_handle<> caller) const { handle_.promise().caller = caller; }
  static void await_resume() {}

 private:
  explicit Stretch(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

  std::coroutine_handle<promise_type> handle_;
};

// A step that has begun. Await it at once.
class [[nodiscard]] Wait {
 public:
  Wait() = default;  // it is over already
  explicit Wait(std::coroutine_handle<>& resume_point) : resume_point_(&resume_point) {}

  [[nodiscard]] bool await_ready() const { return resume_point_ == nullptr; }
  void await_suspend(std::coroutine_handle<> stretch) const { *resume_point_ = stretch; }
  static void await_resume() {}

 private:
  std::coroutine_handle<>* resume_point_ = nullptr;
};

}  // namespace pinsim
