#include "sim/analyses/study/rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "sim/experiment/summary.hpp"
#include "sim/io/statistics.hpp"
#include "sim/io/text.hpp"
#include "sim/scenario/values.hpp"

namespace pinsim {
namespace {

constexpr std::size_t max_simulations = 100'000;
constexpr std::size_t max_readings = 1'000'000;

// What a figure is multiplied by to give it in a column's unit.
double unit_scale(const Study::Measure& measure, const std::string& figure) {
  if (measure.unit.is_null()) return 1;
  const bool has_amount = std::isdigit(static_cast<unsigned char>(measure.unit.text[0])) != 0;  // 4KiB/s
  const std::string one = (has_amount ? "" : "1") + measure.unit.text;
  const std::string path = fmt::format("measures.{}.unit", measure.name);
  try {
    if (figure.ends_with("_share") && one == "1%") return 100;
    if (figure.ends_with("_bytes_per_s")) return 1 / parse_quantity(Kind::rate, one);
    if (figure.ends_with("_bytes")) return 1 / parse_quantity(Kind::size, one);
    if (figure.ends_with("_usec")) return microsecond / parse_quantity(Kind::duration, one);
    if (figure.ends_with("_s") && !figure.ends_with("_per_s"))
      return second / parse_quantity(Kind::duration, one);
  } catch (const BadValue& bad) {
    measure.unit.place.fail(path, bad.what());
  }
  measure.unit.place.fail(path, fmt::format("{} cannot be given in {}", figure, measure.unit.text));
}

Observation observe(const Study& study, std::size_t row, std::size_t index) {
  const Study::Measure& measure = study.measures[index];
  Observation seen{&study, row, index, study.fill(measure.figure.text, row)};
  seen.scale = unit_scale(measure, seen.figure);
  seen.low = seen.high = seen.measured = study.table.number(row, measure.column);
  if (seen.measured < 0) study.table.fail(row, measure.column + ": a measurement cannot be negative");
  if (!measure.min_column.empty()) {
    seen.low = study.table.number(row, measure.min_column);
    seen.high = study.table.number(row, measure.max_column);
    if (seen.measured < seen.low || seen.measured > seen.high) {
      study.table.fail(row, fmt::format("{} is not between {} and {}", measure.column, measure.min_column,
                                        measure.max_column));
    }
  }
  seen.low -= measure.rounded_to / 2;
  seen.high += measure.rounded_to / 2;
  return seen;
}

// A quick failure must not pass for a quick job.
Reading read_figure(const Trial& trial, const std::string& figure) {
  if (!trial.ok()) return {.problem = fmt::format("the simulator {}: {}", trial.status, trial.reason)};
  if (figure.starts_with("jobs.")) {
    const std::string job = split(figure, '.')[1];
    const auto* status = std::get_if<std::string>(&trial["jobs." + job + ".status"]);
    if (status != nullptr && *status != "ok" && (*status != "running" || needs_jobs_end(figure))) {
      return {.problem = fmt::format("the status of job {} is {}", job, *status)};
    }
  }
  const std::optional<double> value = trial.number(figure);
  return value ? Reading{*value} : Reading{.problem = figure + " has no value"};
}

void require_figure(const Scenario& scenario, const std::string& path, const Observation& seen) {
  std::vector<std::string> numbers;
  for (const Figure& figure : describe_figures(scenario)) {
    if (!std::holds_alternative<std::string>(figure.value)) numbers.push_back(figure.path);
  }
  if (std::ranges::count(numbers, path) > 0) return;
  seen.study->table.fail(seen.row, fmt::format("this row's scenario has no number called {}{}", seen.figure,
                                               did_you_mean(seen.figure, numbers)));
}

// Runs something that reads a row's scenario, and adds the row's line to its complaint.
auto at_row(const Study& study, std::size_t row, const auto& action) {
  try {
    return action();
  } catch (const InputError& error) {
    if (std::string_view(error.what()).starts_with(study.table.source() + ":")) throw;
    study.table.fail(row, error.what());
  }
}

}  // namespace

double Observation::predict(const Readings& readings) const {
  std::vector<double> values;
  for (std::size_t seed = 0; seed < runs.size(); ++seed) {
    double value = readings[runs[seed]].value;
    if (!baselines.empty()) value = readings[baselines[seed]].value / value;
    if (!std::isfinite(value)) return NAN;
    values.push_back(value * scale);
  }
  return median_of(std::move(values));
}

std::string Observation::problem(const Readings& readings) const {
  for (const auto* list : {&runs, &baselines}) {
    for (const std::size_t run : *list) {
      if (!readings[run].problem.empty()) return readings[run].problem;
    }
  }
  return std::isnan(predict(readings)) ? "a time of 0 has no speedup" : "";
}

double Observation::excess(double predicted) const { return predicted - std::clamp(predicted, low, high); }

double Observation::error(double predicted) const {
  const double beyond = excess(predicted);
  return beyond == 0 ? 0 : beyond / (measured > 0 ? measured : high);
}

StudyRows::StudyRows(const Study& study, Selection selection)
    : study_(&study), selection_(std::move(selection)) {
  for (const std::string& column : selection_.where.columns()) {
    if (study.table.has(column)) continue;
    throw InputError(fmt::format("--where: {} has no column {}{}", study.table.source(), column,
                                 did_you_mean(column, study.table.columns())));
  }
  for (std::size_t row = 0; row < study.table.size(); ++row) {
    if (selection_.for_fit && study.has_roles && !study.is_fit_row(row)) continue;
    if (!selection_.where.accepts(study.table, row)) continue;
    const auto machine = [&] { return machine_name(study.document(row, {})); };
    if (selection_.machine.empty() || at_row(study, row, machine) == selection_.machine) add_row(row);
  }
}

void StudyRows::add_row(std::size_t row) {
  for (std::size_t index = 0; index < study_->measures.size(); ++index) {
    const Study::Measure& measure = study_->measures[index];
    if (!measure.where.accepts(study_->table, row) || (selection_.for_fit && measure.weight == 0)) continue;
    if (study_->table.cell(row, measure.column).empty()) {
      blanks_.push_back({row, index});
      continue;
    }
    Observation seen = observe(*study_, row, index);
    if (selection_.for_fit && seen.high == 0) continue;  // it has no relative error
    const std::string time = time_behind(seen.figure);
    seen.runs = add_runs({row, false, 0, time.empty() ? seen.figure : time}, seen);
    if (!time.empty()) {
      if (study_->baseline.empty())
        measure.figure.place.fail(seen.figure, "a speedup needs the study's `baseline`");
      seen.baselines = add_runs({row, true, 0, time}, seen);
    }
    observations_.push_back(std::move(seen));
  }
}

// Adds the run on each of the study's seeds, and returns their places.
std::vector<std::size_t> StudyRows::add_runs(Run run, Observation& seen) {
  Node text = at_row(*study_, run.row, [&] { return document(run); });
  Scenario scenario = at_row(*study_, run.row, [&] { return resolve(text); });
  require_figure(scenario, run.figure, seen);
  if (!run.is_baseline) seen.platform = Platform::of(scenario);
  if (fingerprints_.insert(unseeded_fingerprint(scenario).add(scenario.seed)).second)
    scenarios_.push_back(std::move(text));
  if (simulations() > max_simulations)
    study_->table.fail(run.row, fmt::format("the limit is {} simulations", max_simulations));
  if (runs_.size() + seeds() > max_readings)
    study_->table.fail(run.row, fmt::format("the limit is {} measurements times seeds", max_readings));

  std::vector<std::size_t> places;
  for (; run.later_seed < seeds(); ++run.later_seed) {
    places.push_back(runs_.size());
    runs_.push_back(run);
  }
  return places;
}

std::vector<std::string> StudyRows::notes() const {
  std::vector<std::string> notes;
  notes.reserve(blanks_.size());
  for (const auto& [row, measure] : blanks_) {
    notes.push_back(fmt::format("{}:{}: {} is empty, so it is left out", study_->table.source(),
                                study_->table.line(row), study_->measures[measure].column));
  }
  return notes;
}

Node StudyRows::document(const Run& run, const std::vector<Override>& settings) const {
  std::vector<Override> all = selection_.settings;
  all.insert(all.end(), settings.begin(), settings.end());
  if (study_->seeds > 0) all.push_back(make_override("seed", "1", "seeds"));
  if (run.is_baseline) {
    for (Override change : study_->baseline) {
      change.value.text = study_->fill(change.value.text, run.row);
      all.push_back({study_->fill(change.path, run.row), std::move(change.value)});
    }
  }
  return study_->document(run.row, all, selection_.quick);
}

Readings StudyRows::read(Runner& runner, std::span<const Run> runs, const std::vector<Override>& settings,
                         std::optional<std::size_t> variation) const {
  Readings readings(runs.size());
  const auto variant = [&](std::size_t index) {
    Node scenario = document(runs[index], settings);
    if (adjust) scenario = with_overrides(scenario, adjust(scenario));
    return Variant{std::move(scenario), {}, runs[index].later_seed, variation};
  };
  runner.run(runs.size(), variant, [&](std::size_t index, const Trial& trial) {
    readings[index] = read_figure(trial, runs[index].figure);
  });
  return readings;
}

std::vector<double> StudyRows::predict(Runner& runner, std::span<const std::size_t> places,
                                       std::optional<std::size_t> variation) const {
  std::vector<std::size_t> needed;
  for (const std::size_t place : places) {
    for (const auto* list : {&observations_[place].runs, &observations_[place].baselines})
      needed.insert(needed.end(), list->begin(), list->end());
  }
  std::vector<Run> runs(needed.size());
  std::ranges::transform(needed, runs.begin(), [this](std::size_t run) { return runs_[run]; });
  const Readings fresh = read(runner, runs, {}, variation);
  Readings readings(runs_.size());
  for (std::size_t at = 0; at < needed.size(); ++at) readings[needed[at]] = fresh[at];
  std::vector<double> predictions(places.size());
  std::ranges::transform(places, predictions.begin(),
                         [&](std::size_t place) { return observations_[place].predict(readings); });
  return predictions;
}

std::vector<std::size_t> StudyRows::every_place() const {
  std::vector<std::size_t> places(observations_.size());
  std::iota(places.begin(), places.end(), 0);
  return places;
}

}  // namespace pinsim
