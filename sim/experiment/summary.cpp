#include "sim/experiment/summary.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <utility>

namespace pinsim {
namespace {

// "jobs.guest." for jobs.guest.NAME, and empty for any other path.
std::string job_with(const std::string& path, std::string_view name) {
  if (!path.starts_with("jobs.")) return "";
  const std::size_t length = path.find('.', std::size("jobs")) + 1;
  return std::string_view(path).substr(length) == name ? path.substr(0, length) : "";
}

FigureValue speedup(const Trial& trial, const Trial& baseline, const std::string& job,
                    const std::string& time) {
  const FigureValue ok = "ok";
  if (trial[job + "status"] != ok || baseline[job + "status"] != ok) return {};
  const double before = baseline.number(job + time).value_or(0);
  const double after = trial.number(job + time).value_or(0);
  return before > 0 && after > 0 ? FigureValue(before / after) : FigureValue();
}

struct Race {
  std::string time;
  std::string speedup;
};

// Every job's own time, and the others that job types name. With NAME_s goes NAME_speedup.
const std::vector<Race>& races() {
  static const std::vector<Race> all = [] {
    std::vector<Race> found{{"time_s", "speedup"}};
    for (const JobType& type : job_types()) {
      for (const std::string_view time : type.raced) {
        if (std::ranges::count(found, time, &Race::time) > 0) continue;
        found.push_back({std::string(time), std::string(time.substr(0, time.rfind("_s"))) + "_speedup"});
      }
    }
    return found;
  }();
  return all;
}

struct Spread {
  FigureValue median, least, most;
};

Spread spread_of(const std::vector<Trial>& trials, const std::string& path, std::size_t usual_index) {
  std::vector<FigureValue> values;
  for (const Trial& trial : trials) {
    const bool is_there = usual_index < trial.figures.size() && trial.figures[usual_index].path == path;
    values.push_back(is_there ? trial.figures[usual_index].value : trial[path]);
    if (!as_number(values.back())) return {};
  }
  std::ranges::sort(values, {}, as_number);
  const FigureValue& low = values[(values.size() - 1) / 2];
  const FigureValue& high = values[values.size() / 2];
  return {low == high ? low : FigureValue((*as_number(low) + *as_number(high)) / 2), values.front(),
          values.back()};
}

}  // namespace

void add_speedups(Trial& trial, const Trial& baseline) {
  std::vector<Figure> figures;
  for (const Figure& figure : trial.figures) {
    figures.push_back(figure);
    for (const Race& race : races()) {
      const std::string job = job_with(figure.path, race.time);
      if (job.empty()) continue;
      figures.push_back(
          {job + race.speedup, speedup(trial, baseline, job, race.time),
           "In a sweep with a baseline: the baseline's time above over this run's, if both are ok.",
           Rank::headline});
    }
  }
  trial.figures = std::move(figures);
  if (!baseline.ok())
    trial.remarks.warn("a baseline gave no result, so speedups are missing: " + baseline.reason);
}

std::string time_behind(const std::string& speedup) {
  for (const Race& race : races()) {
    if (const std::string job = job_with(speedup, race.speedup); !job.empty()) return job + race.time;
  }
  return "";
}

bool figure_matches(const std::string& pattern, const std::string& path) {
  return std::ranges::count(pattern, '.') == std::ranges::count(path, '.') &&
         fnmatch(pattern.c_str(), path.c_str(), 0) == 0;
}

bool needs_jobs_end(const std::string& figure) {
  const auto is_its_time = [&figure](const Race& race) { return !job_with(figure, race.time).empty(); };
  return figure.ends_with(".end_s") || std::ranges::any_of(races(), is_its_time);
}

Trial summarise(const std::vector<Trial>& trials) {
  if (trials.size() == 1) return trials.front();
  if (const auto lost = std::ranges::find_if_not(trials, &Trial::ok); lost != trials.end()) return *lost;
  const auto failure =
      std::ranges::find_if(trials, [](const Trial& trial) { return !failed_job(trial).empty(); });
  Trial summary = failure != trials.end() ? *failure : trials.front();
  for (const Trial& trial : trials) add_remarks(summary.remarks, trial.remarks);

  std::vector<Figure> least;
  std::vector<Figure> most;
  for (std::size_t index = 0; index < summary.figures.size(); ++index) {
    Figure& figure = summary.figures[index];
    if (std::holds_alternative<std::string>(figure.value)) continue;
    const Spread spread = spread_of(trials, figure.path, index);
    figure.value = spread.median;
    least.push_back({"min." + figure.path, spread.least});
    most.push_back({"max." + figure.path, spread.most});
  }
  summary.figures.push_back({"repeat", std::ssize(trials)});
  summary.figures.insert(summary.figures.end(), least.begin(), least.end());
  summary.figures.insert(summary.figures.end(), most.begin(), most.end());
  return summary;
}

std::string failed_job(const Trial& trial) {
  for (const Figure& figure : trial.figures) {
    const auto* status = std::get_if<std::string>(&figure.value);
    if (status == nullptr) continue;
    if (*status != "ok" && !job_with(figure.path, "status").empty()) return figure.path + " is " + *status;
    if (!job_with(figure.path, "overload").empty()) return figure.path + ": " + *status;
  }
  return "";
}

void add_remarks(Remarks& all, const Remarks& more) {
  // A large sweep may say something new at every point.
  constexpr std::size_t most = 20;
  const auto add = [](std::vector<std::string>& kept, const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      if (kept.size() < most && std::ranges::count(kept, text) == 0) kept.push_back(text);
    }
  };
  add(all.warnings, more.warnings);
  add(all.notes, more.notes);
  add(all.unvalidated, more.unvalidated);
}

}  // namespace pinsim
