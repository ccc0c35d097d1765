// A service: a pool of threads answers requests in their order of arrival.
#include <fmt/format.h>

#include <deque>

#include "models/core/histogram.hpp"
#include "models/jobs/job.hpp"
#include "models/jobs/loads/remote_charge.hpp"
#include "models/jobs/loads/request_queue.hpp"
#include "models/jobs/thread.hpp"

namespace pinsim {
namespace {

// Pooled over instances.
struct Latencies {
  std::optional<Nanos> started_at;
  std::int64_t arrived = 0;
  Histogram answered;

  // Sums over answered requests.
  FineNanos total_ns = 0;
  FineNanos backlog_ns = 0;  // until a thread took it
  FineNanos running_ns = 0;
  FineNanos throttled_ns = 0;  // once a thread had taken it

  // Sums over all requests. A wait for a thread is put down to throttling as far as the awake threads are
  // throttled meanwhile.
  FineNanos all_backlog_ns = 0;
  FineNanos all_backlog_throttled_ns = 0;

  [[nodiscard]] FineNanos backlog_throttled_ns() const {
    return all_backlog_ns > 0 ? backlog_ns * all_backlog_throttled_ns / all_backlog_ns : 0;
  }
  void report(const Figures& figures, const Histogram& with_unanswered, Nanos now) const;
};

void Latencies::report(const Figures& figures, const Histogram& with_unanswered, Nanos now) const {
  const auto count = static_cast<double>(answered.count());
  const auto mean = [count](FineNanos sum_ns) { return count > 0 ? sum_ns / count / second : FigureValue(); };
  const auto per_mille = [&](int part) {
    return arrived > 0 ? to_seconds(with_unanswered.per_mille(part)) : FigureValue();
  };
  const FineNanos all_throttled_ns = throttled_ns + backlog_throttled_ns();
  const Nanos time_ns = now - started_at.value_or(now);

  figures.add("latency_mean_s", mean(total_ns),
              "From a request's arrival to its answer, over those that were answered.", Rank::headline);
  figures.add("latency_p50_s", per_mille(500),
              "The median. In the percentiles, an unanswered request counts as at least its wait so far.");
  figures.add("latency_p99_s", per_mille(990), "The 99th percentile.", Rank::headline);
  figures.add("latency_p999_s", per_mille(999), "The 99.9th percentile.");
  figures.add("latency_max_s", per_mille(1000), "The longest latency.");
  figures.add("latency_running_s", mean(running_ns), "The part of the mean latency spent on a CPU.");
  figures.add("latency_queued_s", mean(std::max(0.0, total_ns - running_ns - all_throttled_ns)),
              "The part spent waiting for a thread or for a CPU.");
  figures.add("latency_throttled_s", mean(all_throttled_ns),
              "The part spent throttled, or waiting for a thread that is.");
  figures.add("requests", answered.count(), "Requests answered.");
  figures.add("requests_per_s", time_ns > 0 ? count / to_seconds(time_ns) : 0,
              "Requests answered each second.", Rank::headline);
  figures.add("unfinished", arrived - answered.count(),
              "Requests that had arrived and had no answer at the end.", Rank::headline);
}

// One instance.
class Service {
 public:
  Service(const Thread& main, int threads, const ArrivalSpec& arrivals, const WorkSpec& work,
          Latencies& latencies)
      : process_(main.process),
        attributes_(main.task.attributes()),
        events_(main.system.events),
        arrivals_(arrivals),
        in_hand_(threads, never),
        work_(work),
        latencies_(latencies),
        queue_(arrivals, Random(process_.random.below(never), "arrivals"), events_.now()) {
    if (!latencies.started_at) latencies.started_at = events_.now();
    admit_arrivals();
  }

  Stretch serve(Task& task, int index) {
    Scheduler& scheduler = task.system.scheduler;
    count_awake(1);
    while (!queue_.all_answered()) {
      if (queue_.waiting() == 0) {
        count_awake(-1);
        spell_ = {};
        co_await idle_threads_.sleep(task, Activity::asleep);
        continue;
      }
      count_backlog();
      const Request request = queue_.take();
      const Nanos taken_at = task.now();
      in_hand_[index] = request.arrived_at;
      if (spell_.since == never) spell_.since = taken_at;
      const Nanos cpu_time_before = scheduler.cpu_time(task);
      const NanosSum throttled_before = task.throttled.read(taken_at);

      co_await task.compute(work_.draw(process_.random));

      const Nanos now = task.now();
      latencies_.answered.add(now - request.arrived_at);
      latencies_.total_ns += static_cast<FineNanos>(now - request.arrived_at);
      latencies_.backlog_ns += static_cast<FineNanos>(taken_at - request.arrived_at);
      latencies_.running_ns += static_cast<FineNanos>(scheduler.cpu_time(task) - cpu_time_before);
      latencies_.throttled_ns += static_cast<FineNanos>(task.throttled.read(now) - throttled_before);
      queue_.answer(request, now);
      in_hand_[index] = never;
      ++spell_.answered;
      admit_arrivals(1);
      scheduler.charge_now(task);
      co_await task.on_cpu();
    }
    idle_threads_.wake_all(task.cpu());
  }

  void count_waits(Histogram& waits, Nanos now) const {
    queue_.count_waits(waits, now);
    for (const Nanos arrived_at : in_hand_) {
      if (arrived_at != never) waits.add_unfinished(now - arrived_at);
    }
  }

