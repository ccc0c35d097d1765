#include "sim/analyses/service_fit/comparison.hpp"

#include <fmt/format.h>

#include "sim/io/statistics.hpp"

namespace pinsim::observed {

Comparison::Comparison(const Observation& seen, const Setting& setting) : job_(setting.job) {
  const Counters& rates = seen.per_second;
  const std::string job = "jobs." + setting.job + ".";
  const std::string cgroup = setting.cgroup ? "cgroups." + *setting.counted_cgroup(rates) + "." : job;
  if (rates.usage) {
    targets_.push_back({.figure = cgroup + "usage_cpus",
                        .name = "usage",
                        .observed = *rates.usage,
                        .tolerance = 0.1,
                        .counter = cgroup + (setting.cgroup ? "usage_usec" : "cpu_s"),
                        .counter_unit = setting.cgroup ? 1e-6 : 1});
  }
  const bool counts_periods = !std::isinf(setting.quota_s) && rates.periods > 0;
  if (counts_periods && !rates.periods_are_assumed) {
    targets_.push_back({.figure = cgroup + "active_periods_share",
                        .name = "active periods share",
                        .observed = *rates.periods * setting.period_s(),
                        .tolerance = 0.1,
                        .slack = 0.1,
                        .counter = cgroup + "nr_periods",
                        .counter_unit = setting.period_s(),
                        .noise = 0.04});
  }
  if (counts_periods && rates.throttled_periods) {
    targets_.push_back({.figure = cgroup + "throttled_share",
                        .name = "throttled share",
                        .observed = *rates.throttled_periods / *rates.periods,
                        .tolerance = 0.1,
                        .slack = 0.2,
                        .noise = 0.04});
  }
  if (!rates.periods && rates.throttled_periods && !std::isinf(setting.quota_s)) {
    targets_.push_back({.figure = cgroup + "throttled_periods_share",
                        .name = "throttled share of all periods",
                        .observed = *rates.throttled_periods * setting.period_s(),
                        .tolerance = 0.1,
                        .slack = 0.2,
                        .counter = cgroup + "nr_throttled",
                        .counter_unit = setting.period_s(),
                        .noise = 0.04});
  }
  // It counts each CPU on which any thread woke, so it depends on much that a load leaves out.
  if (rates.throttled && (counts_periods || (!rates.periods && !std::isinf(setting.quota_s)))) {
    targets_.push_back({.figure = cgroup + "throttled_seconds_per_s",
                        .name = "throttled seconds",
                        .observed = *rates.throttled,
                        .tolerance = 1,
                        .slack = 0.01,
                        .counter = cgroup + "throttled_usec",
                        .counter_unit = 1e-6,
                        .noise = 0.15});
  }
  if (seen.has_latencies()) {
    add_latency("mean", seen.log->mean_latency_s, 0.25);
    for (const int percent : {50, 90, 99})
      add_latency(fmt::format("p{}", percent), seen.log->latency_s(10 * percent), 0.3);
  } else if (seen.buckets) {
    add_buckets(*seen.buckets);
  }
}

void Comparison::add_latency(const std::string& which, double observed_s, double tolerance) {
  targets_.push_back({.figure = fmt::format("jobs.{}.latency_{}_s", job_, which),
                      .name = "latency " + which,
                      .observed = observed_s,
                      .tolerance = tolerance,
                      .slack = 1e-3});  // many logs have no finer unit
}

// A bound is an exact quantile, so the fit needs no interpolation. Of a native histogram's many, a few will
// do.
void Comparison::add_buckets(const LatencyBuckets& buckets) {
  if (buckets.mean_s) {
    add_latency("mean", *buckets.mean_s, 0.25);
    targets_.back().noise = 0.04;
  }
  if (std::isinf(buckets.cumulative.front().up_to_s)) return;
  for (const int percent : {50, 90, 99}) {
    add_latency(fmt::format("p{}", percent), buckets.quantile_s(percent / 100.0), 0.3);
    targets_.back().bucket = buckets.bounds_around_s(percent / 100.0);
  }
  const auto add = [&](double share, double least_s, double most_s) {
    const double requests_beyond = std::min(buckets.requests, 10'000.0) * std::min(share, 1 - share);
    quantiles_.push_back({static_cast<int>(std::lround(1000 * share)), least_s, most_s,
                          std::hypot(share < 0.4 ? 0.15 : 0.05, 0.2 / std::sqrt(requests_beyond))});
  };
  constexpr double lowest = 0.05;
  constexpr double highest = 0.997;
  for (const double share : {lowest, 0.99, highest}) {
    const auto [least_s, most_s] = buckets.bounds_around_s(share);
    add(share, least_s, most_s);
  }
  double last_odds = 0;
  for (const auto [up_to_s, requests] : buckets.cumulative) {
    const double share = requests / buckets.cumulative.back().requests;
    if (share < lowest || share > highest || share / (1 - share) < 1.5 * last_odds) continue;
    last_odds = share / (1 - share);
    add(share, up_to_s, up_to_s);
  }
}

Result Comparison::simulate(Scenario& scenario) const {
  Result result = pinsim::simulate(scenario);
  const Histogram latencies = *std::ranges::find(scenario.jobs, job_, &JobSpec::name)->job->latencies();
  for (const Quantile& quantile : quantiles_) {
    result.figures.push_back({fmt::format("quantiles.{}", &quantile - quantiles_.data()),
                              to_seconds(latencies.per_mille(quantile.per_mille))});
  }
  return result;
}

std::vector<double> Comparison::residuals(const Trial& trial) const {
  const auto error = [](double simulated, double observed, double slack) {
    return std::log((simulated + slack + 1e-12) / (observed + slack + 1e-12));
  };
  std::vector<double> all;
  all.reserve(targets_.size() + quantiles_.size());
  for (const Target& target : targets_)
    all.push_back(error(target.in(trial), target.observed, target.slack / 10) / target.noise);
  for (const Quantile& quantile : quantiles_) {
    const double time_s =
        trial.number(fmt::format("quantiles.{}", &quantile - quantiles_.data())).value_or(0);
    all.push_back(error(time_s, std::clamp(time_s, quantile.least_s, quantile.most_s), 1e-4) /
                  quantile.noise);
  }
  return all;
}

double Comparison::Target::in(const Trial& trial) const {
  if (counter.empty()) return trial.number(figure).value_or(0);
  return trial.number(counter).value_or(0) * counter_unit / trial.number("run.end_s").value_or(1);
}

double Comparison::Target::error(double simulated) const {
  const double nearest = bucket ? std::clamp(simulated, bucket->first, bucket->second) : observed;
  return std::log((simulated + slack + 1e-12) / (nearest + slack)) / std::log1p(tolerance);
}

double Comparison::misfit(const Trial& trial) const {
  double sum = 0;
  for (const Target& target : targets_) sum += std::pow(target.error(target.in(trial)), 2);
  return sum;
}

double Comparison::usage_ratio(const Trial& trial) const {
  const bool knows_usage = !targets_.empty() && targets_.front().figure.ends_with("usage_cpus");
  return knows_usage ? targets_.front().in(trial) / targets_.front().observed : 1;
}

std::vector<ComparedFigure> Comparison::figures(const std::vector<Trial>& seeds) const {
  std::vector<ComparedFigure> all;
  for (const Target& target : targets_) {
    std::vector<double> values;
    std::ranges::transform(seeds, std::back_inserter(values),
                           [&](const Trial& trial) { return target.in(trial); });
    const double median = median_of(values);
    all.push_back({target.figure, target.name, target.observed, median, std::abs(target.error(median)) <= 1});
  }
  return all;
}

}  // namespace pinsim::observed
