// Finds the load of a family whose unknowns are numbers, by least squares from its most promising starts.

#include <map>

#include "sim/analyses/service_fit/load_search.hpp"

namespace pinsim::observed {
namespace {

class LoadSolver : public Misfit {
 public:
  LoadSolver(const ServiceScenario& scenario, const Observation& seen, Runner& runner, Effort effort)
      : scenario_(scenario),
        runner_(runner),
        comparison_(seen, scenario.setting()),
        family_(shaped_loads(seen, scenario.setting(), effort)),
        effort_events_(effort == Effort::quick ? 7e6 : 45e6) {
    search_.outliers = 2;
    search_.max_rounds = 2;
  }

  FoundLoad run(bool with_even_traffic) {
    work_share_ = settled_work_share(family_->starts(false).front(), [this](const Guess& guess) {
      return comparison_.usage_ratio(simulate({guess}).front());
    });
    // Real traffic is seldom even, so bursts come first: a busy service leaves no effort for anything else.
    Solved best = solve(most_promising(family_->starts(true)).guess);
    const auto try_rival = [&](const Guess& start, double least_gain) {
      if (best.cost < least_gain) return;
      if (const Solved solved = solve(start); solved.cost + least_gain < best.cost) best = solved;
    };
    if (with_even_traffic) {
      // Behind a backlog, bunches and bursts look alike. Bunches need the higher limit, so there they get an
      // effort of their own, and the benefit of the doubt.
      constexpr double doubt = 15;  // about how far the costs of two searches for one load differ
      const bool has_backlog = family_->has_backlog();
      if (has_backlog) events_left_ = effort_events_;
      try_rival(most_promising(family_->starts(false)).guess, has_backlog ? -doubt : 1);
    }
    for (const Rival& rival : family_->rivals(best.guess)) {
      const double hopeless = 6 * best.cost + 30;
      if (most_promising({rival.start}).cost < hopeless) try_rival(rival.start, rival.least_gain);
    }

    const Load load = family_->load(best.guess);
    const std::vector<Trial> trials = run_all(runner_, on_seeds(scenario_.run_of(load), 3));
    return {load, comparison_.figures(trials), comparison_.misfit(trials.front())};
  }

  // Once the effort is spent, no step is an improvement.
  Residuals at(const Values& values) override { return residuals_of({guess_at(values)}).front(); }

  std::vector<Residuals> around(const Values& values, const Values& nudged, bool /*thorough*/) override {
    std::vector<Guess> guesses(values.size(), guess_at(values));
    for (std::size_t index = 0; index < values.size(); ++index)
      guesses[index].*ranges_[index].value = nudged[index];
    return residuals_of(guesses);
  }

 private:
  struct Solved {
    Guess guess{};
    double cost = 0;
  };

  Solved solve(const Guess& start) {
    start_ = start;
    ranges_ = family_->ranges(start);
    search_.bounds.clear();
    Values values;
    for (const auto& [value, bounds] : ranges_) {
      search_.bounds.push_back(bounds);
      values.push_back(std::clamp(start.*value, bounds.least, bounds.most));
    }
    if (std::isnan(at(values).front())) return {start, HUGE_VAL};
    Solution solution{.values = values, .residuals = {}};
    for (const double step : {0.5, 0.2}) {  // smaller ones would drown in the simulation's noise
      search_.step = step;
      solution = search_.minimise(*this, solution.values);
    }
    return {guess_at(solution.values), solution.cost};
  }

  [[nodiscard]] Guess guess_at(const Values& values) const {
    Guess guess = start_;
    for (std::size_t index = 0; index < values.size(); ++index) guess.*ranges_[index].value = values[index];
    return guess;
  }

  Solved most_promising(std::vector<Guess> starts) {
    for (Guess& start : starts) start.work_share = work_share_;
    const std::vector<Residuals> all = residuals_of(starts);
    const auto best =
        std::ranges::min_element(all, {}, [this](const Residuals& each) { return search_.cost(each); });
    return {starts[best - all.begin()], search_.cost(*best)};
  }

  std::vector<Residuals> residuals_of(const std::vector<Guess>& guesses) {
    const bool has_effort_left = events_left_ > 0;
    std::vector<Guess> fresh;
    for (const Guess& guess : guesses) {
      if (!known_.contains(guess) && (has_effort_left || known_.empty())) fresh.push_back(guess);
    }
    const std::vector<Trial> trials = simulate(fresh);
    for (std::size_t index = 0; index < fresh.size(); ++index) {
      Residuals& residuals = known_[fresh[index]] = comparison_.residuals(trials[index]);
      std::ranges::copy(family_->oddities(fresh[index]), std::back_inserter(residuals));
    }
    std::vector<Residuals> all;
    all.reserve(guesses.size());
    const Residuals untried(known_.begin()->second.size(), NAN);
    for (const Guess& guess : guesses) all.push_back(known_.contains(guess) ? known_[guess] : untried);
    return all;
  }

  std::vector<Trial> simulate(const std::vector<Guess>& guesses) {
    std::vector<Variant> variants;
    for (const Guess& guess : guesses) {
      variants.push_back(scenario_.run_of(family_->load(guess)));
      variants.back().simulate_recording = [this](Scenario& own) { return comparison_.simulate(own); };
    }
    std::vector<Trial> trials = run_all(runner_, variants);
    constexpr double events_to_set_up = 15'000;
    for (const Trial& trial : trials)
      events_left_ -= events_to_set_up + trial.number("run.events").value_or(0);
    return trials;
  }

  const ServiceScenario& scenario_;
  Runner& runner_;
  Comparison comparison_;
  std::unique_ptr<SolvedFamily> family_;
  double effort_events_;  // the measure of effort, since a clock would make the result vary
  double events_left_ = effort_events_;
  LeastSquares search_;
  double work_share_ = 1;
  Guess start_;
  std::vector<Range> ranges_;
  std::map<Guess, Residuals> known_;
};

}  // namespace

FoundLoad solve_load(const ServiceScenario& scenario, const Observation& seen, Runner& runner,
                     Effort effort) {
  return LoadSolver(scenario, seen, runner, effort).run(seen.buckets.has_value());
}

}  // namespace pinsim::observed
