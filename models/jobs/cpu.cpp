// Threads that only compute.
#include <fmt/format.h>

#include "models/jobs/job.hpp"
#include "models/jobs/thread.hpp"

namespace pinsim {
namespace {

class CpuJob : public Job {
 public:
  void declare(Keys& keys) override {
    keys.count("threads", threads_, "Threads.").range(1, max_threads);
    keys.duration("work", work_ns_,
                  "CPU time for each thread, alone on a core; without it the job is endless.");
  }

  [[nodiscard]] int thread_count() const override { return threads_; }
  [[nodiscard]] bool endless() const override { return !work_ns_; }

  Outcome run(Thread& main) override {
    const auto work = [this](Thread& thread) {
      thread.compute(static_cast<FineNanos>(work_ns_.value_or(longest_step_ns)));
    };
    std::vector<Thread*> others;
    for (int index = 1; index < threads_; ++index) {
      others.push_back(&main.start(fmt::format("thread {}", index), main.task.attributes(), work));
    }
    work(main);
    main.join_all(others);
    return {};
  }

 private:
  int threads_ = 1;
  std::optional<Nanos> work_ns_;
};

}  // namespace

JobType cpu_job() { return {"cpu", "Threads that only compute.", make_job<CpuJob>}; }

}  // namespace pinsim
