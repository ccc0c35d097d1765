// Loads that replay a log: each request arrives when it did, with the work that is recovered for it.
#include <fmt/format.h>

#include "models/jobs/loads/time_list.hpp"
#include "sim/analyses/service_fit/load_family.hpp"
#include "sim/analyses/service_fit/work_recovery.hpp"
#include "sim/io/statistics.hpp"

namespace pinsim::observed {
namespace {

// Requests that were in service together got equal shares, which evens their work out and would make p99 too
// low. The power is the one that left no bias in the predictions for three recorded services.
void spread_out(std::vector<double>& works_s) {
  constexpr double power = 1.05;
  const double mean_s = mean_of(works_s);
  for (double& work_s : works_s) work_s = std::pow(work_s, power);
  const double factor = mean_s / mean_of(works_s);
  for (double& work_s : works_s) work_s *= factor;
}

class ReplayedLoads : public ListedFamily {
 public:
  using ListedFamily::ListedFamily;

  [[nodiscard]] std::vector<Unknown> unknowns() const override {
    return {preempts(),
            parallel_gain(),
            outside_delay(),
            {&Guess::busy_exponent, {0, -0.1, 0.1, 0.2, 0.35}},
            {&Guess::work_equality, {0, 0.5, 0.8}},
            background_share(),
            collector_kind(),
            first_answer()};
  }

  [[nodiscard]] Load load(const Guess& given) const override {
    Guess guess = given;
    if (guess.first_answer_s > 0) guess.outside_delay_s = 0;  // both would explain the same wait
    const double refill_s = answers_resume_s_ - guess.first_answer_s;
    RecoveredWork work = recover_work(seen_, setting_, refill_s, guess);
    choose_collector(guess, work);
    const double cpu_s = mean_of(work.works_s) * guess.work_share;
    std::vector<double> waits_s;
    for (std::size_t index = 0; index < work.works_s.size(); ++index) {
      const double own_s = work.works_s[index] * (1 - guess.collector_share);
      waits_s.push_back(std::max(
          0.0, work.in_service_s[index] - (guess.collector_pauses > 0 ? work.works_s[index] : own_s)));
      work.works_s[index] = own_s * guess.work_share;
    }

    spread_out(work.works_s);

    const auto count = static_cast<double>(work.works_s.size());
    const double mean_gap_s = (work.arrivals_s.back() - work.arrivals_s.front()) / (count - 1);
    const double period_s = setting_.period_s();
    // A replay's first request arrives one mean gap after time 0, which moves the refills too. The cgroup's
    // `phase` is how far into a period time 0 is.
    const double simulated_refill_s = std::fmod(refill_s - work.arrivals_s.front() + mean_gap_s, period_s);

    Load load{.background_cpus = background_cpus(guess),
              .run_s = mean_gap_s * (count + 0.5),
              .needs_whole_run = true,
              .phase_s = std::fmod(2 * period_s - simulated_refill_s, period_s),
              .assumptions = assumptions(guess, work)};
    load.keys = {
        {"uncertainty", {{"work", knows_cpu_time() ? drift_of_observed_work : error_of_unobserved_work}}},
        {"arrivals", "poisson"},  // for whoever puts a `rate` in place of the replay
        {"sample_order", "in_turn"},
        {"replay", replay_text(work.arrivals_s)},
        {"work_samples", TimeList::text_of(work.works_s)}};
    if (waits_in_thread(guess)) work.delays_s = {guess.outside_delay_s};
    if (mean_of(work.delays_s) > 0) load.keys["delay_samples"] = TimeList::text_of(work.delays_s);
    if (!knows_cpu_time())
      load.guesses = {
          fmt::format("a guessed CPU time of {} for each request", readable_time(mean_of(work.works_s)))};
    load.found = {
        fmt::format("arrivals: the log's, {:.4g} a second", 1 / mean_gap_s),
        fmt::format("work: each request's own, {} on average and {} at p99",
                    readable_time(mean_of(work.works_s)), readable_time(percentile_of(work.works_s, 0.99)))};
    if (mean_of(work.delays_s) > 0)
      load.found.push_back(
          fmt::format("delay that needs no CPU: {} on average", readable_time(mean_of(work.delays_s))));
    if (waits_in_thread(guess) && mean_of(waits_s) > 0.01 * cpu_s) {
      load.keys["wait_samples"] = TimeList::text_of(waits_s);
      load.found.push_back(
          fmt::format("wait that keeps its thread: {} on average", readable_time(mean_of(waits_s))));
    }
    add_runtime(load, guess, cpu_s);
    return load;
  }

 private:
  static constexpr double threads_scale_fully = 1;
  static constexpr double threads_scale_partly = 0.6;
  static constexpr double threads_take_turns = 0;

  [[nodiscard]] bool knows_cpu_time() const { return seen_.per_second.usage || setting_.work_s; }

