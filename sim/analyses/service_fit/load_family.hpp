// The loads that might explain an observation. A family turns a guess at what the files cannot show into the
// keys of a `requests` job, and says which guesses are worth trying. load_search.hpp simulates those, and
// keeps the one that is closest to what was observed.
#pragma once

#include <memory>

#include "sim/analyses/service_fit/observation.hpp"
#include "sim/analyses/study/least_squares.hpp"
#include "sim/io/json.hpp"

namespace pinsim::observed {

enum class Effort { quick, full };  // about 2 s of CPU for a histogram, or about 10 s

struct Guess {
  double outside_delay_s = 0;   // of each request's latency, spent before it reaches the service
  double background_share = 0;  // of the cgroup's CPU time, used by something other than requests

  // Of the remaining CPU time, the share that the job's `work` must supply. The scenario's own steps,
  // collector and other jobs use the rest.
  double work_share = 1;

  // A garbage collector's share of the CPU time, what one collection takes of it, and 1 if it pauses the
  // pool.
  double collector_share = 0;
  double collection_s = 0;
  double collector_pauses = 0;
  double collector_kind = 0;  // picks those three from a family's list
  double preempts = 0;        // 1 if long requests make way for others

  // Where each request's work is recovered from the log: see work_recovery.hpp.
  //
  // The CPUs that each further request in service keeps busy: 1 if threads run in parallel, 0 if they take
  // turns.
  double parallel_gain = 1;
  // A second in service costs CPU time in proportion to how full its period is, raised to this power.
  double busy_exponent = 0;
  // 0 if a slow request had more work, and 1 if all have the same work and a slow one waited for I/O.
  double work_equality = 0;
  // How long after a refill of the quota the first answers come, so how much earlier periods start.
  double first_answer_s = 0;

  // Where work is drawn at random.
  double burst_size = 1;    // in usual requests: 3 is a batch of three, and 0.5 one request of half the work
  double work_spread = 1;   // of the lognormal law
  double usage_factor = 1;  // multiplies an estimate of the CPU use, where that was not observed

  // Where the shape of the traffic is solved for.
  double bunch = 1;
  double burst_share = 0;  // of the requests
  double burst_s = 0;
  double burst_duty = 0;   // the bursts' share of the time
  double delay_shape = 0;  // 0 if all have the same delay, and 1 if delays are spread as the latencies are
  double threads = 0;

  // Where the service was throttled all the time.
  double clients = 1;

  auto operator<=>(const Guess&) const = default;
};

struct Unknown {
  double Guess::* value;
  std::vector<double> candidates;  // the first is taken unless another is clearly better
  double boldness = 1;             // multiplies the gain that counts as clear
  bool last_is_apart =
      false;  // the other unknowns mean something else with it, so it gets a search of its own
};

struct Load {
  Json keys = Json::object();  // of the job
  double background_cpus = 0;
  double background_interval_s = 0.02;
  double run_s = 0;                  // long enough to judge it
  bool needs_whole_run = false;      // so a shorter `duration` gives way
  std::optional<double> phase_s{};   // that puts the periods where they were
  std::vector<std::string> found{};  // in words
  std::vector<std::string> assumptions{};
  std::vector<std::string> guesses{};  // what advice must say that its gains rest on
};

class LoadFamily {
 public:
  LoadFamily(const Observation& seen, const Setting& setting) : seen_(seen), setting_(setting) {}
  virtual ~LoadFamily() = default;

  [[nodiscard]] virtual Load load(const Guess& guess) const = 0;

 protected:
  // For the job's `uncertainty`, as standard deviations of logarithms. The first is how far a service's CPU
  // time moved between recorded runs of the same requests. The second is assumed.
  static constexpr double drift_of_observed_work = 0.06;
  static constexpr double error_of_unobserved_work = 0.3;
  static constexpr double error_of_guessed_size = 1;

  static constexpr double usual_work_s = 0.005;  // assumed, where nothing tells the size of a request

  [[nodiscard]] Unknown outside_delay() const;
  [[nodiscard]] Unknown background_share() const;
  [[nodiscard]] double background_cpus(const Guess& guess) const {
    return guess.background_share * seen_.per_second.usage.value_or(0);
  }

  [[nodiscard]] bool may_have_collector() const {
    return seen_.per_second.usage && !setting_.has_collector && setting_.cpus > 1;
  }

  // The keys for threads that take turns, for preemption and for a collector. `cpu_s` is all of the CPU time
  // for one request.
  void add_runtime(Load& load, const Guess& guess, double cpu_s) const;

  const Observation& seen_;
  const Setting& setting_;
  std::optional<double> known_per_second_ = seen_.log              ? seen_.log->per_second()
                                            : seen_.requests_per_s ? seen_.requests_per_s
                                                                   : setting_.requests_per_s;
};

// One that lists the values of each unknown that are worth trying.
class ListedFamily : public LoadFamily {
 public:
  using LoadFamily::LoadFamily;

  [[nodiscard]] virtual std::vector<Unknown> unknowns() const = 0;  // in the order in which to settle them
};

struct Range {
  double Guess::* value;
  Bounds bounds;
};

// A guess with another mechanism than the best so far.
struct Rival {
  Guess start;
  double least_gain;  // in the cost of least squares
};

// One whose unknowns may take any value in a range.
class SolvedFamily : public LoadFamily {
 public:
  using LoadFamily::LoadFamily;

  [[nodiscard]] virtual std::vector<Guess> starts(bool with_bursts) const = 0;
  [[nodiscard]] virtual bool has_backlog() const = 0;  // most requests queue behind those of earlier periods
  [[nodiscard]] virtual std::vector<Rival> rivals(const Guess& best) const = 0;
  [[nodiscard]] virtual std::vector<Range> ranges(const Guess& start) const = 0;
  [[nodiscard]] virtual Residuals oddities(const Guess& guess) const = 0;  // in standard deviations
};

// For a job whose threads no file gives, in falling order. The large pool comes first, since most runtimes
// size theirs by the host's CPUs.
std::vector<int> thread_counts_to_try(const Observation& seen, const Setting& setting);

// Bunches and bursts of requests with lognormal work, for a histogram, or for counters that show long bursts.
std::unique_ptr<SolvedFamily> shaped_loads(const Observation& seen, const Setting& setting, Effort effort);

// The log's own arrivals, each with its own work. It needs durations, and times finer than a period.
std::unique_ptr<ListedFamily> replayed_loads(const Observation& seen, const Setting& setting);

// Batches of requests with lognormal work, for when single requests cannot be followed.
std::unique_ptr<ListedFamily> random_loads(const Observation& seen, const Setting& setting);

// Clients that never pause, for counters that show nothing but the limit.
std::unique_ptr<ListedFamily> saturated_loads(const Observation& seen, const Setting& setting);

// The family that uses the most of what was seen. Throws InputError if that is too little for any.
std::unique_ptr<ListedFamily> family_for(const Observation& seen, const Setting& setting);

}  // namespace pinsim::observed
