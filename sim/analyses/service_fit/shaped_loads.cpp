// Loads for metrics that have no single requests. The counters fix the rate and the mean work. The shape of
// the traffic, the spread of the work and the time off the CPU are then solved for together, since a
// histogram's tail can come from any of them, and only the throttling counters tell them apart.
#include <fmt/format.h>

#include "models/jobs/loads/time_list.hpp"
#include "sim/analyses/service_fit/load_family.hpp"
#include "sim/io/rounding.hpp"

namespace pinsim::observed {
namespace {

double rounded(double value) { return to_significant_digits(value, 3); }
std::string time_text(double time_s) { return TimeList::text_of({std::max(rounded(time_s), 1e-6)}); }

double mean_bunch(const Guess& guess) { return guess.burst_size * guess.bunch; }

// The variance of the CPU time in a window, from bursts that come at random.
double variance_in(double window_s, double cpus, double length_s, double every_s) {
  const auto [shorter_s, longer_s] = std::minmax(length_s, window_s);
  return cpus * cpus / every_s * shorter_s * shorter_s * (longer_s - shorter_s / 3);
}

class ShapedLoads : public SolvedFamily {
 public:
  ShapedLoads(const Observation& seen, const Setting& setting, Effort effort)
      : SolvedFamily(seen, setting), judged_requests_(effort == Effort::quick ? 12'000 : 30'000) {}

  [[nodiscard]] std::vector<Guess> starts(bool with_bursts) const override {
    std::vector<Guess> all = with_bursts ? bursty_starts() : even_starts();
    if (!seen_.buckets || median_s() < work_s()) return all;
    // Each also as a service that mostly waits.
    for (const Guess& computing : std::vector(all)) {
      Guess& waiting = all.emplace_back(computing);
      waiting.outside_delay_s = std::max(median_s() - 1.5 * work_s(), 0.2 * median_s());
      waiting.delay_shape = median_s() > 4 * work_s() && throttled_share_of_cpu() < 0.4 ? 1 : 0;
    }
    return all;
  }

  [[nodiscard]] bool has_backlog() const override { return throttled_share_of_cpu() > 0.7; }

  [[nodiscard]] std::vector<Range> ranges(const Guess& start) const override {
    std::vector<Range> all{{&Guess::bunch, {1, most_in_a_bunch}}};
    if (start.burst_share > 0) {
      all.insert(all.end(), {{&Guess::burst_share, {0.01, 1}},
                             {&Guess::burst_s, {shortest_burst_s, 600}},
                             {&Guess::burst_duty, {least_duty, 0.6}}});
    }
    if (setting_.guesses_threads) all.push_back({&Guess::threads, {fewest_threads(), most_threads(), true}});
    if (!seen_.buckets) return all;
    all.insert(all.end(), {{&Guess::work_spread, {0.1, 6}},
                           {&Guess::outside_delay_s, {0, 1.5 * median_s()}},
                           {&Guess::delay_shape, {0, 1.5}}});
    if (start.background_share > 0) all.push_back({&Guess::background_share, {0, 0.97}});
    if (start.collector_share > 0)
      all.insert(all.end(), {{&Guess::collector_share, {0.01, 0.6}}, {&Guess::collection_s, {0.001, 10}}});
    return all;
  }

  [[nodiscard]] std::vector<Rival> rivals(const Guess& best) const override {
    std::vector<Rival> all;
    const auto add = [&](double least_gain) -> Guess& {
      return all.emplace_back(Rival{best, least_gain}).start;
    };
    if (setting_.threads > 1 && setting_.own_cpus.size() > 1 && cpus_ < 1 && setting_.limit_cpus() < 1)
      add(4).parallel_gain = 0;
    if (!seen_.buckets) return all;
    if (may_have_collector()) {
      Guess& pausing = add(5);  // a pause can imitate almost any tail
      pausing.collector_pauses = 1;
      pausing.collector_share = std::clamp(throttled_share_of_cpu() / 2, 0.05, 0.3);
      pausing.collection_s = busy_cpus() * std::max(tail_s(), setting_.period_s()) * 0.7;
      pausing.burst_share = pausing.burst_duty = pausing.burst_s = 0;
      pausing.bunch = 1.2;
      Guess& beside = add(4);
      beside.collector_share = 0.1;
      beside.collection_s = 0.3 * busy_cpus() * setting_.period_s();
    }
    if (best.bunch > 1.5) {
      Guess& of_one_size = add(2);
      of_one_size.burst_size = std::round(2 * best.bunch - 1.5);
      of_one_size.bunch = 1;
    }
    return all;
  }

