#include "sim/engine/job_run.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace pinsim {
namespace {

Stretch get_a_cpu() { co_return; }

// Whoever starts a job may be on any node, and new threads tend to stay near. Consecutive seeds try each in
// turn.
int launcher_cpu(const IndexSet& affinity, const System& system) {
  std::map<int, int> first_on_node;
  for (const int cpu : affinity) first_on_node.emplace(system.topology.cpus[cpu].node, cpu);
  const std::int64_t nodes = std::ssize(first_on_node);
  return std::next(first_on_node.begin(), (system.options.seed + nodes - 1) % nodes)->second;
}

std::string describe(const Claim& claim) {
  return fmt::format("{} for {}", claim.lock->stats().name,
                     claim.mode == LockMode::read ? "reading" : "writing");
}

std::string who_waits_for_what(const std::vector<std::unique_ptr<Thread>>& threads) {
  constexpr std::size_t most_named = 8;
  std::vector<const Task*> tasks;
  for (const auto& thread : threads) {
    if (!thread->ended()) tasks.push_back(&thread->task);
  }
  std::ranges::stable_partition(tasks, [](const Task* task) { return !task->held().empty(); });
  std::vector<std::string> lines;
  for (const Task* task : std::span(tasks).first(std::min(tasks.size(), most_named))) {
    std::string line = task->name;
    for (const Claim& claim : task->held()) line += " holds " + describe(claim) + " and";
    lines.push_back(line + " waits for " +
                    (task->wanted.lock != nullptr ? describe(task->wanted) : "the other threads"));
  }
  if (tasks.size() > most_named) lines.push_back(fmt::format("{} more wait", tasks.size() - most_named));
  return fmt::format("{}", fmt::join(lines, "; "));
}

}  // namespace

class JobRun::JobThread : public Thread {
 public:
  JobThread(JobRun& job, Instance& instance, std::string name, SchedAttributes attributes)
      : Thread(instance.process, std::move(name), std::move(attributes)), job_(job), instance_(instance) {}

  void give_actor(Body body) {
    actor_ = &job_.actors_->create([this, body = std::move(body)] { live(body); });
  }

  void launch(int parent_cpu) {
    task.start(parent_cpu);
    hand_over(get_a_cpu());
  }

  void run(Stretch stretch) override {
    hand_over(std::move(stretch));
    Actors::block(*actor_);
  }

  Thread& start(std::string name, SchedAttributes attributes, Body body) override {
    JobThread& thread = job_.add_thread(instance_, name, std::move(attributes));
    thread.give_actor(std::move(body));
    thread.launch(task.cpu());
    return thread;
  }

  Thread& start_stretch(std::string name, SchedAttributes attributes,
                        const std::function<Stretch(Task&)>& life) override {
    JobThread& thread = job_.add_thread(instance_, name, std::move(attributes));
    thread.task.start(task.cpu());
    thread.task.run(thread.live(life(thread.task)), [] {});
    return thread;
  }

  // The task sleeps in the Linux model while its actor waits on SimGrid's.
  void transfer(const Transfer& transfer) override {
    if (task.state() != RunState::running) run(get_a_cpu());
    std::ignore = task.sleep(Activity::io, Task::Sleep::may_end);
    job_.actors_->transfer(transfer);
    task.wake(-1);
    run(get_a_cpu());
  }

 private:
  void hand_over(Stretch stretch) {
    task.run(std::move(stretch), [this] { job_.actors_->wake(*actor_); });
  }

  JobRun& job_;
  Instance& instance_;
  Actors::Actor* actor_ = nullptr;  // none if its life is one stretch
};

JobRun::JobRun(const JobSpec& spec, System& system, std::vector<SchedAttributes> placements)
    : spec_(spec),
      system_(system),
      placements_(std::move(placements)),
      ledger_(spec.name, spec.job->lock_names(), system.options.timeline) {}

void JobRun::prepare(Actors& actors, std::function<void()> on_end) {
  actors_ = &actors;
  on_end_ = std::move(on_end);
  for (SchedAttributes& attributes : placements_) {
    Instance& instance = instances_.emplace_back(system_, ledger_, spec_.name, unfinished_instances_++);
    instance.process.on_deadlock = [this, &instance] {
      give_up({"deadlock", who_waits_for_what(instance.threads)});
    };
    add_thread(instance, "main", std::move(attributes)).give_actor([this, &instance](Thread& main) {
      end_instance(instance, spec_.job->run(main));
    });
  }
}

