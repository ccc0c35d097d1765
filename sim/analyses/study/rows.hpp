// The chosen rows of a study: what each one measured, and the runs whose figures predict that.
#pragma once

#include <cmath>
#include <cstddef>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "sim/analyses/study/study.hpp"
#include "sim/experiment/platform.hpp"
#include "sim/experiment/runner.hpp"

namespace pinsim {

// Which rows to use, and what to change in their scenarios.
struct Selection {
  std::string machine{};  // empty: all
  RowFilter where{};
  std::vector<Override> settings{};
  bool for_fit = false;  // only the fit rows, and measures that have a weight
  bool quick = false;    // with the studies' scaled-down cases

  [[nodiscard]] bool leaves_rows_out() const { return !machine.empty() || !where.columns().empty(); }
};

// One figure of one run.
struct Reading {
  double value = NAN;
  std::string problem{};  // why there is none
};
using Readings = std::vector<Reading>;

// One measured value. Its quantities are in its column's unit.
struct Observation {
  const Study* study;
  std::size_t row;
  std::size_t measure;
  std::string figure;
  double measured = 0;
  double low = 0;  // no prediction from here to `high` is in error
  double high = 0;
  double scale = 1;  // from the figure's unit to the column's
  Platform platform{};
  std::vector<std::size_t> runs{};  // one for each seed
  std::vector<std::size_t> baselines{};

  // The median over the seeds, or NaN. There is a reading for each of the study's runs.
  [[nodiscard]] double predict(const Readings& readings) const;
  [[nodiscard]] std::string problem(const Readings& readings) const;

  // Signed, and zero inside the measured range.
  [[nodiscard]] double excess(double predicted) const;
  [[nodiscard]] double error(double predicted) const;
};

class StudyRows {
 public:
  struct Run {
    std::size_t row;
    bool is_baseline;
    int later_seed;
    std::string figure;
  };

  struct Blank {  // a cell with no measurement in it
    std::size_t row;
    std::size_t measure;
  };

  // Checks every scenario and figure. The study must outlive it.
  StudyRows(const Study& study, Selection selection);

  [[nodiscard]] const Study& study() const { return *study_; }
  [[nodiscard]] const Selection& selection() const { return selection_; }
  [[nodiscard]] const std::vector<Observation>& observations() const { return observations_; }
  [[nodiscard]] const std::vector<Blank>& blanks() const { return blanks_; }
  [[nodiscard]] const std::vector<Run>& runs() const { return runs_; }
  [[nodiscard]] const std::vector<Node>& scenarios() const { return scenarios_; }  // each of them once
  [[nodiscard]] std::size_t simulations() const { return scenarios_.size() * seeds(); }
  [[nodiscard]] std::vector<std::string> notes() const;

  // `settings` come after the selection's own.
  [[nodiscard]] Node document(const Run& run, const std::vector<Override>& settings = {}) const;

  // A reading for each of these runs.
  Readings read(Runner& runner, std::span<const Run> runs, const std::vector<Override>& settings = {},
                std::optional<std::size_t> variation = std::nullopt) const;

  // The predictions for the observations at these places, which simulates only their runs.
  std::vector<double> predict(Runner& runner, std::span<const std::size_t> places,
                              std::optional<std::size_t> variation = std::nullopt) const;
  [[nodiscard]] std::vector<std::size_t> every_place() const;

  std::function<std::vector<Override>(const Node& scenario)> adjust;  // last settings for what is simulated

 private:
  [[nodiscard]] int seeds() const { return std::max(study_->seeds, 1); }
  void add_row(std::size_t row);
  std::vector<std::size_t> add_runs(Run run, Observation& seen);

  const Study* study_;
  Selection selection_;
  std::vector<Observation> observations_;
  std::vector<Blank> blanks_;
  std::vector<Run> runs_;
  std::vector<Node> scenarios_;
  std::set<Fingerprint> fingerprints_;  // of those
};

}  // namespace pinsim