  // Where the metrics say little, they keep a load ordinary, and blame a slow request on the CPU. That errs
  // towards a limit that is too high.
  [[nodiscard]] Residuals oddities(const Guess& guess) const override {
    const bool has_bursts = guess.burst_share > 0;
    return {std::log(guess.work_spread) / 0.25,
            std::log(mean_bunch(guess) / 1.6) / 0.6,
            guess.delay_shape * (1 + 2 * throttled_share_of_cpu()),
            setting_.guesses_threads ? std::log(guess.threads / most_threads()) / 2 : 0,
            has_bursts ? std::log(guess.burst_s / 1.5) / 1.5 : 0,
            has_bursts ? std::log(guess.burst_duty / 0.2) / 2 : 0,
            is_always_active() ? 0 : std::log1p(timers_per_s(guess)),
            guess.collector_share / 0.15,
            unevenness_error(guess)};
  }

  [[nodiscard]] Load load(const Guess& guess) const override {
    const double background = std::max(guess.background_share, timers_share(guess));
    const double mean_s = work_s() * (1 - background) * guess.work_share;
    Load load{.background_cpus = background * cpus_, .run_s = run_s(guess), .needs_whole_run = true};
    load.keys = {{"uncertainty",
                  {{"work", seen_.per_second.usage ? drift_of_observed_work : error_of_unobserved_work},
                   {"request_size", known_per_second_ ? 0 : error_of_guessed_size}}},
                 {"work", time_text(mean_s * (1 - guess.collector_share))},
                 {"work_distribution", "lognormal"},
                 {"work_spread", rounded(guess.work_spread)},
                 {"rate", rounded(per_second_)},
                 {"arrivals", "poisson"}};
    load.found = {fmt::format("arrivals: at random, {:.4g} a second", per_second_),
                  fmt::format("work: lognormal, {} on average, with a spread of {:.2g}",
                              readable_time(mean_s * (1 - guess.collector_share)), guess.work_spread)};
    if (setting_.guesses_threads) load.keys["threads"] = static_cast<int>(guess.threads);
    add_shape(load, guess);
    add_delays(load, guess);
    add_runtime(load, guess, mean_s);
    if (guess.background_share == 0 || !is_always_active())
      load.background_interval_s = rounded(1 / std::max(timers_per_s(guess), 0.05));
    add_doubts(load, guess);
    return load;
  }

 private:
  static constexpr double most_in_a_bunch = 2'000;
  static constexpr double shortest_burst_s = 0.25;  // a shorter one is as good as a bunch
  static constexpr double least_duty = 2e-4;

  // A request that has more CPU time than latency shows a background load. Each CPU on which a thread waits
  // counts towards the throttled time, for about half of a period.
  [[nodiscard]] Guess plain_start() const {
    const double waiting_threads =
        2 * seen_.per_second.throttled.value_or(HUGE_VAL) / throttled_share_of_time();
    return {
        .background_share = work_s() > 1.1 * mean_latency_s() ? 1 - 0.85 * mean_latency_s() / work_s() : 0,
        .bunch = 1.5,
        .threads = !setting_.guesses_threads ? setting_.threads
                   : throttled_share_of_time() > 0
                       ? std::clamp(std::ceil(waiting_threads), fewest_threads(), most_threads())
                       : most_threads()};
  }

  [[nodiscard]] std::vector<Guess> even_starts() const {
    std::vector<Guess> all{plain_start()};
    for (const double quotas : {0.1, 0.3, 1.0, 2.0, 4.0}) {
      if (quotas > 1 && !has_backlog()) break;
      const double bunch = std::min(quotas * busy_cpus() * setting_.period_s() / work_s(), most_in_a_bunch);
      if (bunch > all.back().bunch) all.emplace_back(plain_start()).bunch = bunch;
    }
    return all;
  }

