// A limit that is too high costs little, and one that is too low costs latency. So throttling that was
// observed is enough to raise a limit, and only a fit that leaves nothing open may lower one.
#include "sim/analyses/fleet/verdict.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sim/analyses/service_fit/fit_observed.hpp"
#include "sim/analyses/service_fit/service_scenario.hpp"
#include "sim/io/progress.hpp"
#include "sim/scenario/kernels.hpp"
#include "sim/scenario/yaml.hpp"

namespace pinsim::fleet {
namespace {

using Verdict = Judgement::Verdict;

constexpr double tolerated_slowdown = 1.1;  // of p99

// Shares of periods that are throttled.
constexpr double hardly_any_share = 0.001;
constexpr double harmful_share = 0.05;
constexpr double backlog_share = 0.5;  // most requests then queue behind those of earlier periods

// Counters show nothing of the bursts below a limit, and a coarse histogram little. So a limit keeps this
// much of its room over the mean use. If bursts thin out exponentially and one period in 10,000 was
// throttled, then one in 500 will be, which p99 hardly shows.
constexpr double room_kept = 2.0 / 3;
constexpr double least_worthwhile_cut = 0.8;
constexpr double room_over_peak = 1.25;

constexpr int usual_node_cpus = 16;
constexpr std::string_view histogram_wanted = "a latency histogram with the pod's labels";

int cpus_of_node(const Workload& workload) {
  const double at_least = std::max(workload.busy.peak_cpus, workload.busy.limit_cpus.value_or(0));
  return workload.node_cpus.value_or(std::max(usual_node_cpus, static_cast<int>(std::ceil(2 * at_least))));
}

// As it was observed, and with no load.
Node scenario_of(const Workload& workload, const std::string& job) {
  const std::optional<double> limit_cpus = workload.busy.observed_limit_cpus();
  Json assumptions{"no other pod competes for the CPUs",
                   fmt::format("the kernel is {}, unless --set named another", long_term_kernel)};
  if (!workload.node_cpus)
    assumptions.push_back(
        fmt::format("the node has {} CPUs; machine_cpu_cores would tell", cpus_of_node(workload)));
  return observed::node_of(
      "", {{"assumptions", assumptions},
           {"machine", {{"nodes", 1}, {"cores_per_node", cpus_of_node(workload)}, {"threads_per_core", 1}}},
           {"kernel", long_term_kernel},
           {"cgroups",
            {{job,
              {{"limit", limit_cpus ? Json(*limit_cpus) : Json("max")},
               {"period", fmt::format("{}us", to_microseconds(workload.period_ns))}}}}},
           {"jobs",
            {{job,
              {{"type", "requests"}, {"cgroup", job}, {"threads", 1}, {"fit", {{"guessed_threads", 1}}}}}}}});
}

class Judge {
 public:
  Judge(Judgement& result, const Request& request) : result_(result), request_(request) {}

  // False if it takes a fit.
  bool decide_from_counters() {
    const observed::Setting setting = observed::ServiceScenario(document_, job_).setting();
    if (!busy_.observed_limit_cpus() && seen_.per_second.periods > 0)
      return say(Verdict::unknown, "it has a limit that no series gives; collect container_spec_cpu_quota");
    if (busy_.observed_limit_cpus() && seen_.is_saturated(setting)) {
      if (limit_cpus_ > observed_cpus_)
        return say(Verdict::unknown,
                   "it was saturated under a lower limit; ask again after its next busy hours");
      return say(Verdict::raise, "it is saturated, which hides its demand; double the limit and ask again");
    }
    if (!busy_.limit_cpus && !(seen_.buckets && busy_.is_settled))
      return say(Verdict::keep, "it has no limit");
    if (busy_.observed_limit_cpus() && !throttled_share(seen_.per_second)) {
      return say(Verdict::unknown,
                 "collect container_cpu_cfs_periods_total and container_cpu_cfs_throttled_periods_total");
    }
    if (!busy_.is_settled) return say(Verdict::unknown, "only its start-up was seen; ask again later");
    if (seen_.buckets || (is_throttled() && !request_.target_s)) return false;
    if (is_calm())
      return say(Verdict::keep,
                 fmt::format("it is not throttled; to lower it, collect {}", histogram_wanted));
    return say(Verdict::unknown,
               fmt::format("to tell what throttling costs it, collect {}", histogram_wanted));
  }

