#include "sim/analyses/fleet/limit_curve.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sim/experiment/race.hpp"
#include "sim/experiment/summary.hpp"
#include "sim/io/statistics.hpp"

namespace pinsim::fleet {
namespace {

constexpr int curve_seeds = 3;

}  // namespace

double round_limit_up(double cpus) {
  for (double decade = 1;; decade *= 10) {
    for (const int lead :
         {10, 11, 12, 13, 14, 15, 16, 18, 20, 22, 25, 28, 30, 35, 40, 45, 50, 55, 60, 70, 80, 90}) {
      const double millicpus = lead * decade;
      if (std::fmod(millicpus, 10) == 0 && millicpus / 1e3 >= cpus) return millicpus / 1e3;
    }
  }
}

Override limit_override(const std::string& cgroup, double limit_cpus) {
  return make_override("cgroups." + cgroup + ".limit",
                       std::isinf(limit_cpus) ? "max" : fmt::to_string(limit_cpus), "the limit");
}

Variant LimitCurve::under(double limit_cpus) const {
  Variant limited = service_;
  limited.overrides.push_back(limit_override(job_, limit_cpus));
  return limited;
}

double LimitCurve::p99_in(const Trial& trial) const {
  if (!trial.ok()) throw std::runtime_error("a simulation failed: " + trial.reason);
  return failed_job(trial).empty() ? trial.number("jobs." + job_ + ".latency_p99_s").value_or(HUGE_VAL)
                                   : HUGE_VAL;
}

const std::vector<double>& LimitCurve::p99s_s(double limit_cpus) {
  std::vector<double>& times_s = by_limit_[limit_cpus];
  if (!times_s.empty()) return times_s;
  for (const Trial& trial : runner_.run(on_seeds(under(limit_cpus), curve_seeds)))
    times_s.push_back(p99_in(trial));
  return times_s;
}

double LimitCurve::p99_s(double limit_cpus) { return pinsim::mean_of(p99s_s(limit_cpus)); }

// A seed has the same requests under every limit, so its own two runs are compared.
bool LimitCurve::holds(double limit_cpus, Bound bound) {
  return std::ranges::equal(p99s_s(limit_cpus), p99s_s(no_limit), [bound](double time_s, double unlimited_s) {
    return time_s <= bound.given(unlimited_s);
  });
}

// Each seed has its own bound, so the race is of the first alone.
double LimitCurve::least_limit(double too_few_cpus, double enough_cpus, Bound bound) {
  const auto next_above = [](double cpus) { return round_limit_up(std::nextafter(cpus, HUGE_VAL)); };
  std::vector<double> limits;
  std::vector<Variant> ladder;
  for (double cpus = next_above(too_few_cpus); cpus < enough_cpus; cpus = next_above(cpus)) {
    limits.push_back(cpus);
    ladder.push_back(under(cpus));
  }
  const double first_bound_s = bound.given(p99s_s(no_limit).front());
  const std::optional<std::size_t> lowest = first_that_holds(
      runner_, ladder, 1, [&](const Trial& trial) { return p99_in(trial) <= first_bound_s; });
  for (std::size_t rung = lowest.value_or(limits.size()); rung < limits.size(); ++rung) {
    if (holds(limits[rung], bound)) return limits[rung];
  }
  return enough_cpus;
}

std::map<double, double> LimitCurve::points() {
  std::map<double, double> all;
  for (const auto& [limit_cpus, times_s] : by_limit_) {
    if (std::isfinite(limit_cpus * p99_s(limit_cpus))) all[limit_cpus] = p99_s(limit_cpus);
  }
  return all;
}

}  // namespace pinsim::fleet