  // The bursts must supply what the throttled periods use beyond the calm load. One that needs twice the
  // limit leaves a backlog as long as itself.
  [[nodiscard]] std::vector<Guess> bursty_starts() const {
    const double time = std::min(throttled_share_of_time(), 0.9);
    const double share = std::clamp(1.15 * time * (busy_cpus() - cpus_) / (cpus_ * (1 - time)), 0.05, 0.98);
    std::vector<Guess> all;
    for (const double overload : {1.0, 1.4, 2.0, 4.0}) {
      for (const double tails : {0.6, 1.2}) {
        Guess& guess = all.emplace_back(plain_start());
        guess.burst_share = share;
        guess.burst_s = std::clamp(tails * tail_s() / std::max(overload - 1, 0.25), shortest_burst_s, 600.0);
        guess.burst_duty =
            std::clamp(share * cpus_ / (overload * busy_cpus() - (1 - share) * cpus_), least_duty, 0.5);
      }
    }
    return all;
  }

  void add_shape(Load& load, const Guess& guess) const {
    if (guess.bunch > 1.005) load.keys["bunch"] = rounded(guess.bunch);
    if (guess.burst_size > 1) load.keys["batch"] = static_cast<int>(guess.burst_size);
    if (mean_bunch(guess) > 1.005)
      load.found.front() += fmt::format(", in bunches of {:.3g} on average", mean_bunch(guess));
    if (guess.burst_share == 0) return;
    const double length_s = every_s(guess) * guess.burst_duty;
    load.keys["bursts"] = {{"every", time_text(every_s(guess))},
                           {"length", time_text(length_s)},
                           {"share", rounded(guess.burst_share)}};
    load.found.push_back(fmt::format("bursts: one of {} in every {}, with {:.0f} % of the requests",
                                     readable_time(length_s), readable_time(every_s(guess)),
                                     100 * guess.burst_share));
  }

  void add_delays(Load& load, const Guess& guess) const {
    if (guess.outside_delay_s == 0) return;
    const int count = guess.delay_shape > 0 ? 250 : 1;
    std::vector<double> delays_s;
    double mean_s = 0;
    for (int index = 0; index < count; ++index) {
      const double medians = seen_.buckets->quantile_s((index + 0.5) / count) / median_s();
      delays_s.push_back(rounded(guess.outside_delay_s * std::pow(medians, guess.delay_shape)));
      mean_s += delays_s.back() / count;
    }
    load.keys["delay_samples"] = TimeList::text_of(delays_s);
    load.found.push_back(fmt::format("delay that needs no CPU: {} on average", readable_time(mean_s)));
  }

  void add_doubts(Load& load, const Guess& guess) const {
    if (!seen_.buckets) {
      load.assumptions.emplace_back(
          "counters do not fix a latency, and bursts of other lengths throttle alike; a histogram of "
          "latencies, or a log with durations, would settle it");
      load.guesses.push_back("a guessed length of bursts of " +
                             readable_time(every_s(guess) * guess.burst_duty));
    }
    if (!known_per_second_) load.guesses.push_back("a guessed request size of " + readable_time(work_s()));
    if (!seen_.per_second.usage) load.guesses.push_back(fmt::format("a guessed use of {:.2g} CPUs", cpus_));
  }

  // A period counts if a thread ran in it or in the one before. So a runtime's timers must supply the
  // wake-ups that the requests between bursts do not.
  [[nodiscard]] double timers_per_s(const Guess& guess) const {
    if (!(seen_.per_second.periods > 0) || seen_.per_second.periods_are_assumed) return 0;
    const double idle = std::max(1 - *seen_.per_second.periods * setting_.period_s(), 0.005);
    const double busy = std::min(std::max(throttled_share_of_time(), guess.burst_duty), 0.99);
    const double wake_ups = -std::log(idle / (1 - busy)) / (2 * setting_.period_s());
    return std::max(0.0, wake_ups - per_second_ * (1 - guess.burst_share) / mean_bunch(guess) *
                                        std::min(1.0, mean_bunch(guess) * work_s() / 1e-3));
  }

  // Only a thread that uses up its CPU's 1 ms of leftover runtime goes to the pool, and so makes a period
  // count.
  [[nodiscard]] double timers_share(const Guess& guess) const {
    constexpr double timer_work_s = 1e-3;
    const double most = throttled_share_of_time() > 0.01 ? 0.02 : 0.2;
    return timers_per_s(guess) < 0.5 ? 0 : std::min(timers_per_s(guess) * timer_work_s / cpus_, most);
  }

