#include "sim/host/measure/load.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>

#include <cerrno>
#include <ctime>
#include <latch>
#include <mutex>
#include <thread>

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
  // It draws as a simulated service does, so a seed gives both the same arrivals.
  Requests(const Load& load, const Random& random)
      : work_(load.request_work),
        random_(random),
        queue_(load.arrivals, Random(random_.below(never), "arrivals"), 0) {}

  // A request and its work. Nothing if none is left, or if every client has a thread already.
  std::optional<std::pair<Request, Nanos>> take() {
    const std::scoped_lock lock(mutex_);
    if (queue_.waiting() == 0 && queue_.next_arrival() == never) return std::nullopt;
    if (queue_.waiting() == 0) queue_.admit_next();
    return std::pair(queue_.take(), round_to_nanos(work_.draw(random_)));
  }

  void answer(const Request& request, Nanos at_ns) {
    const std::scoped_lock lock(mutex_);
    queue_.answer(request, at_ns);
  }

 private:
  const WorkSpec& work_;
  std::mutex mutex_;
  Random random_;
  RequestQueue queue_;  // its times are from the job's start
};

void serve(Requests& requests, Mailbox& mailbox) {
  while (const auto taken = requests.take()) {
    const auto& [request, work_ns] = *taken;
    sleep_until(mailbox.start_ns + request.arrived_at);
    spin(work_ns);
    const Nanos now = monotonic_ns() - mailbox.start_ns;
    const std::size_t place = mailbox.answered++;
    if (place < max_latencies) mailbox.latencies_ns[place] = now - request.arrived_at;
    requests.answer(request, now);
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
  if (load.serves_requests) {
    load.request_work.declare(imitated);
    load.arrivals.declare(imitated);
  } else {
    imitated.duration("work", load.thread_work_ns, "");
  }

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
  // A thread that sleeps for one client's request would miss another's that is sent later and comes sooner.
  const ArrivalSpec& arrivals = load.arrivals;
  if (arrivals.gaps == ArrivalSpec::Gaps::poisson && arrivals.think_time_ns > 0 && load.threads > 1 &&
      load.threads < arrivals.clients) {
    throw BadKey("threads", "with random think times, measure needs one thread, or one for each client");
  }
  return load;
}

void run_load(const Load& load, const Random& random, Mailbox& mailbox) {
  prctl(PR_SET_TIMERSLACK, 1);
  Requests requests(load, random);
  std::latch waiting(load.threads);
  std::atomic<int> working = load.threads;
  const auto work = [&] {
    waiting.count_down();
    while (sem_wait(&mailbox.gate) != 0 && errno == EINTR) {
    }
    if (load.serves_requests) {
      serve(requests, mailbox);
    } else {
      spin(load.thread_work_ns.value_or(never));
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
