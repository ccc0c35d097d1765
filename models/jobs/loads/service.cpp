#include "models/jobs/loads/service.hpp"

#include <fmt/format.h>

#include "models/core/prefetch.hpp"

namespace pinsim {
namespace {

// A loop that reads the clock until it is late enough. It ends only on a CPU.
Stretch spin_by_wall_clock(Task& task, FineNanos time_ns) {
  struct Alarm {
    Task& task;
    Event event = Event::calling<&Alarm::ring>(this);

    void ring() { task.stop_spinning(); }
  } alarm{task};
  task.system.events.arm_after(alarm.event, round_to_nanos(std::min<FineNanos>(time_ns, longest_step_ns)));
  co_await task.spin(Activity::computing);
}

Steps with_scaled_work(Steps steps, double scale) {
  for (Step& step : steps) {
    if (step.compute_ns) *step.compute_ns *= scale;
  }
  return steps;
}

}  // namespace

Service::Service(Thread& main, const ServiceSpec& spec, Latencies& latencies, StepRunner::Call call)
    : events_(main.system.events),
      process_(main.process),
      latencies_(latencies),
      spec_(spec),
      demands_(spec.work, spec.samples, process_.random, process_.instance),
      queue_(spec.arrivals, Random(process_.random.below(never), "arrivals"), events_.now(),
             process_.instance),
      attributes_(main.task.attributes()),
      workers_(spec.threads),
      collector_(spec.collector, spec.threads, spec.work_scale),
      scaled_steps_(with_scaled_work(spec.steps, spec.work_scale)),
      steps_(process_, spec.step_setting, spec.arrivals.count.value_or(1), std::move(call)) {
  if (!latencies.started_at) latencies.started_at = events_.now();
  admit_arrivals(0);
}

void Service::run(Thread& main) {
  const bool has_surplus = spec_.threads > 4 * std::ceil(allowed_cpus());
  if (has_surplus && spec_.spin_per_thread_ns == 0 && !spec_.collector.every_ns && spec_.steps.empty()) {
    main.system.remarks.note(
        "a service has many more threads than CPUs, and here they cost nothing; in a runtime such as Go's or "
        "the JVM they do: see `spin_per_thread` and `collector`");
  }
  std::vector<Thread*> others;
  for (int index = 1; index < spec_.threads + spec_.collector.thread_count(spec_.threads); ++index)
    others.push_back(&start_thread(main, index));
  work(main, workers_.front());
  main.join_all(others);
}

Thread& Service::start_thread(Thread& main, int index) {
  const std::string name = "thread " + std::to_string(index);
  if (index >= spec_.threads)
    return main.start_stretch(name, attributes_, [this](Task& task) { return collect(task); });
  Worker& worker = workers_[index];
  if (spec_.steps.empty())
    return main.start_stretch(name, attributes_, [&](Task& task) { return serve(task, worker); });
  return main.start(name, attributes_, [&](Thread& thread) { work(thread, worker); });
}

Stretch Service::collect(Task& task) {
  spec_.remote.apply_to(task);
  co_await collector_.collect(task);
}

// Devices are the engine's, so the stretch ends where a request has steps to take.
void Service::work(Thread& thread, Worker& worker) {
  while (true) {
    thread.run(serve(thread.task, worker));
    if (worker.request.arrived_at == never) return;
    steps_.run_once(thread, scaled_steps_, stepped_++);
    tally(worker, &LatencyParts::blocked);
  }
}

void Service::join_pool(Task& task, Worker& worker) {
  spec_.remote.apply_to(task);
  worker.task = &task;
  stalled_ns();
  ++awake_threads_;
}

void Service::shut_down(const Task& task) {
  while (wake_one(task.cpu())) {
  }
  collector_.shut_down(task);
}

Stretch Service::serve(Task& task, Worker& worker) {
  if (worker.task == nullptr) join_pool(task, worker);
  const FineNanos spin_ns =
      spec_.work_scale * static_cast<FineNanos>(spec_.spin_per_thread_ns) * (spec_.threads - 1);
  while (true) {
    if (worker.request.arrived_at != never) {
      answer(worker);
      if (spec_.remote.cgroup) task.system.scheduler.charge_now(task);
      co_await task.on_cpu();
    }
    bool was_asleep = false;
    while (!any_waiting()) {
      if (spin_ns > 0) {
        co_await task.compute(spin_ns);
        worker.cpu_time = task.system.scheduler.cpu_time(task);
        if (any_waiting()) break;
      }
      if (queue_.all_answered() && !spec_.is_called) co_return shut_down(task);
      co_await rest(worker);
      was_asleep = true;
    }
    const FineNanos work_ns = take(worker, was_asleep);
    if (worker.wait_ns > 0) co_await wait_in_thread(worker);
    if (spec_.interrupts_work()) {
      co_await compute_in_pieces(worker, work_ns);
    } else if (spec_.work_clock == ServiceSpec::Clock::wall) {
      co_await spin_by_wall_clock(task, work_ns);
      tally(worker, &LatencyParts::waiting_for_cpu);
    } else {
      co_await task.compute(work_ns);
      tally(worker, &LatencyParts::waiting_for_cpu,
            round_to_nanos(std::min<FineNanos>(work_ns, longest_step_ns)));
    }
    if (!spec_.steps.empty()) co_return;
  }
}

// A runtime stops a request only between two pieces of its work.
Stretch Service::compute_in_pieces(Worker& worker, FineNanos work_ns) {
  Task& task = *worker.task;
  const auto turn_ns = static_cast<FineNanos>(spec_.preempt_after_ns.value_or(never));
  for (FineNanos turn_left_ns = turn_ns; work_ns > 0;) {
    if (turn_left_ns <= 0) {
      turn_left_ns = turn_ns;
      if (any_waiting()) {
        set_aside(worker, work_ns);
        work_ns = take(worker, false);
        if (worker.wait_ns > 0) co_await wait_in_thread(worker);
      }
    }
    if (collector_.stops_pool()) co_await wait_for_collector(worker);
    FineNanos piece_ns = std::min(work_ns, turn_left_ns);
    if (spec_.collector.every_ns) piece_ns = collector_.begin_piece(piece_ns);
    work_ns -= piece_ns;
    turn_left_ns -= piece_ns;
    co_await task.compute(piece_ns);
    if (spec_.collector.every_ns) collector_.end_piece(task);
  }
  tally(worker, &LatencyParts::waiting_for_cpu);
}

Stretch Service::wait_in_thread(Worker& worker) {
  co_await worker.task->sleep_for(std::exchange(worker.wait_ns, 0));
  tally(worker, &LatencyParts::blocked);
}

Stretch Service::wait_for_collector(Worker& worker) {
  tally(worker, &LatencyParts::waiting_for_cpu);
  const FineNanos stalled_before_ns = stalled_ns();
  const LatencyParts before = worker.parts;
  while (collector_.stops_pool()) co_await collector_.wait_for_end(*worker.task);
  tally(worker, &LatencyParts::blocked);
  const FineNanos collector_throttled_ns =
      std::min(stalled_ns() - stalled_before_ns, worker.parts.blocked - before.blocked);
  worker.parts.blocked -= collector_throttled_ns;
  worker.parts.throttled += collector_throttled_ns;
}

// The one that has waited longest, whether new or preempted. Returns its work. A request that finds a thread
// asleep waits only for that thread to get a CPU.
inline FineNanos Service::take(Worker& worker, bool was_asleep) {
  const Nanos now = events_.now();
  FineNanos work_ns = 0;
  Nanos since = 0;
  if (!preempted_.empty() && preempted_.front().since < queue_.oldest_arrival()) [[unlikely]] {
    const Preempted& next = preempted_.front();
    worker.request = next.request;
    worker.delay_ns = next.delay_ns;
    worker.parts = next.parts;
    work_ns = next.work_left_ns;
    since = next.since;
    preempted_.pop_front();
  } else {
    const Demands::Demand demand = demands_.next();
    worker.request = queue_.take();
    worker.delay_ns = demand.delay_ns;
    worker.wait_ns = demand.wait_ns;
    worker.parts = {.blocked = static_cast<FineNanos>(demand.delay_ns)};
    work_ns = demand.work_ns * spec_.work_scale;
    since = worker.request.arrived_at;
  }
  worker.tallied_at = now;
  worker.throttled = static_cast<FineNanos>(static_cast<Nanos>(worker.task->throttled.read(now)));
  const auto waited_ns = static_cast<FineNanos>(now - since);
  const FineNanos throttled_ns = std::min(waited_ns, stalled_ns() - worker.request.stalled_ns);
  worker.parts.throttled += throttled_ns;
  (was_asleep ? worker.parts.waiting_for_cpu : worker.parts.queued) += waited_ns - throttled_ns;
  if (spell_.since == never) spell_.since = now;
  if (first_idle_ != nullptr) first_idle_->task->prefetch_parts();
  return work_ns;
}

// To the back of the queue, as Go's scheduler puts a goroutine that has used up its time.
void Service::set_aside(Worker& worker, FineNanos work_left_ns) {
  tally(worker, &LatencyParts::waiting_for_cpu);
  worker.request.stalled_ns = stalled_ns();
  preempted_.push_back({worker.request, worker.delay_ns, worker.parts, work_left_ns, events_.now()});
}

// Books the time since the last tally: what was neither running nor throttled goes to `rest`.
inline void Service::tally(Worker& worker, FineNanos LatencyParts::* rest, Nanos undisturbed_ns) {
  const Task& task = *worker.task;
  const Nanos now = events_.now();
  const Nanos elapsed_ns = now - std::exchange(worker.tallied_at, now);
  const Nanos running_ns =
      elapsed_ns == undisturbed_ns ? elapsed_ns : task.system.scheduler.cpu_time(task) - worker.cpu_time;
  const FineNanos throttled_ns =
      static_cast<FineNanos>(static_cast<Nanos>(task.throttled.read(now))) - worker.throttled;
  worker.cpu_time += running_ns;
  worker.throttled += throttled_ns;
  worker.parts.running += static_cast<FineNanos>(running_ns);
  worker.parts.throttled += throttled_ns;
  worker.parts.*rest += std::max(0.0, static_cast<FineNanos>(elapsed_ns - running_ns) - throttled_ns);
}

inline void Service::answer(Worker& worker) {
  const Nanos now = events_.now();
  Request& request = worker.request;
  latencies_.add(now - request.arrived_at + worker.delay_ns, worker.parts);
  queue_.answer(request, now);
  if (request.caller != nullptr) request.caller->wake(worker.task->cpu(), worker.delay_ns);
  request.arrived_at = never;
  ++spell_.answered;
  admit_arrivals(1);
}

inline Wait Service::rest(Worker& worker) {
  stalled_ns();
  --awake_threads_;
  spell_ = {};
  worker.next_idle = nullptr;
  (first_idle_ == nullptr ? first_idle_ : last_idle_->next_idle) = &worker;
  last_idle_ = &worker;
  return worker.task->sleep(Activity::asleep, Task::Sleep::may_end);
}

// The longest sleeper. Call stalled_ns() first. A pool's threads take turns, so on a large node each has left
// the cache by the time that it is woken, and is fetched while the one before it works.
inline bool Service::wake_one(int waker_cpu) {
  const Worker* const worker = first_idle_;
  if (worker == nullptr) return false;
  ++awake_threads_;
  first_idle_ = worker->next_idle;
  if (first_idle_ != nullptr) {
    prefetch(first_idle_->task);
    if (first_idle_->next_idle != nullptr) prefetch(first_idle_->next_idle);
  }
  worker->task->system.scheduler.prefetch_queues(*worker->task);
  worker->task->wake(waker_cpu);
  return true;
}

// Wakes a thread for each request, but for those that threads which are free already will take.
inline void Service::admit_arrivals(int free_threads) {
  while (queue_.next_arrival() <= events_.now()) {
    int to_wake = queue_.admit_next(stalled_ns()) - std::exchange(free_threads, 0);
    while (to_wake > 0 && wake_one(-1)) --to_wake;
  }
  const Nanos next = queue_.next_arrival();
  if (next == never) return events_.cancel(arrival_);
  if (!arrival_.armed() || arrival_.due() != next) events_.arm(arrival_, next);
}

void Service::receive(Task& caller, Nanos called_at) {
  queue_.admit({.arrived_at = called_at, .caller = &caller, .stalled_ns = stalled_ns()});
  wake_one(caller.cpu());
}

// How long the awake threads have been throttled, on average. It comes before each change to their number.
inline FineNanos Service::stalled_ns() {
  const Nanos now = events_.now();
  const Nanos elapsed_ns = now - std::exchange(counted_at_, now);
  const NanosSum total_ns = process_.throttled.read(now);
  if (total_ns == counted_throttled_) return stalled_ns_;
  const auto throttled_ns = static_cast<FineNanos>(total_ns - std::exchange(counted_throttled_, total_ns));
  return stalled_ns_ +=
         std::min(static_cast<FineNanos>(elapsed_ns), throttled_ns / std::max(awake_threads_, 1));
}

void Service::count_waits(Histogram& waits, Nanos now) const {
  queue_.count_waits(waits, now);
  for (const Preempted& each : preempted_) waits.add_unfinished(now - each.request.arrived_at);
  for (const Worker& worker : workers_) {
    if (worker.request.arrived_at != never) waits.add_unfinished(now - worker.request.arrived_at);
  }
}

double Service::allowed_cpus() const {
  auto cpus = static_cast<double>(attributes_.affinity.size());
  for (const Cgroup* cgroup = attributes_.cgroup; cgroup != nullptr; cgroup = cgroup->parent()) {
    cpus = std::min(cpus, cgroup->quota_cpus().value_or(cpus));
  }
  return cpus;
}

// A short run may hide a small excess, so the load is also held against what the service could ever do.
std::string Service::overload(Nanos now) const {
  const ArrivalSpec& arrivals = spec_.arrivals;
  if (!arrivals.is_open() || queue_.next_arrival() == never) return "";
  const double per_ns = arrivals.batch / arrivals.mean_gap_ns();
  const double needed_cpus = per_ns * spec_.samples.mean_work(spec_.work) * spec_.work_scale;
  const bool needs_only_threads = spec_.work_clock == ServiceSpec::Clock::wall;
  const double cpus = std::min<double>(spec_.threads, needs_only_threads ? HUGE_VAL : allowed_cpus());
  if (needed_cpus > cpus * (1 + 1e-9)) {
    return fmt::format("its requests need {:.3g} CPUs, and its threads, CPUs and quotas allow {:.3g}",
                       needed_cpus, cpus);
  }
  const Nanos spell_ns = now - std::min(spell_.since, now);
  const double due = per_ns * static_cast<double>(spell_ns);
  const bool falls_behind = 2 * spell_ns > now - *latencies_.started_at &&
                            due - static_cast<double>(spell_.answered) > spec_.threads &&
                            queue_.waiting() + std::ssize(preempted_) > arrivals.batch;
  return falls_behind ? "its requests arrive faster than they are answered" : "";
}

}  // namespace pinsim
