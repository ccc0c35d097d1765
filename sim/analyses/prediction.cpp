#include "sim/analyses/prediction.hpp"

#include "sim/analyses/interval.hpp"
#include "sim/analyses/ranges.hpp"
#include "sim/experiment/summary.hpp"

namespace pinsim {

Trial predict(Runner& runner, const Variant& variant, Repetition repetition) {
  const std::vector<Trial> trials = runner.run(on_seeds(variant, repetition.seeds));
  Trial summary = summarise(trials);
  if (repetition.needs_ranges() && summary.ok()) {
    const Variant plain{variant.document, variant.overrides, variant.later_seed};
    const RunAll run_all = [&runner](const std::vector<Variant>& variants) { return runner.run(variants); };
    add_convoy_ranges(summary, plain, run_all);
    add_phase_ranges(summary, plain, run_all);
  }
  if (!repetition.with_interval || !summary.ok()) return summary;

  std::vector<Variant> varied;
  while (varied.size() < variation_count)
    varied.push_back({variant.document, variant.overrides, variant.later_seed, varied.size()});
  add_intervals(summary, trials.front(), runner.run(varied), variant.scenario().duration_ns);
  return summary;
}

}  // namespace pinsim