JobRun::JobThread& JobRun::add_thread(Instance& instance, const std::string& name,
                                      SchedAttributes attributes) {
  std::string full_name =
      spec_.instances > 1 ? fmt::format("{} of {}", name, instance.process.instance) : name;
  auto thread = std::make_unique<JobThread>(*this, instance, std::move(full_name), std::move(attributes));
  JobThread& made = *thread;
  instance.threads.push_back(std::move(thread));
  return made;
}

void JobRun::begin() { system_.events.arm_after(start_, instances_.empty() ? 0 : spec_.start_ns); }

void JobRun::start_instances() {
  started_at_ = system_.events.now();
  while (started_instances_ < std::min(spec_.instances, spec_.at_a_time.value_or(spec_.instances)))
    start_next_instance();
  if (instances_.empty()) end();
}

void JobRun::start_next_instance() {
  auto& main = static_cast<JobThread&>(*instances_[started_instances_++].threads.front());
  main.launch(launcher_cpu(main.task.attributes().affinity, system_));
  queued_ns_ = system_.events.now() - *started_at_;
}

void JobRun::end_instance(Instance& instance, Outcome outcome) {
  for (const auto& thread : instance.threads) thread->task.close_account();
  instance.process.done_at = std::min(instance.process.done_at, system_.events.now());
  if (outcome_.ok()) outcome_ = std::move(outcome);
  if (started_instances_ < spec_.instances && !ended()) start_next_instance();
  if (--unfinished_instances_ == 0) end();
}

void JobRun::skip(const std::string& reason) { give_up({"skipped", reason}); }

void JobRun::give_up(Outcome outcome) {
  outcome_ = std::move(outcome);
  end();
}

void JobRun::end() {
  if (ended()) return;
  ended_at_ = system_.events.now();
  on_end_();
}

void JobRun::cut_off(const Outcome& unfinished) {
  for (const Instance& instance : instances_) {
    for (const auto& thread : instance.threads) thread->task.close_account();
  }
  if (ended()) return;
  ended_at_ = system_.events.now();
  if (outcome_.ok() && !(spec_.job->endless() && started_at_)) outcome_ = unfinished;
}

std::vector<const Task*> JobRun::tasks() const {
  std::vector<const Task*> all;
  for (const Instance& instance : instances_) {
    for (const auto& thread : instance.threads) all.push_back(&thread->task);
  }
  return all;
}

NanosSum JobRun::cpu_time() const {
  NanosSum sum = 0;
  for (const Task* task : tasks()) sum += system_.scheduler.cpu_time(*task);
  return sum;
}

void JobRun::report(const Figures& figures) const {
  const Nanos end = ended_at_.value_or(0);
  figures.add("status", outcome_.status,
              "`ok`; `running`, if the run ended first; `skipped`, if the job before it failed; or the name "
              "of a failure.",
              Rank::headline);
  figures.add("reason", outcome_.reason.empty() ? FigureValue() : outcome_.reason,
              "Why the status is not `ok`.");
  Nanos done = instances_.empty() ? end : 0;
  double sum_of_times_s = 0;
  for (const Instance& instance : instances_) {
    const Nanos done_at = std::min(instance.process.done_at, end);
    done = std::max(done, done_at);
    sum_of_times_s += to_seconds(done_at - started_at_.value_or(done_at));
  }
  figures.add("time_s", to_seconds(done - started_at_.value_or(done)),
              "The time from its own start to its end, without any teardown.", Rank::headline);
  const Rank if_staggered = spec_.at_a_time ? Rank::headline : Rank::detail;
  figures.add("mean_time_s", sum_of_times_s / std::max(spec_.instances, 1),
              "The mean of that time over its instances, with any wait for their turn.", if_staggered);
  figures.add("queued_s", to_seconds(queued_ns_),
              "With `at_a_time`: how long the last instance to start had waited for its turn.", if_staggered);
  figures.add("end_s", to_seconds(end), "When it ended, counted from the start of the run.");
  figures.add("cpu_s", to_seconds(cpu_time()), "The CPU time of all its threads, helpers included.",
              Rank::headline);
  spec_.job->report(figures, end);
  const std::string overload = spec_.job->overload(end);
  figures.add("overload", overload.empty() ? FigureValue() : overload,
              "If its work arrives faster than it is done, the reason. `find` accepts no such point.");
  if (!overload.empty())
    system_.remarks.warn(
        fmt::format("job {} is overloaded, so its latency grows without end: {}", spec_.name, overload));
  ledger_.report(figures, spec_.job->outer_limit());
}

}  // namespace pinsim