  // A short run may hide a small excess, so the load is also held against what the service could ever do.
  [[nodiscard]] std::string overload(Nanos now) const {
    if (!arrivals_.interval_ns || queue_.next_arrival() == never) return "";
    const double per_ns = arrivals_.batch / static_cast<double>(*arrivals_.interval_ns);
    const double needed_cpus = per_ns * static_cast<double>(work_.mean_ns);
    auto cpus = static_cast<double>(std::min(in_hand_.size(), attributes_.affinity.size()));
    for (const Cgroup* cgroup = attributes_.cgroup; cgroup != nullptr; cgroup = cgroup->parent()) {
      cpus = std::min(cpus, cgroup->quota_cpus().value_or(cpus));
    }
    if (needed_cpus > cpus * (1 + 1e-9)) {
      return fmt::format("its requests need {:.3g} CPUs, and its threads, CPUs and quotas allow {:.3g}",
                         needed_cpus, cpus);
    }
    const Nanos spell_ns = now - std::min(spell_.since, now);
    const double due = per_ns * static_cast<double>(spell_ns);
    const bool falls_behind =
        2 * spell_ns > now - *latencies_.started_at &&
        due - static_cast<double>(spell_.answered) > static_cast<double>(in_hand_.size()) &&
        queue_.waiting() > arrivals_.batch;
    return falls_behind ? "its requests arrive faster than they are answered" : "";
  }

 private:
  // Since a thread last found nothing to do.
  struct BusySpell {
    Nanos since = never;
    std::int64_t answered = 0;
  };

  void on_arrival() { admit_arrivals(); }

  // Wakes a thread for each request, but for those that threads which are free already will take.
  void admit_arrivals(int free_threads = 0) {
    while (queue_.next_arrival() <= events_.now()) {
      count_backlog();
      const int arrived = queue_.admit_next();
      latencies_.arrived += arrived;
      int to_wake = arrived - std::exchange(free_threads, 0);
      while (to_wake-- > 0 && idle_threads_.wake_one(-1)) count_awake(1);
    }
    const Nanos next = queue_.next_arrival();
    if (next == never) return events_.cancel(arrival_);
    if (!arrival_.armed() || arrival_.due() != next) events_.arm(arrival_, next);
  }

  void count_awake(int change) {
    count_backlog();
    awake_threads_ += change;
  }

  // Comes before each change to the number of waiting requests, or of awake threads.
  void count_backlog() {
    const Nanos now = events_.now();
    const NanosSum throttled_total = process_.throttled.read(now);
    const auto elapsed = static_cast<FineNanos>(now - std::exchange(counted_at_, now));
    const auto throttled =
        static_cast<FineNanos>(throttled_total - std::exchange(counted_throttled_, throttled_total));
    const auto waiting = static_cast<double>(queue_.waiting());
    latencies_.all_backlog_ns += waiting * elapsed;
    latencies_.all_backlog_throttled_ns +=
        waiting * std::min(elapsed, throttled / std::max(awake_threads_, 1));
  }

  Process& process_;
  const SchedAttributes& attributes_;
  EventQueue& events_;
  const ArrivalSpec& arrivals_;
  std::vector<Nanos> in_hand_;  // when each thread's request arrived
  BusySpell spell_;
  const WorkSpec& work_;
  Latencies& latencies_;
  RequestQueue queue_;
  WaitQueue idle_threads_;
  int awake_threads_ = 0;
  Nanos counted_at_ = 0;
  NanosSum counted_throttled_ = 0;
  Event arrival_ = Event::calling<&Service::on_arrival>(this);
};

class RequestsJob : public Job {
 public:
  void declare(Keys& keys) override {
    keys.count("threads", threads_, "Threads in the pool.").range(1, max_threads);
    work_.declare(keys);
    arrivals_.declare(keys);
    remote_.declare(keys);
  }

  void check(const CheckContext& context) const override {
    arrivals_.check();
    remote_.check(context);
    if (work_.spread != 1 && work_.distribution != WorkSpec::Distribution::lognormal) {
      context.remarks.warn("work_spread has no effect without work_distribution: lognormal");
    }
  }

  [[nodiscard]] int thread_count() const override { return threads_; }
  [[nodiscard]] bool endless() const override { return !arrivals_.count; }

  Outcome run(Thread& main) override {
    Service& service = services_.emplace_back(main, threads_, arrivals_, work_, latencies_);
    main.run_on_threads(threads_, [&](Thread& thread, int index) {
      remote_.apply_to(thread.task);
      thread.run(service.serve(thread.task, index));
    });
    return {};
  }

  void report(const Figures& figures, Nanos now) const override {
    Histogram with_unanswered = latencies_.answered;
    for (const Service& service : services_) service.count_waits(with_unanswered, now);
    latencies_.report(figures, with_unanswered, now);
  }

  [[nodiscard]] std::optional<Limit> outer_limit() const override {
    if (latencies_.total_ns == 0) return std::nullopt;
    return Limit{"waiting for a thread",
                 (latencies_.backlog_ns - latencies_.backlog_throttled_ns()) / latencies_.total_ns};
  }

  [[nodiscard]] std::string overload(Nanos now) const override {
    for (const Service& service : services_) {
      if (std::string cause = service.overload(now); !cause.empty()) return cause;
    }
    return "";
  }

 private:
  int threads_ = 1;
  WorkSpec work_;
  ArrivalSpec arrivals_;
  RemoteChargeSpec remote_;
  Latencies latencies_;
  std::deque<Service> services_;
};

}  // namespace

JobType requests_job() {
  return {"requests", "A pool of threads that answers requests in their order of arrival.",
          make_job<RequestsJob>};
}

}  // namespace pinsim