  enum class Order { kept, preempted, asynchronous };

  // Requests overtake one another where they make way for others, or where they wait without a thread.
  [[nodiscard]] Order find_order() const {
    constexpr double more_than_stray = 0.01;
    constexpr double mostly_computing = 0.6;
    if (overtaking_share(*seen_.log, setting_.threads) < more_than_stray) return Order::kept;
    const RecoveredWork work = recover_work(seen_, setting_, answers_resume_s_, {.preempts = 1});
    return work.cpus_per_request > mostly_computing ? Order::preempted : Order::asynchronous;
  }

  [[nodiscard]] bool waits_in_thread(const Guess& guess) const {
    return guess.work_equality == 0 && order_ != Order::asynchronous;
  }

  [[nodiscard]] Unknown preempts() const {
    if (setting_.preempts) return {&Guess::preempts, {1}};
    if (order_ != Order::preempted) return {&Guess::preempts, {0}};
    return {&Guess::preempts, {1, 0}};
  }

  // A pause can imitate almost any tail, so it needs strong evidence.
  [[nodiscard]] Unknown collector_kind() const {
    if (!may_have_collector()) return {&Guess::collector_kind, {0}};
    return {&Guess::collector_kind, {0, 1, 2, 3, 4, 5, 6}, 8};
  }

  // A request cannot compute for longer than it is in service, so any more of its CPU time is another
  // thread's.
  void choose_collector(Guess& guess, const RecoveredWork& work) const {
    struct Kind {
      double share;
      double quotas;  // that one collection needs; 0 for as much as a request
      bool pauses;
    };
    constexpr std::array<Kind, 7> kinds{{{0, 0, false},
                                         {0.15, 0, false},
                                         {0.3, 0, false},
                                         {0.15, 0.5, false},
                                         {0.1, 0.5, true},
                                         {0.1, 1.5, true},
                                         {0.25, 1.5, true}}};
    constexpr double most_unasked = 0.3;  // more is rather a background load
    if (!may_have_collector()) return;
    const Kind& kind = kinds.at(static_cast<std::size_t>(guess.collector_kind));
    const double excess = std::min(
        1 - (mean_of(work.in_service_s) + guess.outside_delay_s) / mean_of(work.works_s), most_unasked);
    guess.collector_share = std::max(kind.share, excess > 0.03 && guess.parallel_gain > 0 ? excess : 0);
    guess.collection_s = std::max(
        mean_of(work.works_s), kind.quotas * std::min(setting_.quota_s, setting_.period_s() * setting_.cpus));
    guess.collector_pauses = kind.pauses ? 1 : 0;
  }

  [[nodiscard]] Unknown parallel_gain() const {
    Unknown gain{&Guess::parallel_gain, {threads_scale_fully}};
    if (setting_.threads == 1) return gain;
    if (setting_.cpus > 1) gain.candidates.push_back(threads_scale_partly);
    gain.last_is_apart =
        seen_.per_second.usage < 1.05 && seen_.per_second.usage && setting_.own_cpus.size() > 1;
    if (gain.last_is_apart) gain.candidates.push_back(threads_take_turns);
    return gain;
  }

  // If even the quickest requests are long, the first answers may come tenths of a period after a refill.
  [[nodiscard]] Unknown first_answer() const {
    Unknown first{&Guess::first_answer_s, {0}};
    const double tenth_percentile_s = seen_.log->latency_s(100);
    for (int tenths = 1; tenths < 10; ++tenths) {
      const double after_s = tenths * setting_.period_s() / 10;
      if (after_s <= std::min(setting_.quota_s, tenth_percentile_s)) first.candidates.push_back(after_s);
    }
    return first;
  }

  [[nodiscard]] std::vector<std::string> assumptions(const Guess& guess, const RecoveredWork& work) const {
    std::vector<std::string> texts;
    if (work.cpus_per_request < 0.5 && !waits_in_thread(guess)) {
      texts.emplace_back(
          "requests mostly wait for something other than the CPU. That wait needs no thread here, so a "
          "smaller pool may do worse than predicted");
    }
    if (!knows_cpu_time()) {
      texts.emplace_back(
          seen_.per_second.throttled_periods > 0
              ? "CPU time was not observed, and is what explains the throttled periods"
              : "CPU time was not observed, so a request in service computes nearly all the time; if it "
                "waits for I/O, it needs less. The cgroup's counters would settle that");
    }
    return texts;
  }

  double answers_resume_s_ = answers_resume_s(*seen_.log, setting_.period_s());
  Order order_ = find_order();
};

}  // namespace

std::unique_ptr<ListedFamily> replayed_loads(const Observation& seen, const Setting& setting) {
  return std::make_unique<ReplayedLoads>(seen, setting);
}

}  // namespace pinsim::observed