  void decide_from_fit() {
    const ObservedFit fit = fit_observed(document_, {{}, [this](const observed::Setting&) { return seen_; }},
                                         job_, runner_, observed::Effort::quick);
    fitted_ = with_overrides(fit.document, {limit_override(job_, limit_cpus_)});
    result_.scenario = to_yaml(to_json(fitted_));
    const double least_cpus = find_least_limit();
    const std::string doubt = doubt_about(fit);
    if (doubt.empty()) {
      LimitCurve as_it_is({fitted_}, job_, runner_);
      result_.p99_s = as_it_is.p99_s(limit_cpus_);
      result_.unlimited_p99_s = as_it_is.p99_s(LimitCurve::no_limit);
      result_.least_cpus = least_cpus;
    }

    if (!busy_.limit_cpus) {
      say(Verdict::keep, "it has no limit");
    } else if (least_cpus > limit_cpus_ && (doubt.empty() ? !is_calm() : is_throttled())) {
      say(Verdict::raise, doubt.empty() ? note_on_raise() : "the amount is an estimate: " + doubt,
          least_cpus);
    } else if (!doubt.empty()) {
      say(is_calm() ? Verdict::keep : Verdict::unknown, (is_calm() ? "it is not throttled; " : "") + doubt);
    } else if (result_.misses_target) {
      say(Verdict::keep, "");
    } else {
      consider_lowering(least_cpus, fit_record_of(fit.document, job_).guessed_threads);
    }
    if (result_.misses_target)
      result_.reason +=
          fmt::format("{}p99 is over the target whatever the limit, so this is by the 10 % rule",
                      result_.reason.empty() ? "" : "; ");
  }

 private:
  bool say(Verdict verdict, std::string reason, std::optional<double> advised_cpus = {}) {
    result_.verdict = verdict;
    result_.reason = std::move(reason);
    result_.advised_cpus = verdict == Verdict::keep ? busy_.limit_cpus : advised_cpus;
    return true;
  }

  [[nodiscard]] bool is_calm() const {
    const std::optional<double> share = throttled_share(seen_.per_second);
    return share && *share <= hardly_any_share && observed_cpus_ <= limit_cpus_;
  }

  [[nodiscard]] bool is_throttled() const {
    return busy_.throttled_share >= harmful_share || seen_.per_second.usage > limit_cpus_;
  }

  [[nodiscard]] std::string doubt_about(const ObservedFit& fit) const {
    if (!seen_.buckets) return fmt::format("collect {}", histogram_wanted);
    return fit.undecided.empty() ? "" : fmt::format("collect {}", fmt::join(fit.undecided, ", and "));
  }

  [[nodiscard]] std::string note_on_raise() const {
    if (throttled_share(seen_.per_second) > backlog_share)
      return "its backlog hides how its requests bunch, so it may need more; ask again after this step";
    const bool holds_today = result_.p99_s <= bound_.given(*result_.unlimited_p99_s);
    return holds_today ? "its limit is enough now, but not with 10 % more CPU time" : "";
  }

  [[nodiscard]] Variant with_more_work() const {
    return {fitted_, {make_override("jobs.*.work_scale", fmt::to_string(cpu_time_margin), "the margin")}};
  }

  // It is today's limit or less exactly if today's holds, which need not be a round one.
  double find_least_limit() {
    LimitCurve curve(with_more_work(), job_, runner_);
    if (request_.target_s)
      result_.misses_target = !curve.holds(LimitCurve::no_limit, {.time_s = *request_.target_s});
    if (request_.target_s && !result_.misses_target) bound_ = {.time_s = *request_.target_s};
    const double used_cpus = cpu_time_margin * *seen_.per_second.usage;
    const double node_cpus = cpus_of_node(workload_);
    const double least_cpus = curve.holds(limit_cpus_, bound_)
                                  ? curve.least_limit(used_cpus, std::min(limit_cpus_, node_cpus), bound_)
                                  : curve.least_limit(std::max(limit_cpus_, used_cpus), node_cpus, bound_);
    if (request_.draws_curves && seen_.buckets) {
      for (const double times : {0.3, 0.4, 0.5, 0.6, 0.7, 0.85, 1.0, 1.3, 1.7}) {
        if (times * least_cpus > used_cpus) curve.p99_s(round_limit_up(times * least_cpus));
      }
      result_.curve = curve.points();
      result_.bound_s = bound_.given(curve.p99_s(LimitCurve::no_limit));
    }
    return least_cpus;
  }