  // Bunches average out between two samples of the usage, and bursts of seconds do not. Neighbouring steps
  // are compared, as in Allan's variance, so that a slow trend does not count.
  [[nodiscard]] double unevenness_error(const Guess& guess) const {
    const auto& [step_s, steps] = seen_.steps;
    if (steps.size() < 4) return 0;
    double observed = 0;
    for (std::size_t index = 1; index < steps.size(); ++index)
      observed += std::pow((steps[index] - steps[index - 1]) * step_s, 2) / 2;
    observed /= static_cast<double>(steps.size() - 1);
    double expected = cpus_ * step_s * work_s() *
                      (std::pow(guess.work_spread, 2) + guess.burst_size * (2 * guess.bunch - 1));
    if (guess.burst_share > 0) {
      const double height = std::min(guess.burst_share * cpus_ / guess.burst_duty, busy_cpus());
      const double length_s = guess.burst_share * cpus_ * every_s(guess) / height;
      const auto variance = [&](double window_s) {
        return variance_in(window_s, height, length_s, every_s(guess));
      };
      expected += (1 - guess.burst_duty) * (2 * variance(step_s) - variance(2 * step_s) / 2);
    }
    const double jitter = std::pow(0.03 * cpus_ * step_s, 2);  // samples are not taken on time
    return std::log((expected + jitter) / (observed + jitter)) / 0.7;
  }

  // Enough requests for a steady p99, and enough periods for a throttled share.
  [[nodiscard]] double usual_run_s() const {
    const double many_s = judged_requests_ / per_second_;
    return std::max(std::clamp(100 * setting_.period_s(), many_s, longest_run_s()), 10 * setting_.period_s());
  }
  [[nodiscard]] double longest_run_s() const { return 4 * judged_requests_ / per_second_; }
  [[nodiscard]] double every_s(const Guess& guess) const {
    return rounded(std::min(guess.burst_s / guess.burst_duty, std::max(usual_run_s(), longest_run_s())));
  }
  [[nodiscard]] double run_s(const Guess& guess) const {
    constexpr double most_periods = 20'000;
    const double wanted_s = std::min(usual_run_s(), most_periods * setting_.period_s());
    return guess.burst_share > 0 ? every_s(guess) * std::max(1.0, std::round(wanted_s / every_s(guess)))
                                 : wanted_s;
  }

  [[nodiscard]] bool is_always_active() const {
    return seen_.per_second.periods > 0.985 / setting_.period_s();
  }
  [[nodiscard]] double throttled_share_of_time() const {
    return seen_.per_second.throttled_periods.value_or(0) * setting_.period_s();
  }
  [[nodiscard]] double throttled_share_of_cpu() const {
    return throttled_share_of_time() * busy_cpus() / cpus_;
  }
  [[nodiscard]] double tail_s() const { return seen_.buckets ? seen_.buckets->quantile_s(0.99) : 3; }
  [[nodiscard]] double busy_cpus() const {  // what it uses when it has more than enough to do
    const double threads = setting_.guesses_threads ? most_threads() : setting_.threads;
    return std::min({setting_.limit_cpus(), static_cast<double>(setting_.cpus), threads});
  }
  [[nodiscard]] double fewest_threads() const { return thread_counts_to_try(seen_, setting_).back(); }
  [[nodiscard]] double most_threads() const { return thread_counts_to_try(seen_, setting_).front(); }

  [[nodiscard]] double work_s() const { return cpus_ / per_second_; }
  [[nodiscard]] double median_s() const { return std::max(seen_.buckets->quantile_s(0.5), 1e-5); }
  [[nodiscard]] double mean_latency_s() const {
    return seen_.buckets ? seen_.buckets->mean_s.value_or(2 * median_s()) : HUGE_VAL;
  }
  [[nodiscard]] double guessed_work_s() const {
    return setting_.work_s.value_or(seen_.buckets ? median_s() / 2 : usual_work_s);
  }

  double judged_requests_;
  double cpus_ = seen_.per_second.usage.value_or(
      std::min(known_per_second_.value_or(0) * guessed_work_s(),
               std::min<double>(setting_.limit_cpus(), std::min(setting_.cpus, setting_.threads)) / 2));
  double per_second_ = known_per_second_.value_or(cpus_ / guessed_work_s());
};

}  // namespace

std::unique_ptr<SolvedFamily> shaped_loads(const Observation& seen, const Setting& setting, Effort effort) {
  return std::make_unique<ShapedLoads>(seen, setting, effort);
}

}  // namespace pinsim::observed
