#include "sim/analyses/study/check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "sim/analyses/study/least_squares.hpp"
#include "sim/io/statistics.hpp"

namespace pinsim {
namespace {

constexpr std::size_t most_misses_named = 1000;  // of pairs
constexpr std::size_t a_few_rows = 4;

using Comparisons = std::vector<const Comparison*>;

std::string group_of(const Observation& seen, const std::vector<std::string>& columns) {
  std::string group;
  for (const std::string& column : columns) group += seen.study->table.value(seen.row, column) + '\n';
  return group;
}

bool belongs(const auto& cell, const Study& study, const Study::Target& target) {
  return cell.measure == target.measure && target.where.accepts(study.table, cell.row);
}

// Gunther's Universal Scalability Law. Its values are contention and coherency.
struct ScalabilityLaw : Misfit {
  std::vector<std::pair<double, double>> points;  // threads, speedup

  static double speedup(const Values& law, double threads) {
    return threads / (1 + law[0] * (threads - 1) + law[1] * threads * (threads - 1));
  }

  Residuals at(const Values& law) override {
    Residuals residuals;
    for (const auto& [threads, measured] : points) residuals.push_back(speedup(law, threads) / measured - 1);
    return residuals;
  }
};

void add_rival(const Study::Rival& rival, std::vector<Comparison>& comparisons) {
  const auto threads = [&](const Observation& seen) {
    return std::max(seen.study->table.number(seen.row, rival.threads), 1.0);
  };
  std::map<std::string, ScalabilityLaw> curves;
  for (const Comparison& row : comparisons) {
    const Observation& seen = row.seen;
    if (seen.measure == rival.measure && row.is_fit() && seen.measured > 0 &&
        rival.where.accepts(seen.study->table, seen.row)) {
      curves[group_of(seen, rival.for_each)].points.emplace_back(threads(seen), seen.measured);
    }
  }
  const LeastSquares solver{.bounds = {{1e-6, 2}, {1e-8, 0.1}}, .step = 0.01, .max_rounds = 50};
  for (auto& [group, curve] : curves) {
    const Values law = solver.minimise(curve, {0.1, 0.002}).values;
    for (Comparison& row : comparisons) {
      if (row.seen.measure == rival.measure && group_of(row.seen, rival.for_each) == group) {
        row.rival = ScalabilityLaw::speedup(law, threads(row.seen));
      }
    }
  }
}

Errors summarise(std::vector<double> errors) {
  if (errors.empty()) return {};
  for (double& error : errors)
    error = std::isnan(error) ? std::numeric_limits<double>::infinity() : std::abs(error);
  return {.count = errors.size(), .median = median_of(errors), .p90 = percentile_of(errors, 0.9)};
}

bool is_met(const Comparison& row, const Study::Target& target) {
  const Study& study = *row.seen.study;
  double slack = target.within.value_or(0) * row.seen.measured;
  if (!target.or_within.empty()) {
    const std::optional<double> amount = plain_number(study.fill(target.or_within, row.seen.row));
    if (!amount) study.table.fail(row.seen.row, target.or_within + " is not a number");
    slack = std::max(slack, *amount);
  }
  return std::abs(row.seen.excess(row.predicted)) <= slack;
}

std::string line_of(const Comparison& row) {
  return fmt::format("line {}", row.seen.study->table.line(row.seen.row));
}

Errors errors_of(const Comparisons& rows, const Study::Target& target) {
  std::vector<double> errors;
  for (const Comparison* row : rows) errors.push_back(row->error());
  Errors summary = summarise(std::move(errors));
  summary.met = std::ranges::count_if(rows, [&](const Comparison* row) { return is_met(*row, target); });
  return summary;
}

void judge_errors(const Comparisons& rows, Verdict& verdict) {
  const Study::Target& target = *verdict.target;
  Comparisons fit;
  Comparisons test;
  std::vector<double> rival;
  for (const Comparison* row : rows) {
    (row->is_fit() ? fit : test).push_back(row);
    if (row->rival && !row->is_fit()) rival.push_back(row->seen.error(*row->rival));
  }
  verdict.fit = errors_of(fit, target);
  verdict.test = errors_of(test, target);
  verdict.rival = summarise(std::move(rival));
  if (!target.counts_rows_met()) return;
  for (const Comparison* row : test.empty() ? fit : test) {
    if (is_met(*row, target)) continue;
    verdict.misses.push_back(fmt::format("{}: {} is {:.6g}, measured {:.6g}", line_of(*row), row->seen.figure,
                                         row->predicted, row->seen.measured));
  }
}

void judge_order(const Comparisons& rows, Verdict& verdict) {
  const Study::Order& order = *verdict.target->order;
  const CsvTable& table = rows.front()->seen.study->table;
  const auto variant = [&](const Comparison* row) { return table.value(row->seen.row, order.of); };
  const auto spread = [&](const Comparison* row) {
    return order.spread.empty() ? 0 : table.number(row->seen.row, order.spread);
  };
  std::map<std::string, Comparisons> groups;
  for (const Comparison* row : rows) groups[group_of(row->seen, order.for_each)].push_back(row);
  const auto top = [&](const Comparison* row) { return row->seen.high + spread(row); };
  const auto bottom = [&](const Comparison* row) { return row->seen.low - spread(row); };
  for (auto& [name, group] : groups) {
    // Each row is compared with all those that lie wholly below it, which are kept in the order of their
    // predictions.
    std::vector<std::pair<double, const Comparison*>> by_top;
    std::vector<std::pair<double, const Comparison*>> by_bottom;
    for (const Comparison* row : group) {
      by_top.emplace_back(top(row), row);
      by_bottom.emplace_back(bottom(row), row);
    }
    std::ranges::sort(by_top);
    std::ranges::sort(by_bottom);
    Comparisons below;
    std::map<std::string, Comparisons> below_by_variant;
    const auto rank_of = [](const Comparison* row) {
      return std::isnan(row->predicted) ? HUGE_VAL : row->predicted;
    };
    const auto first_not_under = [&](Comparisons& sorted, const Comparison* row) {
      return std::ranges::lower_bound(sorted, rank_of(row), {}, rank_of);
    };
    auto next = by_top.begin();
    for (const auto& [floor, more] : by_bottom) {
      for (; next != by_top.end() && next->first < floor; ++next) {
        for (Comparisons* sorted : {&below, &below_by_variant[variant(next->second)]})
          sorted->insert(first_not_under(*sorted, next->second), next->second);
      }
      Comparisons& same = below_by_variant[variant(more)];
      verdict.test.count += below.size() - same.size();
      auto less = first_not_under(below, more);
      verdict.test.met += (less - below.begin()) - (first_not_under(same, more) - same.begin());
      for (; less != below.end() && verdict.misses.size() < most_misses_named; ++less) {
        if (variant(*less) == variant(more)) continue;
        verdict.misses.push_back(fmt::format("{} ({}) should be below {} ({})", variant(*less),
                                             line_of(**less), variant(more), line_of(*more)));
      }
    }
  }
}

bool clears(const Verdict& verdict, const Study::Bars& bars) {
  const Errors& errors = verdict.is_fitted_only() ? verdict.fit : verdict.test;
  const bool enough_met =
      static_cast<double>(errors.met) >= bars.share * static_cast<double>(errors.count) - 1e-9;
  return (!bars.median || errors.median <= bars.median) && (!bars.p90 || errors.p90 <= bars.p90) &&
         (!verdict.target->counts_rows_met() || enough_met);
}

// Nothing if the choice of rows has left the target none.
std::optional<Verdict> judge(const Study::Target& target, const StudyRows& chosen,
                             const std::vector<Comparison>& comparisons) {
  const Study& study = chosen.study();
  Comparisons rows;
  for (const Comparison& row : comparisons) {
    if (belongs(row.seen, study, target)) rows.push_back(&row);
  }
  Verdict verdict{&target};
  const auto is_blank_test_row = [&](const StudyRows::Blank& blank) {
    return belongs(blank, study, target) && !study.is_fit_row(blank.row);
  };
  if (std::ranges::all_of(rows, &Comparison::is_fit) &&
      std::ranges::any_of(chosen.blanks(), is_blank_test_row)) {
    verdict.misses.emplace_back("there is nothing to judge, since its test rows are all blank");
    return verdict;
  }
  if (!rows.empty()) (target.order ? judge_order : judge_errors)(rows, verdict);
  const std::size_t misses_before = verdict.misses.size();
  for (const Comparison* row : rows) {
    if (!row->problem.empty())
      verdict.misses.push_back(fmt::format("{} has no prediction: {}", line_of(*row), row->problem));
  }
  if (verdict.misses.size() > misses_before) return verdict;
  if (verdict.fit.count + verdict.test.count == 0) {
    if (chosen.selection().leaves_rows_out()) return std::nullopt;
    verdict.misses.push_back(fmt::format(
        "there is nothing to judge, since {}",
        rows.empty() ? "no measured row belongs to it" : "no two rows differ by more than their spread"));
    return verdict;
  }
  verdict.on_target = clears(verdict, target.aim);
  verdict.passed = clears(verdict, target.guard.value_or(target.aim));
  return verdict;
}

std::vector<std::string> dependences_of(const StudyRows& rows) {
  const Study& study = rows.study();
  bool is_fitted = !study.has_roles && !study.fit.parameters.empty();  // `fit` then uses every row
  for (std::size_t row = 0; row < study.table.size(); ++row) is_fitted |= study.is_fit_row(row);
  const std::set<std::string> values = values_from_table(rows);
  std::vector<std::string> dependences(values.begin(), values.end());
  if (is_fitted) dependences.insert(dependences.begin(), "the values that were fitted to its rows");
  return dependences;
}

// An interval takes many simulations, and the errors within a table go together.
std::vector<std::size_t> spread_out(std::size_t rows) {
  std::vector<std::size_t> places(std::min(rows, a_few_rows));
  for (std::size_t at = 0; at < places.size(); ++at) places[at] = (2 * at + 1) * rows / (2 * places.size());
  return places;
}

void add_intervals(const StudyRows& rows, Runner& runner, const std::vector<std::size_t>& places,
                   std::vector<Comparison>& comparisons) {
  std::vector<std::vector<double>> varied(places.size());
  for (std::size_t variation = 0; variation < variation_count; ++variation) {
    const std::vector<double> predicted = rows.predict(runner, places, variation);
    for (std::size_t at = 0; at < places.size(); ++at) varied[at].push_back(predicted[at]);
  }
  for (std::size_t at = 0; at < places.size(); ++at) {
    Comparison& row = comparisons[places[at]];
    if (row.problem.empty()) row.interval = interval_around(row.predicted, varied[at]);
  }
}

// By the geometric mean of measured over predicted.
void rescale(StudyCheck& check) {
  std::vector<double> misses;
  for (const Comparison& row : check.comparisons) {
    if (row.predicted > 0 && row.seen.measured > 0)
      misses.push_back(std::log(row.seen.measured / row.predicted));
  }
  if (misses.size() < 2) return;  // a lone row would always be right
  check.scale =
      std::exp(std::accumulate(misses.begin(), misses.end(), 0.0) / static_cast<double>(misses.size()));
  for (Comparison& row : check.comparisons) row.predicted *= check.scale;
}

}  // namespace

bool StudyCheck::on_target() const { return std::ranges::all_of(verdicts, &Verdict::on_target); }

bool StudyCheck::passed() const { return std::ranges::all_of(verdicts, &Verdict::passed); }

std::set<Platform> StudyCheck::platforms() const {
  std::set<Platform> all;
  for (const Comparison& row : comparisons) all.insert(row.seen.platform);
  return all;
}

void require_rows_for_targets(const StudyRows& rows) {
  const Study& study = rows.study();
  for (const Study::Target& target : study.targets) {
    const auto is_its = [&](const Observation& seen) { return belongs(seen, study, target); };
    if (std::ranges::none_of(rows.observations(), is_its)) {
      target.place.fail("targets",
                        fmt::format("no row of {} belongs to '{}'", study.table.source(), target.name));
    }
  }
}

std::set<std::string> values_from_table(const StudyRows& rows) {
  std::set<std::string> values;
  for (const Node& scenario : rows.scenarios())
    values.merge(values_from({rows.study().name, rows.study().table_path.stem()}, scenario));
  return values;
}

StudyCheck compare_rows(const StudyRows& rows, Runner& runner, Intervals intervals) {
  const Study& study = rows.study();
  StudyCheck check{&study, dependences_of(rows)};
  const Readings readings = rows.read(runner, rows.runs());
  for (const Observation& seen : rows.observations())
    check.comparisons.push_back({seen, seen.predict(readings), seen.problem(readings)});
  if (study.is_machine_guessed()) {
    rescale(check);
  } else if (intervals == Intervals::of_a_few_rows) {
    add_intervals(rows, runner, spread_out(check.comparisons.size()), check.comparisons);
  } else if (intervals == Intervals::all || (intervals != Intervals::none && check.is_independent())) {
    add_intervals(rows, runner, rows.every_place(), check.comparisons);
  }
  return check;
}

StudyCheck check_study(const StudyRows& rows, Runner& runner, Intervals intervals) {
  const Study& study = rows.study();
  StudyCheck check = compare_rows(rows, runner, intervals);
  if (study.rival) add_rival(*study.rival, check.comparisons);
  for (const Study::Target& target : study.targets) {
    if (std::optional<Verdict> verdict = judge(target, rows, check.comparisons))
      check.verdicts.push_back(std::move(*verdict));
  }
  return check;
}

Headline headline_of(std::span<const StudyCheck> checks,
                     const std::function<bool(const StudyCheck&)>& counts) {
  Headline headline;
  std::set<std::filesystem::path> tables;
  std::vector<double> errors;
  std::vector<double> widths;
  std::vector<double> medians;
  for (const StudyCheck& check : checks) {
    if (!counts(check)) continue;
    tables.insert(check.study->table_path);
    for (const Comparison& row : check.comparisons) {
      errors.push_back(row.error());
      if (std::isnan(row.error()) || std::abs(row.error()) > Headline::far_error) ++headline.far;
      if (row.interval)
        widths.push_back(row.interval->low > 0 ? row.interval->high / row.interval->low : HUGE_VAL);
      if (row.is_in_interval()) ++headline.held;
    }
    const Errors own = summarise({errors.end() - std::ssize(check.comparisons), errors.end()});
    if (own.median) medians.push_back(*own.median);
  }
  headline.tables = tables.size();
  if (!medians.empty()) headline.median_table = median_of(std::move(medians));
  headline.intervals = widths.size();
  if (!widths.empty()) headline.width = median_of(std::move(widths));
  headline.errors = summarise(std::move(errors));
  return headline;
}

}  // namespace pinsim