  void consider_lowering(double least_cpus, std::optional<int> guessed_threads) {
    const double used_cpus = *seen_.per_second.usage;
    const double one_step_cpus = cpu_time_margin * used_cpus + room_kept * (limit_cpus_ - used_cpus);
    const double floor_cpus = std::max(one_step_cpus, room_over_peak * busy_.peak_cpus);
    double advised_cpus = round_limit_up(std::max(least_cpus, floor_cpus));
    const double worthwhile_cpus = least_worthwhile_cut * limit_cpus_;

    // A thread on each CPU spends the quota soonest.
    if (advised_cpus <= worthwhile_cpus && guessed_threads && *guessed_threads < cpus_of_node(workload_)) {
      Variant widest = with_more_work();
      widest.overrides.push_back(
          make_override("jobs." + job_ + ".threads", fmt::to_string(cpus_of_node(workload_)), "the node"));
      if (LimitCurve curve(widest, job_, runner_); !curve.holds(advised_cpus, bound_))
        advised_cpus = curve.least_limit(advised_cpus, limit_cpus_, bound_);
    }
    const double throttled_elsewhere =
        busy_.peak_throttled_per_s - 2 * seen_.per_second.throttled_periods.value_or(0);
    if (advised_cpus > worthwhile_cpus) {
      say(Verdict::keep, "");
    } else if (busy_.is_brief) {
      say(Verdict::keep, "it is too new to lower; ask again after a day");
    } else if (throttled_elsewhere * to_seconds(workload_.period_ns) > hardly_any_share) {
      say(Verdict::keep, "its busy hours need less, but it is throttled at other times, such as its start");
    } else {
      const bool is_one_step = least_cpus < advised_cpus && advised_cpus == round_limit_up(one_step_cpus);
      say(Verdict::lower, is_one_step ? "it may need less still; ask again after this step" : "",
          advised_cpus);
    }
  }

  Judgement& result_;
  const Request& request_;
  Runner runner_{{.workers = 1}};
  const Workload& workload_ = result_.workload;
  const BusyHours& busy_ = workload_.busy;
  const observed::Observation& seen_ = workload_.seen;
  const std::string job_ = scenario_name(workload_.name + "-" + workload_.container);
  const double limit_cpus_ = busy_.limit_cpus.value_or(LimitCurve::no_limit);
  const double observed_cpus_ = busy_.observed_limit_cpus().value_or(LimitCurve::no_limit);
  const Node document_ = with_overrides(scenario_of(workload_, job_), request_.sets);
  Node fitted_{};
  Bound bound_{.of_unlimited = tolerated_slowdown};
};

// A judgement comes back from its child process as figures.
constexpr std::array judged_numbers{&Judgement::advised_cpus, &Judgement::p99_s, &Judgement::unlimited_p99_s,
                                    &Judgement::least_cpus, &Judgement::bound_s};

Result fit_in_child(Judgement judgement, const Request& request) try {
  Judge(judgement, request).decide_from_fit();
  Json numbers = Json::array();  // in which one that is not finite becomes null
  for (const auto number : judged_numbers) numbers.push_back((judgement.*number).value_or(NAN));
  const Json all{judgement.verdict,  judgement.misses_target, judgement.reason,
                 judgement.scenario, judgement.curve,         numbers};
  Result result;
  result.figures.push_back({"judgement", json_text(all)});
  return result;
} catch (const Interrupted&) {
  throw std::runtime_error("it was interrupted");
}

void take_from_child(const Trial& trial, Judgement& judgement) {
  if (!trial.ok()) {
    judgement.reason = "it could not be fitted: " + trial.reason;
    return;
  }
  Json numbers;
  std::tie(judgement.verdict, judgement.misses_target, judgement.reason, judgement.scenario, judgement.curve,
           numbers) =
      Json::parse(std::get<std::string>(trial["judgement"]))
          .get<std::tuple<Verdict, bool, std::string, std::string, std::map<double, double>, Json>>();
  for (std::size_t index = 0; index < judged_numbers.size(); ++index)
    judgement.*judged_numbers[index] = as_number(to_figure_value(numbers[index]));
}

}  // namespace

double Judgement::added_cpus() const {
  return advised_cpus ? (*advised_cpus - *workload.busy.limit_cpus) * workload.replicas : 0;
}

// Each step of a fit waits for the last, so it is the workloads that run side by side.
std::vector<Judgement> judge(std::vector<Workload> workloads, const Request& request,
                             const PoolOptions& pool) {
  std::vector<Judgement> all;
  std::vector<std::size_t> to_fit;
  for (Workload& workload : workloads) {
    all.push_back({std::move(workload)});
    if (!Judge(all.back(), request).decide_from_counters()) to_fit.push_back(all.size() - 1);
  }
  Progress progress("fitting", to_fit.size());
  run_each(
      to_fit.size(), [&](std::size_t index) { return fit_in_child(all[to_fit[index]], request); },
      [&](std::size_t index, const Trial& trial) {
        take_from_child(trial, all[to_fit[index]]);
        progress.advance();
      },
      pool);
  return all;
}

void sort_worst_first(std::vector<Judgement>& judgements) {
  std::ranges::stable_sort(judgements, {}, [](const Judgement& each) {
    return std::tuple(each.verdict, -each.workload.busy.throttled_share.value_or(0), each.added_cpus());
  });
}

std::string scenario_name(const std::string& text) {
  std::string name = text;
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; }, '-');
  return name;
}

}  // namespace pinsim::fleet
