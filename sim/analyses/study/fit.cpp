#include "sim/analyses/study/fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "sim/analyses/study/fit_parameters.hpp"
#include "sim/io/statistics.hpp"

namespace pinsim {
namespace {

constexpr double usual_error = 0.03;   // what rounding and a measured range are weighed against
constexpr double least_effect = 2e-5;  // a smaller change of a figure is rounding
constexpr int max_anchorings = 4;

// The logarithm of predicted over measured: the relative error, but alike for too high and too low.
double residual(const Observation& seen, double predicted) {
  const double measured = seen.measured > 0 ? seen.measured : seen.high / 2;
  const double blur = (seen.high - seen.low) / std::sqrt(12) / measured;
  const double weight = seen.study->measures[seen.measure].weight / std::hypot(1, blur / usual_error);
  return weight * std::log(std::clamp(predicted / measured, 1e-3, 1e3));
}

// Those of the studies that have rows to fit.
std::vector<StudyRows> fit_rows(std::span<const Study> studies, const Selection& selection) {
  std::vector<StudyRows> all;
  for (const Study& study : studies) all.emplace_back(study, selection);
  std::erase_if(all, [](const StudyRows& rows) { return rows.observations().empty(); });
  return all;
}

// The residuals of the fit rows, as a function of the values.
class Simulated : public Misfit {
 public:
  Simulated(std::vector<StudyRows> studies, const std::vector<FittedValue>& parameters, Runner& runner)
      : studies_(std::move(studies)), parameters_(parameters), runner_(runner) {}

  Residuals offsets;  // added to the residuals, if there are any

  Residuals at(const Values& values) override { return residuals(readings(values)); }

  std::vector<Residuals> around(const Values& values, const Values& nudged, bool thorough) override {
    const std::vector<Readings> here = readings(values);
    if (thorough) unaffected_.clear();
    std::vector<Residuals> all;
    for (std::size_t index = 0; index < values.size(); ++index) {
      Values other = values;
      other[index] = nudged[index];
      std::vector<Readings> there = here;
      for (std::size_t study = 0; study < studies_.size(); ++study)
        read_again(studies_[study], index, other, there[study]);
      all.push_back(residuals(there));
    }
    return all;
  }

  // Throws InputError if a row has no prediction.
  std::vector<double> absolute_errors(const Values& values) {
    std::vector<double> errors;
    for (const StudyRows& rows : studies_) {
      const Readings readings = read(rows, rows.runs(), values);
      for (const Observation& seen : rows.observations()) {
        const std::string problem = seen.problem(readings);
        if (!problem.empty()) seen.study->table.fail(seen.row, "this fit row has no prediction: " + problem);
        errors.push_back(std::abs(seen.error(seen.predict(readings))));
      }
    }
    return errors;
  }

 private:
  Readings read(const StudyRows& rows, std::span<const StudyRows::Run> runs, const Values& values) {
    std::vector<Override> settings;
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (std::ranges::count(parameters_[index].studies, &rows.study()) > 0)
        settings.push_back(as_setting(parameters_[index], values[index]));
    }
    try {
      return rows.read(runner_, runs, settings);
    } catch (const InputError& error) {  // values within their bounds may still not go together
      return {runs.size(), {.problem = error.what()}};
    }
  }

  std::vector<Readings> readings(const Values& values) {
    std::vector<Readings> all;
    all.reserve(studies_.size());
    for (const StudyRows& rows : studies_) all.push_back(read(rows, rows.runs(), values));
    return all;
  }

  // Brings readings up to date after one parameter has moved. Runs that it left alone before are skipped.
  void read_again(const StudyRows& rows, std::size_t parameter, const Values& values, Readings& readings) {
    std::vector<std::size_t> places;
    std::vector<StudyRows::Run> runs;
    for (std::size_t place = 0; place < readings.size(); ++place) {
      if (unaffected_.contains({parameter, &rows.runs()[place]})) continue;
      places.push_back(place);
      runs.push_back(rows.runs()[place]);
    }
    const Readings fresh = read(rows, runs, values);
    for (std::size_t at = 0; at < places.size(); ++at) {
      Reading& reading = readings[places[at]];
      if (std::abs(fresh[at].value - reading.value) <= least_effect * std::abs(reading.value)) {
        unaffected_.insert({parameter, &rows.runs()[places[at]]});
      } else {
        reading = fresh[at];
      }
    }
  }

  [[nodiscard]] Residuals residuals(const std::vector<Readings>& all) const {
    Residuals result;
    for (std::size_t study = 0; study < studies_.size(); ++study) {
      for (const Observation& seen : studies_[study].observations()) {
        const double offset = offsets.empty() ? 0 : offsets[result.size()];
        result.push_back(residual(seen, seen.predict(all[study])) + offset);
      }
    }
    return result;
  }

  std::vector<StudyRows> studies_;
  const std::vector<FittedValue>& parameters_;
  Runner& runner_;
  std::set<std::pair<std::size_t, const StudyRows::Run*>> unaffected_;  // by a parameter
};

// Several starts, on scaled-down rows where the studies have them, and then the best of them at full size.
class MultiStart {
 public:
  MultiStart(LeastSquares solver, Simulated& full, Simulated* scaled, const FitRequest& request,
             const Runner& runner)
      : solver_(std::move(solver)), full_(full), scaled_(scaled), request_(request), runner_(runner) {}

