// A scheduler with threads that only use CPU time, for tests that need no engine.
#pragma once

#include <doctest/doctest.h>

#include <deque>
#include <functional>
#include <utility>

#include "models/linux/scheduler.hpp"

namespace pinsim::sched_test {

inline constexpr Nanos ms = millisecond;
inline constexpr Nanos us = microsecond;

// CPU n ticks n nanoseconds after each multiple of 4 ms.
inline KernelSpec cfs() { return {.tick_phase_ns = 0}; }

inline KernelSpec eevdf() {
  return {.tick_phase_ns = 0,
          .scheduler = FairPolicy::eevdf,
          .base_slice_ns = 700 * us,
          .numa_imbalance = NumaImbalance::per_llc,
          .throttle_on_user_return = true};
}

inline KernelSpec flat_eevdf() {  // as in Linux 7.3
  KernelSpec kernel = eevdf();
  kernel.hrtick = kernel.flat_queue = kernel.concurrent_weights = kernel.throttle_in_charge = true;
  return kernel;
}

inline doctest::Approx about(double value) { return doctest::Approx(value).scale(0).epsilon(0.01); }

inline MachineSpec flat(int cpus) { return {.nodes = 1, .cores_per_node = cpus, .threads_per_core = 1}; }

// It is refilled at 99 ms, 199 ms and so on, which is never at a tick.
inline CgroupSpec limited_to(Nanos quota_ns) {
  return {.name = "limited", .quota = {.quota_ns = quota_ns}, .phase_ns = 1 * ms};
}

// Runs for ever or, given work, until that is done, and then blocks.
class Spinner final : public SchedTask {
 public:
  Spinner(SchedAttributes attributes, EventQueue& events, Scheduler& scheduler)
      : SchedTask(std::move(attributes)), events_(events), scheduler_(scheduler) {}

  void give_work(Nanos work_ns) {
    work_left_ns_ = work_ns;
    if (state() == RunState::running) events_.arm_after(done_, work_ns);
  }
  void wake_for(Nanos work_ns, int waker_cpu = -1) {
    give_work(work_ns);
    scheduler_.wake_up(*this, waker_cpu);
  }
  void wake_later(Nanos delay_ns, Nanos work_ns) {
    work_left_ns_ = work_ns;
    events_.arm_after(alarm_, delay_ns);
  }

  [[nodiscard]] Nanos used() const { return scheduler_.cpu_time(*this); }

  std::function<void()> when_blocked;
  std::function<void(RunState before)> when_changed;
  Nanos blocked_at = never;
  Nanos throttled_in_queue_ns = 0;

 private:
  void on_state_change(RunState before) override {
    if (before == RunState::running && done_.armed()) {
      work_left_ns_ = done_.due() - events_.now();
      events_.cancel(done_);
    }
    if (state() == RunState::running && work_left_ns_ != never) events_.arm_after(done_, work_left_ns_);
    if (when_changed) when_changed(before);
  }
  void on_throttled_in_queue(Nanos time) override { throttled_in_queue_ns += time; }
  void on_done() {
    work_left_ns_ = never;
    blocked_at = events_.now();
    scheduler_.block(*this);
    if (when_blocked) when_blocked();
  }
  void on_alarm() { scheduler_.wake_up(*this, -1); }

  EventQueue& events_;
  Scheduler& scheduler_;
  Nanos work_left_ns_ = never;
  Event done_ = Event::calling<&Spinner::on_done>(this);
  Event alarm_ = Event::calling<&Spinner::on_alarm>(this);
};

struct Rig {
  explicit Rig(const MachineSpec& machine, const KernelSpec& kernel = cfs(),
               const Scheduler::Options& options = {})
      : topology(machine), scheduler(events, topology, kernel, options) {}

  Cgroup* cgroup(const CgroupSpec& spec, Cgroup* parent = nullptr) {
    return &scheduler.add_cgroup(spec, parent != nullptr ? *parent : scheduler.root());
  }

  Spinner& asleep(SchedAttributes attributes = {}) {
    if (attributes.cgroup == nullptr) attributes.cgroup = &scheduler.root();
    if (attributes.affinity.empty()) attributes.affinity = Affinity(topology.online);
    return threads.emplace_back(std::move(attributes), events, scheduler);
  }

  Spinner& start(SchedAttributes attributes = {}, Nanos work_ns = never) {
    Spinner& thread = asleep(std::move(attributes));
    thread.give_work(work_ns);
    scheduler.wake_up_new(thread, 0);
    return thread;
  }

  void run_until(Nanos end) { events.run_until(end); }

  [[nodiscard]] double share(const Spinner& thread) const {
    return static_cast<double>(thread.used()) / static_cast<double>(events.now());
  }

  FigureValue value(const Cgroup* group, std::string_view name) {
    scheduler.settle();
    std::vector<Figure> figures;
    group->report(Figures(figures));
    return std::ranges::find(figures, name, &Figure::path)->value;
  }

  double figure(const Cgroup* group, std::string_view name) {
    const FigureValue found = value(group, name);
    const auto* whole = std::get_if<std::int64_t>(&found);
    return whole != nullptr ? static_cast<double>(*whole) : std::get<double>(found);
  }

  EventQueue events;
  Topology topology;
  Scheduler scheduler;
  std::deque<Spinner> threads;
};

}  // namespace pinsim::sched_test
