#include "sim/analyses/advice/search.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "models/jobs/guest/vm_start_spec.hpp"
#include "sim/analyses/advice/margin.hpp"
#include "sim/analyses/advice/price.hpp"
#include "sim/experiment/race.hpp"
#include "sim/experiment/short_copy.hpp"
#include "sim/io/statistics.hpp"

namespace pinsim {
namespace {

constexpr int most_steps = 5;
constexpr double worst_error_of_copy = 0.25;

bool ends_well(const Trial& trial, const std::string& job) {
  return trial[figure_of(job, "status")] == FigureValue("ok") &&
         trial[figure_of(job, "overload")] == FigureValue();
}

double gain(double before, double after) {
  return !std::isfinite(after) ? -1 : before > 0 ? 1 - after / before : 0;
}

double deviation_of(const std::vector<double>& values) {
  const double mean = mean_of(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

std::set<std::string> levers_of(const Candidate& candidate) {
  std::set<std::string> levers;
  for (const Change& change : candidate) levers.insert(change.lever);
  return levers;
}

bool undoes_itself(const Candidate& candidate) {
  return std::ranges::any_of(
      candidate, [&](const Change& change) { return levers_of(candidate).contains(change.undone_by); });
}

KeyValues wanted_by(const Candidate& candidate) {
  KeyValues all;
  for (const Change& change : candidate) {
    for (const auto& [path, value] : change.set) all[path] = value;
  }
  return all;
}

// A confidential guest's pages come from guest_memfd, and preallocation fills only the shared copy beside
// them. So it can be given more room, and nothing else.
bool misses_private_memory(const JobSpec& job, const KeyValues& wanted) {
  const VmStartSpec* const guest = vm_start_spec_of(*job.job);
  const auto gives_room = [](const auto& entry) {
    const std::string& path = entry.first;
    return path.starts_with("cgroups.") || path.starts_with("machine.") || path.ends_with(".memlock_limit") ||
           path.ends_with(".cpus");
  };
  return guest != nullptr && guest->confidential && !std::ranges::all_of(wanted, gives_room);
}

// A change takes the place of an earlier one of its lever, and inherits the settings that it was made under.
Candidate joined(Candidate start, const Candidate& more) {
  for (Change change : more) {
    const auto earlier = std::ranges::find(start, change.lever, &Change::lever);
    if (earlier != start.end()) {
      const KeyValues current = wanted_by(start);
      for (const auto& [path, value] : earlier->set) {
        if (current.at(path) == value) change.set.emplace(path, value);
      }
      start.erase(earlier);
    }
    start.push_back(std::move(change));
  }
  return start;
}

}  // namespace

Variant variant_of(const Node& document, const KeyValues& set) {
  Variant variant{document};
  for (const auto& [path, value] : set) variant.overrides.push_back(make_override(path, value, "advice"));
  return variant;
}

bool is_mainline(const Candidate& candidate) { return std::ranges::all_of(candidate, &Change::mainline); }

CureSearch::CureSearch(Runner& runner, const AdviceRequest& request, std::string job,
                       const std::string& figure)
    : runner_(runner),
      request_(request),
      scenario_(resolve(request.document)),
      job_(std::move(job)),
      figure_(figure_of(job_, figure)) {}

// Not with a quota under 1 ms, for one.
bool CureSearch::is_valid(const KeyValues& set) const try {
  std::ignore = variant_of(request_.document, set).scenario();
  return true;
} catch (const InputError&) {
  return false;
}

const Edit& CureSearch::edit_of(const Candidate& candidate) {
  const KeyValues wanted = wanted_by(candidate);
  const auto [place, is_new] = edits_.try_emplace(wanted);
  if (!is_new) return place->second;
  if (misses_private_memory(job_named(scenario_, job_), wanted))
    return place->second =
               Edit{.refusal = "the guest is confidential, and this does not reach its private memory"};
  const Edit edit = request_.editing ? request_.editing(wanted) : Edit{.set = wanted, .host_set = wanted};
  return place->second = is_valid(edit.set) ? edit : Edit{.refusal = "the kernel would refuse it"};
}

double CureSearch::burden_of(const Candidate& candidate) {
  double product = edit_of(candidate).burden;
  for (const Change& change : candidate) product *= change.burden;
  return product;
}

Variant CureSearch::variant_for(Run run) const {
  if (run.is_estimate) run.set["fast"] = "true";
  Variant variant = variant_of(request_.document, run.set);
  variant.later_seed = run.later_seed;
  variant.may_shorten = run.is_estimate && may_shorten_;
  return variant;
}

CureSearch::Score CureSearch::score_of(const Trial& trial) const {
  Score made{.figure = trial.number(figure_).value_or(INFINITY),
             .harm = side_effects(scenario_, job_, request_.backgrounds, unchanged_, trial).harm,
             .is_of_short_copy = trial.number(shortened_by_path).has_value()};
  for (const JobSpec& job : scenario_.jobs) {
    if (!ends_well(trial, job.name)) made.failed_jobs.insert(job.name);
  }
  return made;
}

void CureSearch::run_together(std::vector<Run> runs) {
  std::erase_if(runs, [this](const Run& run) { return scores_.contains(run); });
  const auto keep = [&](std::size_t index, const Trial& trial) {
    if (!trial.ok()) losses_.push_back(set_arguments(runs[index].set) + ": " + trial.reason);
    scores_.emplace(runs[index], score_of(trial));
  };
  runner_.run(runs.size(), [&](std::size_t index) { return variant_for(runs[index]); }, keep);
}

const CureSearch::Score& CureSearch::score(const Run& run) {
  if (!scores_.contains(run)) run_together({run});
  return scores_.at(run);
}

double CureSearch::cost(const Run& run) {
  const Score& changed = score(run);
  const Score& unchanged = score({{}, run.later_seed, run.is_estimate});
  const bool breaks_none = !changed.failed_jobs.contains(job_) &&
                           std::ranges::includes(unchanged.failed_jobs, changed.failed_jobs);
  return breaks_none ? changed.figure : INFINITY;
}

double CureSearch::cost(const Candidate& candidate, int later_seed) {
  const Edit& edit = edit_of(candidate);
  return edit.refusal.empty() ? cost(Run{edit.set, later_seed}) : INFINITY;
}

double CureSearch::priced_cost(const Candidate& candidate) {
  return cost(candidate) * burden_of(candidate) * score({edit_of(candidate).set}).harm;
}

std::vector<Candidate> CureSearch::ask_adviser(const Candidate& start) {
  const KeyValues& set = edit_of(start).set;
  const Scenario scenario = variant_of(request_.document, set).scenario();
  const JobSpec& job = job_named(scenario, job_);
  const Trial trial = runner_.run(variant_for({set}));
  std::vector<Candidate> steps = adviser_of(job).candidates({scenario, job, trial});
  std::erase_if(steps, [this](const Candidate& step) {
    return std::ranges::any_of(request_.guessed,
                               [&](const std::string& path) { return wanted_by(step).contains(path); });
  });
  return steps;
}

std::vector<Candidate> CureSearch::steps_from(const Candidate& start, bool with_patches) {
  std::vector<Candidate> steps = ask_adviser(start);
  std::erase_if(steps, [&](const Candidate& step) {
    const Candidate longer = joined(start, step);
    return (!with_patches && !is_mainline(step)) || undoes_itself(longer) ||
           !edit_of(longer).refusal.empty() || edit_of(longer).set == edit_of(start).set;
  });
  std::vector<Run> runs;
  runs.reserve(steps.size());
  for (const Candidate& step : steps) runs.push_back({edit_of(joined(start, step)).set});
  run_together(runs);
  if (start.empty()) tried_ = steps.size();
  return steps;
}

// Of each lever, the cheapest that comes close to its best; and of several levers at once, only what clearly
// beats some of them alone. What is added to another change must be worth its price. Best first.
std::vector<Candidate> CureSearch::best_of_each_lever(const Candidate& start, bool with_patches) {
  std::vector<Candidate> steps = steps_from(start, with_patches);
  std::erase_if(steps, [&](const Candidate& step) {
    const Candidate longer = joined(start, step);
    return gain(cost(start), cost(longer)) < least_gain ||
           (!start.empty() && priced_cost(longer) >= priced_cost(start));
  });
  std::vector<double> costs;
  costs.reserve(steps.size());
  for (const Candidate& step : steps) costs.push_back(priced_cost(joined(start, step)));
  std::vector<double> with_margin;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const Candidate longer = joined(start, steps[index]);
    KeyValues set = margin_for(steps[index], scenario_, job_);
    set.insert(edit_of(longer).set.begin(), edit_of(longer).set.end());
    with_margin.push_back(costs[index] / cost(longer) * cost(Run{set}));
  }
  std::set<std::set<std::string>> chosen_levers;
  std::multimap<double, Candidate> chosen;
  for (std::size_t own = 0; own < steps.size(); ++own) {
    const std::set<std::string> levers = levers_of(steps[own]);
    bool is_beaten = false;
    for (std::size_t other = 0; other < steps.size(); ++other) {
      const std::set<std::string> others = levers_of(steps[other]);
      is_beaten |= others == levers
                       ? gain(with_margin[own], with_margin[other]) >= least_gain / 2
                       : std::ranges::includes(levers, others) && gain(costs[other], costs[own]) < least_gain;
    }
    if (!is_beaten && chosen_levers.insert(levers).second)
      chosen.emplace(costs[own], joined(start, steps[own]));
  }
  steps.clear();
  for (auto& [priced, candidate] : chosen) steps.push_back(std::move(candidate));
  return steps;
}

// A seed moves the figure before, the figure after, or both together. So the noise is the least scatter of
// the two figures and of the gain, and a change that only takes luck out of the matter counts.
bool CureSearch::beats_noise(const Candidate& before, const Candidate& after) {
  std::vector<double> befores;
  std::vector<double> afters;
  std::vector<double> gains;
  for (const int seeds : {first_heat_seeds, noise_seeds}) {
    std::vector<Run> runs;
    for (int seed = 0; seed < seeds; ++seed)
      runs.insert(runs.end(), {{{}, seed}, {edit_of(before).set, seed}, {edit_of(after).set, seed}});
    run_together(runs);
    for (int seed = std::ssize(gains); seed < seeds; ++seed) {
      befores.push_back(cost(before, seed));
      afters.push_back(cost(after, seed));
      gains.push_back(befores.back() - afters.back());
    }
    if (!std::isfinite(mean_of(afters))) return false;
    const auto [least, most] = std::ranges::minmax(gains);
    if (is_clear(least - least_gain / 2 * mean_of(befores), most - least)) return true;
  }
  if (!std::isfinite(mean_of(befores))) return true;
  const double noise = std::min({deviation_of(befores), deviation_of(afters), deviation_of(gains)});
  return mean_of(gains) > std::max(2 * noise, least_gain / 2 * mean_of(befores));
}

// Adds the best next change for as long as one helps. The adviser is asked anew each time, since one change
// makes room for another.
Candidate CureSearch::extended(Candidate start, bool with_patches) {
  for (int step = 1; step < most_steps; ++step) {
    const std::vector<Candidate> longer = best_of_each_lever(start, with_patches);
    const auto next =
        std::ranges::find_if(longer, [&](const Candidate& each) { return beats_noise(start, each); });
    if (next == longer.end()) break;
    start = *next;
  }
  return start;
}

// A later change can make an earlier one needless.
Candidate CureSearch::pruned(Candidate combination) {
  const double best = cost(combination);
  for (std::size_t index = 0; index + 1 < combination.size();) {
    Candidate fewer = combination;
    fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(index));
    const bool does_as_well = gain(cost(fewer), best) < least_gain / 2 &&
                              gain(priced_cost(fewer), priced_cost(combination)) < least_gain;
    if (does_as_well && beats_noise({}, fewer)) {
      combination = std::move(fewer);
    } else {
      ++index;
    }
  }
  return combination;
}

std::vector<Candidate> CureSearch::winners() {
  scores_.clear();
  unchanged_ = runner_.run(variant_for({}));
  std::vector<Candidate> found = best_of_each_lever({}, true);
  std::erase_if(found, [this](const Candidate& each) { return !beats_noise({}, each); });
  const auto keep = [&](const Candidate& longer) {
    const Candidate combination = pruned(longer);
    const auto does_as_well = [&](const Candidate& other) {
      return levers_of(other) == levers_of(combination) && gain(cost(other), cost(combination)) < least_gain;
    };
    if (std::ranges::any_of(found, does_as_well)) return;
    std::erase_if(found, [&](const Candidate& other) {
      return levers_of(other) == levers_of(combination) && is_mainline(other) == is_mainline(combination) &&
             priced_cost(other) >= priced_cost(combination);
    });
    found.push_back(combination);
  };
  if (const auto first = std::ranges::find_if(found, is_mainline); first != found.end()) {
    const Candidate today = extended(*first, false);
    keep(today);
    if (const Candidate patched = extended(today, true); !is_mainline(patched)) keep(patched);
  }
  return found;
}

// If a short copy proves to be far off, so may those of the losers have been: the race is then run again
// without.
std::vector<Candidate> CureSearch::cures() {
  std::vector<Candidate> found = winners();
  const auto whole_run = [this](const Candidate& each) { return Run{edit_of(each).set, 0, false}; };
  std::vector<Run> runs{whole_run({})};
  std::ranges::transform(found, std::back_inserter(runs), whole_run);
  run_together(runs);
  const auto was_misjudged = [this](const Run& whole) {
    const Score& estimate = score({whole.set});
    return estimate.is_of_short_copy &&
           std::abs(estimate.figure / score(whole).figure - 1) > worst_error_of_copy;
  };
  if (std::ranges::any_of(runs, was_misjudged)) {
    may_shorten_ = false;
    return cures();
  }
  std::erase_if(found, [&](const Candidate& each) {
    return gain(cost(runs.front()), cost(whole_run(each))) < least_gain;
  });
  return found;
}

std::vector<Withheld> CureSearch::withheld(const std::vector<Candidate>& cures) {
  std::set<std::string> told;  // levers
  for (const Candidate& cure : cures) told.merge(levers_of(cure));
  std::vector<Withheld> all;
  for (const Candidate& step : ask_adviser({})) {
    const Change& change = step.front();
    const std::string& refusal = edit_of(step).refusal;
    if (step.size() > 1 || !change.mainline || refusal.empty() || told.contains(change.lever)) continue;
    if (!is_valid(change.set) || gain(cost(Run()), cost(Run{change.set})) < least_gain) continue;
    told.insert(change.lever);
    all.push_back({change.words, refusal});
  }
  return all;
}

int CureSearch::unlucky_seed() {
  std::vector<Run> runs(noise_seeds);
  for (int seed = 0; seed < noise_seeds; ++seed) runs[seed].later_seed = seed;
  run_together(runs);
  const Run worst = std::ranges::max(runs, {}, [this](const Run& run) { return cost(run); });
  return gain(cost(worst), cost(runs.front())) >= 2 * least_gain ? worst.later_seed : 0;
}

}  // namespace pinsim
