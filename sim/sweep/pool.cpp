#include "sim/sweep/pool.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <iostream>
#include <system_error>

#include "sim/io/progress.hpp"

namespace pinsim {
namespace {

std::size_t usable_cpus() {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : sysconf(_SC_NPROCESSORS_ONLN);
}

sigset_t signal_set(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

Trial failed(std::string status, std::string reason) {
  Trial trial;
  trial.status = std::move(status);
  trial.reason = std::move(reason);
  return trial;
}

class Pool {
 public:
  Pool(const Work& work, const PoolOptions& options) : work_(work), options_(options) {
    const sigset_t stops = signal_set({SIGINT, SIGTERM});
    signals_ = signalfd(-1, &stops, 0);
    if (signals_ < 0) throw std::system_error(errno, std::generic_category(), "signalfd");
    sigprocmask(SIG_BLOCK, &stops, &old_mask_);
    std::signal(SIGCHLD, SIG_DFL);  // if it came ignored, no child's status could be had
  }
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  ~Pool() {
    for (const Child& child : children_) kill(child.pid, SIGKILL);
    for (const Child& child : children_) reap(child);
    close(signals_);
    sigprocmask(SIG_SETMASK, &old_mask_, nullptr);
  }

  [[nodiscard]] std::size_t running() const { return children_.size(); }

  // Fails, with errno set, when the system has no process or descriptor to spare.
  bool start(std::size_t index) {
    std::cout.flush();  // or a child that calls exit() would print it again
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) return false;
    const pid_t pid = fork();
    if (pid == 0) be_child(index, ends[1]);
    close(ends[1]);
    if (pid < 0) close(ends[0]);
    if (pid > 0) children_.push_back({index, pid, ends[0]});
    return pid > 0;
  }

  std::pair<std::size_t, Trial> wait_for_one() {
    std::vector<pollfd> watched;
    watched.reserve(children_.size() + 1);
    for (const Child& child : children_) watched.push_back({.fd = child.pipe, .events = POLLIN});
    watched.push_back({.fd = signals_, .events = POLLIN});
    for (;;) {
      if (poll(watched.data(), watched.size(), -1) < 0) continue;
      signalfd_siginfo stop{};
      if (watched.back().revents != 0 && read(signals_, &stop, sizeof stop) > 0) {
        throw Interrupted{static_cast<int>(stop.ssi_signo)};
      }
      for (std::size_t at = 0; at < children_.size(); ++at) {
        if (watched[at].revents == 0 || read_some(children_[at])) continue;
        const Child child = std::move(children_[at]);
        children_.erase(children_.begin() + static_cast<std::ptrdiff_t>(at));
        return {child.index, outcome(child, reap(child))};
      }
    }
  }

 private:
  struct Child {
    std::size_t index;
    pid_t pid;
    int pipe;
    std::string output;
  };

  [[noreturn]] void be_child(std::size_t index, int pipe) const {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent_) _exit(1);
    // Ctrl-C reaches the whole process group. Only the parent answers, or it would look like a crash.
    const sigset_t interrupt = signal_set({SIGINT});
    sigprocmask(SIG_SETMASK, &interrupt, nullptr);
    if (options_.time_limit_s) {
      const auto limit_us = std::max(1L, static_cast<long>(*options_.time_limit_s * 1e6));
      const itimerval timer{.it_value = {limit_us / 1'000'000, limit_us % 1'000'000}};
      std::signal(SIGALRM, SIG_DFL);
      setitimer(ITIMER_REAL, &timer, nullptr);
    }
    std::string line;
    try {
      line = encode({work_(index)});
    } catch (const std::bad_alloc&) {
      line = encode(failed("crashed", "there is not enough memory for it"));
    } catch (const std::exception& error) {
      line = encode(failed("crashed", error.what()));
    }
    std::FILE* out = fdopen(pipe, "w");
    _exit(out != nullptr && std::fputs(line.c_str(), out) >= 0 && std::fflush(out) == 0 ? 0 : 1);
  }

  static bool read_some(Child& child) {
    std::array<char, 1 << 13> block{};
    const ssize_t got = read(child.pipe, block.data(), block.size());
    if (got > 0) child.output.append(block.data(), got);
    return got > 0;
  }

  static int reap(const Child& child) {
    int status = 0;
    close(child.pipe);
    waitpid(child.pid, &status, 0);
    return status;
  }

  [[nodiscard]] Trial outcome(const Child& child, int status) const {
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM && options_.time_limit_s) {
      return failed("timeout", "it ran past the time limit of " + readable_time(*options_.time_limit_s));
    }
    if (WIFSIGNALED(status)) {
      return failed("crashed",
                    fmt::format("it died of signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status))));
    }
    if (status != 0 || child.output.empty()) {
      return failed("crashed", fmt::format("it exited with status {} and no result", WEXITSTATUS(status)));
    }
    return decode_trial(child.output);
  }

  const Work& work_;
  const PoolOptions& options_;
  const pid_t parent_ = getpid();
  sigset_t old_mask_{};
  int signals_ = -1;
  std::vector<Child> children_;
};

// Two spare children keep the CPUs busy while the parent takes a result and forks. They would eat into a time
// limit, which is on the wall clock.
std::size_t children_at_a_time(const PoolOptions& options) {
  if (options.workers > 0) return options.workers;
  const std::size_t cpus = usable_cpus();
  return cpus == 1 || options.time_limit_s ? cpus : cpus + 2;
}

}  // namespace

void run_each(std::size_t count, const Work& work, const std::function<void(std::size_t, Trial)>& take,
              const PoolOptions& options) {
  const std::size_t workers = children_at_a_time(options);
  Pool pool(work, options);
  for (std::size_t next = 0; next < count || pool.running() > 0;) {
    while (next < count && pool.running() < workers && pool.start(next)) ++next;
    if (pool.running() == 0)
      throw std::system_error(errno, std::generic_category(), "cannot start a process");
    auto [index, trial] = pool.wait_for_one();
    take(index, std::move(trial));
  }
}

std::vector<Trial> run_all(std::size_t count, const Work& work, const PoolOptions& options) {
  std::vector<Trial> trials(count);
  Progress progress("running", count);
  const auto keep = [&](std::size_t index, Trial trial) {
    trials[index] = std::move(trial);
    progress.advance();
  };
  run_each(count, work, keep, options);
  return trials;
}

}  // namespace pinsim
