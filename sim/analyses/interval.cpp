#include "sim/analyses/interval.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace pinsim {
namespace {

constexpr double model_error = 0.04;  // a standard deviation: what no setting of the values mends

// Counts and sizes that follow from the scenario have no error of the model's. In the CPUs that are kept busy
// it cancels out.
bool is_exact(const Figure& figure) {
  const bool is_the_baseline = figure.path.ends_with("speedup") && as_number(figure.value) == 1;
  return is_the_baseline || figure.path.ends_with(".mean_cpus") || figure.path.starts_with("topology.") ||
         figure.path.starts_with("run.") ||
         (std::holds_alternative<std::int64_t>(figure.value) && !figure.path.starts_with("cgroups."));
}

// Whether a figure is the length of a job that lasts to the end of the scenario's duration.
bool is_fixed_length(const std::string& path, const std::string& job, const Trial& centre,
                     std::optional<Nanos> duration_ns) {
  const bool is_length = path == job + "time_s" || path == job + "mean_time_s" || path == job + "end_s";
  return is_length && duration_ns && centre.number(job + "end_s") == to_seconds(*duration_ns);
}

// No share is above 1. Memory comes whole from one node or another, so it goes no further than it was seen
// to.
void keep_possible(Interval& interval, const std::string& path, double value,
                   std::span<const double> varied) {
  if (path.ends_with("_share")) interval.high = std::min(interval.high, std::max(1.0, value));
  if (!path.ends_with("_bytes")) return;
  interval.low = interval.high = value;
  for (const double other : varied) {
    interval.low = std::fmin(interval.low, other);
    interval.high = std::fmax(interval.high, other);
  }
}

Interval widened(double value, std::span<const double> varied, double own_error) {
  const bool in_logarithms =
      value > 0 && std::ranges::none_of(varied, [](double other) { return other <= 0; });
  const auto change = [&](double other) {
    return std::isnan(other) ? 0 : in_logarithms ? std::log(other / value) : other - value;
  };
  const double own = ninetieth_percentile * own_error * (in_logarithms ? 1 : value);
  Interval interval;
  double up = own;
  double down = own;
  double widest = 2 * own;
  const auto add = [&](double one, double other, std::string_view name, std::string_view remedy) {
    const auto [least, most] = std::minmax({one, other, 0.0});
    up = std::hypot(up, most);
    down = std::hypot(down, least);
    if (most - least > widest)
      std::tie(widest, interval.least_known, interval.remedy) = std::tuple(most - least, name, remedy);
  };
  for (std::size_t index = 0; index < unknown_count; ++index)
    add(change(varied[2 * index]), change(varied[2 * index + 1]), unknowns[index].name,
        unknowns[index].remedy);

  double sum = 0;
  double squares = 0;
  double least = 0;  // a convoy has a few states and no bell curve, so each one that was seen is kept inside
  double most = 0;
  for (const double other : varied.last(other_seeds)) {
    least = std::min(least, change(other));
    most = std::max(most, change(other));
    sum += change(other);
    squares += change(other) * change(other);
  }
  const double mean = sum / (other_seeds + 1);
  const double reach = ninetieth_percentile * std::sqrt(std::max(squares - sum * mean, 0.0) / other_seeds);
  add(std::min(mean - reach, least), std::max(mean + reach, most),
      "chance, such as where threads land, when a period starts and who wins a lock", "");

  interval.low = in_logarithms ? value * std::exp(-down) : std::max(value - down, 0.0);
  interval.high = in_logarithms ? value * std::exp(up) : value + up;
  return interval;
}

}  // namespace

Interval interval_around(double value, std::span<const double> varied) {
  return widened(value, varied, model_error);
}

std::string interval_path(std::string_view figure, std::string_view end) {
  return fmt::format("interval.{}.{}", figure, end);
}

void add_intervals(Trial& summary, const Trial& centre, std::span<const Trial> varied,
                   std::optional<Nanos> duration_ns) {
  if (!summary.ok()) return;
  for (std::size_t index = 0; index < centre.figures.size(); ++index) {
    const Figure& figure = centre.figures[index];
    if (std::holds_alternative<std::string>(figure.value)) continue;
    const std::optional<double> value = as_number(summary.figures[index].value);
    const double own = as_number(figure.value).value_or(0);
    const std::string job =
        figure.path.starts_with("jobs.") ? figure.path.substr(0, figure.path.find('.', 5) + 1) : "";
    std::vector<double> others;
    for (const Trial& trial : varied) {  // a job that ended in another way says nothing of this figure
      const bool compares = trial.ok() && trial[job + "status"] == centre[job + "status"];
      const double other = compares ? as_number(trial.figures[index].value).value_or(NAN) : NAN;
      others.push_back(own > 0 ? other / own * value.value_or(0) : other);
    }
    const bool has_no_error = is_exact(figure) || is_fixed_length(figure.path, job, centre, duration_ns);
    Interval interval = widened(value.value_or(0), others, has_no_error ? 0 : model_error);
    keep_possible(interval, figure.path, value.value_or(0), others);
    summary.figures.push_back(
        {interval_path(figure.path, "low"), value ? FigureValue(interval.low) : FigureValue()});
    summary.figures.push_back(
        {interval_path(figure.path, "high"), value ? FigureValue(interval.high) : FigureValue()});

    const bool leads = figure.path == job + "time_s" || figure.path == job + "latency_p99_s";
    if (!leads || !value || interval.least_known.empty()) continue;
    summary.remarks.note(
        fmt::format("the interval of {} is widened most by {}{}", figure.path, interval.least_known,
                    interval.remedy.empty() ? "" : fmt::format("; {} would settle that", interval.remedy)));
  }
}

}  // namespace pinsim