  Solution run(const Values& given) {
    std::vector<Values> starts = solver_.scattered_starts(request_.starts - 1);
    starts.insert(starts.begin(), given);
    std::optional<Solution> best;
    for (std::size_t index = 0; index < starts.size(); ++index) {
      const std::string label =
          starts.size() > 1 ? fmt::format("start {} of {}, ", index + 1, starts.size()) : "";
      Solution found = scaled_ != nullptr ? scaled_down(label, starts[index], given)
                                          : descend(label, full_, starts[index]);
      if (!best || found.cost < best->cost) best = std::move(found);
    }
    if (scaled_ == nullptr) return *best;
    // Scaled-down rows can lead to where full-sized ones are worse off.
    Values anchor = given;
    for (int pass = 1; best->cost < solver_.cost(full_.at(anchor)); ++pass) {
      if (!request_.quick || pass == max_anchorings) {
        best->converged = false;
        return request_.quick ? *best : descend("", full_, best->values);
      }
      anchor = best->values;
      best = scaled_down("again, ", anchor, anchor);
    }
    if (!request_.quick) return descend("", full_, anchor);
    best->values = anchor;
    best->residuals = full_.at(anchor);
    return *best;
  }

 private:
  Solution descend(const std::string& label, Misfit& misfit, const Values& start) {
    solver_.on_round = [&](int round, const Solution& now) {
      request_.say(fmt::format("{}round {}: weighted error {:.2f}%, {} simulations so far", label, round,
                               100 * std::sqrt(now.cost / static_cast<double>(now.residuals.size())),
                               runner_.simulations()));
    };
    return solver_.minimise(misfit, start);
  }

  // Scaled-down rows stand in for the real ones, corrected so that the two agree at the anchor.
  Solution scaled_down(const std::string& label, const Values& start, const Values& anchor) {
    scaled_->offsets.clear();
    Residuals offsets = full_.at(anchor);
    std::ranges::transform(offsets, scaled_->at(anchor), offsets.begin(), std::minus());
    scaled_->offsets = std::move(offsets);
    Solution found = descend(label + "scaled down, ", *scaled_, start);
    found.residuals = full_.at(found.values);
    found.cost = solver_.cost(found.residuals);
    return found;
  }

  LeastSquares solver_;
  Simulated& full_;
  Simulated* scaled_;
  const FitRequest& request_;
  const Runner& runner_;
};

}  // namespace

FitResult fit_studies(std::span<const Study> studies, FitRequest request) {
  request.selection.for_fit = true;
  std::vector<StudyRows> chosen = fit_rows(studies, request.selection);
  if (chosen.empty()) {
    throw InputError(
        request.selection.machine.empty()
            ? "there is no row to fit: none that is chosen has the role fit"
            : fmt::format("--machine: no fit row is of the machine {}", request.selection.machine));
  }
  FitResult result{.values = choose_parameters(chosen, request)};
  std::size_t simulations = 0;
  for (const StudyRows& rows : chosen) {
    for (const std::string& note : rows.notes()) request.say(note);
    for (const Observation& seen : rows.observations()) result.platforms.insert(seen.platform);
    result.scenarios.insert(result.scenarios.end(), rows.scenarios().begin(), rows.scenarios().end());
    result.measurements += rows.observations().size();
    simulations += rows.simulations();
  }

  LeastSquares solver{.max_rounds = request.max_rounds};
  Values start;
  for (const FittedValue& value : result.values) {
    solver.bounds.push_back(value.bounds);
    start.push_back(value.start);
  }
  bool can_scale_down = false;
  for (const Study& study : std::views::reverse(studies)) {  // the first study decides
    solver.step = study.fit.step.value_or(solver.step);
    solver.outliers = study.fit.outliers.value_or(solver.outliers);
    can_scale_down |= !study.fit.quick.empty();
  }
  if (request.quick && !can_scale_down) throw InputError("--quick: no study has cases under fit.quick");

  Runner runner(request.pool);
  Simulated full(std::move(chosen), result.values, runner);
  std::optional<Simulated> scaled;
  if (can_scale_down && (request.quick || request.starts > 1)) {
    request.selection.quick = true;
    scaled.emplace(fit_rows(studies, request.selection), result.values, runner);
  }
  request.say(fmt::format("fitting {} values to {} measurements from {} simulations", start.size(),
                          result.measurements, simulations));
  result.median_error_before = median_of(full.absolute_errors(start));

  const Solution solution = MultiStart(solver, full, scaled ? &*scaled : nullptr, request, runner).run(start);
  const Uncertainty uncertainty = solver.uncertainty(solution);
  for (std::size_t index = 0; index < result.values.size(); ++index) {
    result.values[index].value = solution.values[index];
    result.values[index].error = uncertainty.errors[index];
  }
  for (const std::size_t index : uncertainty.without_effect) result.values[index].has_effect = false;
  const std::vector<double> errors = full.absolute_errors(solution.values);
  result.median_error = median_of(errors);
  result.p90_error = percentile_of(errors, 0.9);
  result.confounded = uncertainty.confounded;
  result.converged = solution.converged;
  result.simulations = runner.simulations();
  return result;
}

}  // namespace pinsim
