#include "sim/analyses/sweep/rows.hpp"

#include <utility>

#include "sim/analyses/interval.hpp"
#include "sim/analyses/ranges.hpp"
#include "sim/experiment/summary.hpp"

namespace pinsim {
namespace {

// The trials are in the plan's order: the point's seeds and variations, and then its baseline's.
Row row_of(const Plan& plan, std::size_t index, std::vector<Trial> trials) {
  const std::size_t of_point = trials.size() / (plan.sweep().has_baseline() ? 2 : 1);
  Row row{index};
  std::vector<Trial> varied;
  for (std::size_t run = 0; run < of_point; ++run) {
    if (plan.sweep().has_baseline()) {
      add_speedups(trials[run], trials[of_point + run]);
      add_speedup_ranges(trials[run], trials[of_point + run]);
    }
    (run < plan.seeds() ? row.trials : varied).push_back(std::move(trials[run]));
  }
  row.summary = summarise(row.trials);
  if (!varied.empty())
    add_intervals(row.summary, row.trials.front(), varied, plan.scenario(index).duration_ns);
  return row;
}

}  // namespace

void run_rows(const Plan& plan, Runner& runner, const std::function<void(const Row&)>& take) {
  std::vector<Trial> trials;
  const auto collect = [&](std::size_t run, Trial trial) {
    trials.push_back(std::move(trial));
    if (trials.size() == plan.runs_per_row())
      take(row_of(plan, run / plan.runs_per_row(), std::exchange(trials, {})));
  };
  const auto variant_at = [&plan](std::size_t run) { return plan.variant(run); };
  runner.run(plan.runs(), variant_at, take ? collect : Runner::Take());
}

void run_row_parts(const Plan& plan, Runner& runner, std::span<const RowPart> parts,
                   const std::function<void(const Row&)>& take) {
  const std::size_t per_row = plan.runs_per_row();
  std::vector<std::size_t> places;  // among the plan's runs
  std::vector<Fingerprint> runs;
  for (const auto [index, seeds] : parts) {
    for (std::size_t run = 0; run < per_row; ++run) {
      if (seeds < plan.seeds() && run % (plan.seeds() + plan.variations()) >= seeds) continue;
      runs.push_back(plan.runs()[places.emplace_back(index * per_row + run)]);
    }
  }
  std::vector<Trial> trials;
  const auto collect = [&](std::size_t run, Trial trial) {
    trials.push_back(std::move(trial));
    const std::size_t index = places[run] / per_row;
    if (run + 1 == places.size() || places[run + 1] / per_row != index)
      take(row_of(plan, index, std::exchange(trials, {})));
  };
  runner.run(runs, [&](std::size_t run) { return plan.variant(places[run]); }, collect);
}

Row finished_row(const Plan& plan, const Runner& runner, std::size_t index) {
  std::vector<Trial> trials;
  for (const Fingerprint run : plan.runs().subspan(index * plan.runs_per_row(), plan.runs_per_row()))
    trials.push_back(runner.journal().get(run));
  return row_of(plan, index, std::move(trials));
}

}  // namespace pinsim
