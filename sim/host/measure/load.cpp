#include "sim/host/measure/load.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>

#include <cerrno>
#include <ctime>
#include <latch>
#include <mutex>
#include <queue>
#include <thread>

#include "models/core/random.hpp"

namespace pinsim::host {
namespace {

// Two readings of the clock that are further apart than this had another thread between them.
constexpr Nanos longest_own_gap_ns = 100 * microsecond;

Nanos read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * second + time.tv_nsec;
}

// Asking the kernel for the thread's CPU time would make it account at once, and so throttle earlier than it
// does a program that only computes. The monotonic clock needs no system call.
void spin(Nanos work_ns) {
  for (Nanos last = monotonic_ns(); work_ns > 0;) {
    const Nanos gap = monotonic_ns() - last;
    last += gap;
    if (gap < longest_own_gap_ns) work_ns -= gap;
  }
}

void sleep_until(Nanos time) {
  const timespec wake{time / second, time % second};
  while (monotonic_ns() < time) clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake, nullptr);
}

// The FIFO of requests, future ones included: a free thread takes the next and sleeps until it arrives. So
// arrivals need no thread, and keep their times however the job is throttled.
class Requests {
 public:
  struct Request {
    Nanos arrival_ns;  // from the job's start
    Nanos work_ns;
  };

  Requests(const Load& load, std::int64_t seed) : load_(load), random_(seed, "real requests") {
    for (int client = 0; client < load.clients.value_or(0); ++client) sends_ns_.push(0);
  }

  std::optional<Request> take() {
    const std::scoped_lock lock(mutex_);
    if (load_.count && taken_ / load_.clients.value_or(load_.batch) == *load_.count) return std::nullopt;
    if (load_.clients) {
      if (sends_ns_.empty()) return std::nullopt;  // more threads than clients
      arrival_ns_ = sends_ns_.top();
      sends_ns_.pop();
    } else if (taken_ > 0 && taken_ % load_.batch == 0) {
      arrival_ns_ += draw(*load_.interval_ns, load_.has_random_arrivals);
    }
    ++taken_;
    return Request{arrival_ns_, draw(*load_.work_ns, load_.has_random_work)};
  }

  void answer(Nanos at_ns) {
    if (!load_.clients) return;
    const std::scoped_lock lock(mutex_);
    sends_ns_.push(at_ns + draw(load_.think_ns, load_.has_random_arrivals));
  }

 private:
  Nanos draw(Nanos mean_ns, bool is_random) {
    return is_random ? round_to_nanos(random_.exponential(static_cast<double>(mean_ns))) : mean_ns;
  }

  const Load& load_;
  std::mutex mutex_;
  Random random_;
  std::int64_t taken_ = 0;
  Nanos arrival_ns_ = 0;
  std::priority_queue<Nanos, std::vector<Nanos>, std::greater<>> sends_ns_;
};

void serve(Requests& requests, Mailbox& mailbox) {
  while (const std::optional<Requests::Request> request = requests.take()) {
    sleep_until(mailbox.start_ns + request->arrival_ns);
    spin(request->work_ns);
    const Nanos now = monotonic_ns() - mailbox.start_ns;
    const std::size_t place = mailbox.answered++;
    if (place < max_latencies) mailbox.latencies_ns[place] = now - request->arrival_ns;
    requests.answer(now);
  }
}

// Whether a key, with all that is under it, is as a new job has it.
bool is_default(const Key& key, const Key& fresh) {
  return key.get ? key.get() == fresh.get() : std::ranges::equal(key.entries(), fresh.entries(), is_default);
}

}  // namespace

Nanos monotonic_ns() { return read_clock(CLOCK_MONOTONIC); }

Load load_of(const JobSpec& job) {
  if (job.type->name != "cpu" && job.type->name != "requests") {
    throw BadKey("type", fmt::format("measure runs only cpu and requests jobs, not {}", job.type->name));
  }
  Load load{.serves_requests = job.type->name == "requests"};
  Keys imitated;
  imitated.count("threads", load.threads, "");
  imitated.duration("work", load.work_ns, "");
  imitated.duration("interval", load.interval_ns, "");
  imitated.count("batch", load.batch, "");
  imitated.count("count", load.count, "");
  imitated.count("clients", load.clients, "");
  imitated.duration("think_time", load.think_ns, "");

  const std::unique_ptr<Job> untouched = job.type->make();
  Keys given;
  Keys defaults;
  job.job->declare(given);
  untouched->declare(defaults);
  for (std::size_t index = 0; index < given.all.size(); ++index) {
    const Key& key = given.all[index];
    if (const auto own = std::ranges::find(imitated.all, key.name, &Key::name); own != imitated.all.end()) {
      own->set(key.get());
    } else if (!is_default(key, defaults.all[index])) {
      throw BadKey(key.name, "measure cannot do this with real threads");
    }
  }
  return load;
}

void run_load(const Load& load, std::int64_t seed, Mailbox& mailbox) {
  prctl(PR_SET_TIMERSLACK, 1);
  Requests requests(load, seed);
  std::latch waiting(load.threads);
  std::atomic<int> working = load.threads;
  const auto work = [&] {
    waiting.count_down();
    while (sem_wait(&mailbox.gate) != 0 && errno == EINTR) {
    }
    if (load.serves_requests) {
      serve(requests, mailbox);
    } else {
      spin(load.work_ns.value_or(never));
    }
    if (--working == 0) mailbox.end_ns = monotonic_ns();
  };
  std::vector<std::thread> threads;
  threads.reserve(load.threads);
  for (int index = 0; index < load.threads; ++index) threads.emplace_back(work);
  waiting.wait();
  mailbox.setup_cpu_ns = read_clock(CLOCK_PROCESS_CPUTIME_ID);
  mailbox.is_ready = true;
  for (std::thread& thread : threads) thread.join();
}

}  // namespace pinsim::host
