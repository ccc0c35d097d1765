// One instance of a `requests` job: a pool of threads answers requests in their order of arrival.
#pragma once

#include <deque>

#include "models/jobs/loads/collector.hpp"
#include "models/jobs/loads/latencies.hpp"
#include "models/jobs/loads/remote_charge.hpp"
#include "models/jobs/loads/request_queue.hpp"
#include "models/jobs/steps/step_runner.hpp"

namespace pinsim {

struct ServiceSpec {
  enum class Clock { cpu, wall };

  int threads = 1;
  WorkSpec work;
  SampleSpec samples;
  double work_scale = 1;
  Clock work_clock = Clock::cpu;
  std::optional<Nanos> preempt_after_ns;
  ArrivalSpec arrivals;
  Steps steps;
  StepSetting step_setting;
  Nanos spin_per_thread_ns = 0;
  CollectorSpec collector;
  RemoteChargeSpec remote;
  bool is_called = false;  // by another job's steps

  [[nodiscard]] bool interrupts_work() const { return collector.every_ns || preempt_after_ns; }
};

// Null for a job of another type.
const ServiceSpec* service_spec_of(const Job& job);

class Service {
 public:
  Service(Thread& main, const ServiceSpec& spec, Latencies& latencies, StepRunner::Call call);

  void run(Thread& main);
  void receive(Task& caller, Nanos called_at);

  void count_waits(Histogram& waits, Nanos now) const;  // of the unanswered requests
  [[nodiscard]] std::string overload(Nanos now) const;

 private:
  // A thread of the pool, and the request that it has in hand.
  struct alignas(64) Worker {
    Task* task = nullptr;
    Worker* next_idle = nullptr;
    Nanos cpu_time = 0;  // these two as of its last tally
    Nanos tallied_at = 0;
    FineNanos throttled = 0;
    Nanos delay_ns = 0;
    Nanos wait_ns = 0;  // that is yet to come
    Request request{.arrived_at = never};
    LatencyParts parts;
  };
  // A request that has had to give up its thread.
  struct Preempted {
    Request request;
    Nanos delay_ns;
    LatencyParts parts;
    FineNanos work_left_ns;
    Nanos since;
  };
  // Since a thread last found nothing to do.
  struct BusySpell {
    Nanos since = never;
    std::int64_t answered = 0;
  };

  Thread& start_thread(Thread& main, int index);
  Stretch collect(Task& task);
  void work(Thread& thread, Worker& worker);
  void join_pool(Task& task, Worker& worker);
  void shut_down(const Task& task);
  Stretch serve(Task& task, Worker& worker);
  Stretch compute_in_pieces(Worker& worker, FineNanos work_ns);
  Stretch wait_for_collector(Worker& worker);
  Stretch wait_in_thread(Worker& worker);
  [[nodiscard]] bool any_waiting() const { return queue_.waiting() > 0 || !preempted_.empty(); }
  FineNanos take(Worker& worker, bool was_asleep);
  void set_aside(Worker& worker, FineNanos work_left_ns);
  void tally(Worker& worker, FineNanos LatencyParts::* rest, Nanos undisturbed_ns = 0);
  void answer(Worker& worker);
  Wait rest(Worker& worker);
  bool wake_one(int waker_cpu);
  void on_arrival() { admit_arrivals(0); }
  void admit_arrivals(int free_threads);
  FineNanos stalled_ns();
  [[nodiscard]] double allowed_cpus() const;

  Event arrival_ = Event::calling<&Service::on_arrival>(this);
  EventQueue& events_;
  Process& process_;
  Latencies& latencies_;
  const ServiceSpec& spec_;
  Worker* first_idle_ = nullptr;
  Worker* last_idle_ = nullptr;
  int awake_threads_ = 0;
  BusySpell spell_;
  FineNanos stalled_ns_ = 0;
  Nanos counted_at_ = 0;
  NanosSum counted_throttled_ = 0;
  Demands demands_;
  RequestQueue queue_;
  const SchedAttributes& attributes_;
  std::vector<Worker> workers_;
  Collector collector_;
  std::deque<Preempted> preempted_;
  Steps scaled_steps_;
  StepRunner steps_;
  std::int64_t stepped_ = 0;  // requests
};

}  // namespace pinsim
