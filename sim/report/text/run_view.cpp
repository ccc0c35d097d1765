#include "sim/report/text/run_view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "sim/experiment/platform.hpp"
#include "sim/io/text.hpp"
#include "sim/report/readable.hpp"
#include "sim/report/table.hpp"

namespace pinsim {
namespace {

// The figures under a prefix, with the prefix taken off their paths.
struct NamedFigure {
  std::string name;
  const Figure* figure;
};

std::vector<NamedFigure> under(const Trial& trial, const std::string& prefix) {
  std::vector<NamedFigure> entries;
  for (const Figure* figure : trial.under(prefix))
    entries.push_back({figure->path.substr(prefix.size()), figure});
  return entries;
}

bool is_remarkable(const Trial& trial, const Figure& figure) {
  return !is_unremarkable(figure.value) || !is_unremarkable(trial["max." + figure.path]);
}

std::string indented(const std::string& text) {
  std::string result;
  for (const std::string& line : split(text, '\n')) result += line.empty() ? "" : "  " + line + "\n";
  return result;
}

void add_once(Cells& names, const std::string& name) {
  if (std::ranges::find(names, name) == names.end()) names.push_back(name);
}

// The names under a prefix, worst first by these figures of theirs, of which a later one breaks ties.
Cells worst_first(const Trial& trial, const std::string& prefix, const Cells& keys) {
  std::vector<std::pair<std::string, std::vector<double>>> things;
  for (const auto& [path, figure] : under(trial, prefix)) {
    const std::size_t dot = path.find('.');
    if (things.empty() || things.back().first != path.substr(0, dot))
      things.emplace_back(path.substr(0, dot), std::vector<double>(keys.size()));
    const auto key = std::ranges::find(keys, path.substr(dot + 1));
    if (key != keys.end())
      things.back().second[key - keys.begin()] =
          as_number(figure->value).value_or(is_unremarkable(figure->value) ? 0 : 1);
  }
  std::ranges::stable_sort(things, std::greater(),
                           [](const auto& thing) -> const auto& { return thing.second; });
  Cells names;
  for (auto& thing : things) names.push_back(std::move(thing.first));
  return names;
}

std::string rest_in_json(std::size_t count, std::string_view what) {
  return count > 0 ? fmt::format("and {} more{}, which --format json has\n", count, what) : "";
}

// Things of one kind side by side, such as a job's locks: a column each, or a row each if they are many.
// With `chosen`, only those, in that order.
std::string side_by_side(const Trial& trial, const std::string& prefix, const std::string& heading,
                         const Cells& chosen = {}) {
  constexpr std::size_t most_columns = 4;
  constexpr std::size_t most_rows = 32;
  Cells things;
  Cells names;
  Cells headlines;
  Cells remarkable;
  std::map<std::string, const Figure*> figures;
  for (const auto& [path, figure] : under(trial, prefix)) {
    const std::size_t dot = path.find('.');
    if (!chosen.empty() && std::ranges::count(chosen, path.substr(0, dot)) == 0) continue;
    const std::string name = path.substr(dot + 1);
    figures[path] = figure;
    add_once(names, name);
    if (figure->rank == Rank::headline) add_once(headlines, name);
    if (!is_remarkable(trial, *figure)) continue;
    add_once(remarkable, name);
    if (things.empty() || things.back() != path.substr(0, dot)) things.push_back(path.substr(0, dot));
  }
  if (things.empty()) return "";
  if (!chosen.empty()) things = chosen;
  const std::size_t left_out = things.size() - std::min(things.size(), most_rows);
  things.resize(things.size() - left_out);
  const bool a_row_each = things.size() > most_columns;
  if (a_row_each && !headlines.empty()) names = headlines;
  std::erase_if(names, [&](const std::string& name) { return std::ranges::count(remarkable, name) == 0; });

  std::vector<Cells> rows(1 + (a_row_each ? things : names).size(),
                          Cells(1 + (a_row_each ? names : things).size()));
  rows[0][0] = heading;
  for (std::size_t thing = 1; thing <= things.size(); ++thing) {
    for (std::size_t name = 1; name <= names.size(); ++name) {
      const auto cell = [&](std::size_t of_thing, std::size_t of_name) -> std::string& {
        return a_row_each ? rows[of_thing][of_name] : rows[of_name][of_thing];
      };
      const Figure* figure = figures[things[thing - 1] + "." + names[name - 1]];
      cell(thing, 0) = things[thing - 1];
      cell(0, name) = (a_row_each ? "" : "  ") + readable_name(names[name - 1]);
      cell(thing, name) = figure != nullptr ? readable_with_range(trial, *figure) : "-";
    }
  }
  return "\n" + table_text(rows) + rest_in_json(left_out, "");
}

std::string cgroup_table(const Trial& trial) {
  constexpr std::size_t most_in_own_order = 16;
  constexpr std::size_t most_of_many = 10;
  Cells worst = worst_first(trial, "cgroups.", {"throttled_share", "throttled_usec", "usage_usec"});
  if (worst.size() <= most_in_own_order) return side_by_side(trial, "cgroups.", "cgroup");
  const std::size_t left_out = worst.size() - most_of_many;
  worst.resize(most_of_many);
  return side_by_side(trial, "cgroups.", "cgroup", worst) +
         rest_in_json(left_out, " that are throttled no more often");
}

// The figures under a prefix are the parts of one time.
std::string breakdown(const Trial& trial, const std::string& prefix, const std::string& heading) {
  constexpr double bar_width = 30;
  std::vector<NamedFigure> parts = under(trial, prefix);
  const auto seconds = [](const NamedFigure& part) { return as_number(part.figure->value).value_or(0); };
  std::ranges::stable_sort(parts, std::greater(), seconds);
  double total_s = 0;
  for (const NamedFigure& part : parts) total_s += seconds(part);

  std::vector<Cells> rows{{heading}};
  for (const NamedFigure& part : parts) {
    const double share = seconds(part) / total_s;
    if (!(share >= 0.0005)) break;
    rows.push_back({"  " + readable_name(part.name), readable_time(seconds(part)),
                    readable_figure("share", share), std::string(std::lround(share * bar_width), '#')});
  }
  return rows.size() > 1 ? "\n" + table_text(rows) : "";
}

void add_phases(std::vector<Cells>& rows, const JobSpec& spec, const Trial& trial) {
  for (const std::string_view phase : spec.type->phases) {
    const std::string path = fmt::format("jobs.{}.{}", spec.name, phase);
    const Figure figure{path, trial[path]};
    if (is_remarkable(trial, figure))
      rows.push_back({"  " + readable_name(phase), readable_with_range(trial, figure)});
  }
}

std::string job_view(const JobSpec& spec, const Trial& trial) {
  const std::string job = "jobs." + spec.name + ".";
  std::vector<Cells> rows;
  for (const auto& [name, figure] : under(trial, job)) {
    const bool matters = figure->rank == Rank::headline || name == "reason" || name == "threads_capped_by";
    if (!matters || std::ranges::count(spec.type->phases, name) > 0 || name == "status" ||
        name.starts_with("breakdown.") || name.starts_with("locks."))
      continue;
    if (!is_remarkable(trial, *figure)) continue;
    rows.push_back({readable_name(name), readable_with_range(trial, *figure)});
    if (name == "time_s" && !is_cut_off(figure->path, trial[job + "status"])) add_phases(rows, spec, trial);
    if (name == "limited_by") {
      rows.back()[1] +=
          fmt::format(" ({} of the time)", readable_figure("share", trial[job + "limited_by_share"]));
    }
  }
  const std::string copies = spec.instances > 1 ? fmt::format("{} x ", spec.instances) : "";
  std::string text = fmt::format("\njob {} ({}{}): {}\n", spec.name, copies, spec.type->name,
                                 readable_figure("", trial[job + "status"]));
  text += indented(table_text(rows, 0));
  for (const std::string& part : {breakdown(trial, job + "breakdown.", "where the time went"),
                                  breakdown(trial, job + "slowest.", "the slowest 1 % of requests"),
                                  side_by_side(trial, job + "locks.", "lock")}) {
    if (!part.empty()) text += "\n" + indented(part);
  }
  return text;
}

// Of many jobs, those that failed, then those that have an end, then those that were held up the longest.
std::string job_views(const Scenario& scenario, const Trial& trial) {
  constexpr std::size_t most_in_own_order = 16;
  constexpr std::size_t most_of_many = 5;
  const Cells worst = worst_first(
      trial, "jobs.", {"status", "overload", "breakdown.throttled_s", "breakdown.waiting_for_cpu_s"});
  std::vector<const JobSpec*> jobs;
  for (const std::string& name : worst)
    jobs.push_back(&*std::ranges::find(scenario.jobs, name, &JobSpec::name));
  if (jobs.size() <= most_in_own_order) {
    std::ranges::sort(jobs);
  } else {
    const auto is_well = [&trial](const JobSpec* job) {
      return is_unremarkable(trial["jobs." + job->name + ".status"]) &&
             is_unremarkable(trial["jobs." + job->name + ".overload"]);
    };
    std::stable_partition(std::ranges::find_if(jobs, is_well), jobs.end(),
                          [](const JobSpec* job) { return !job->job->endless(); });
    jobs.resize(most_of_many);
  }
  std::string text;
  for (const JobSpec* job : jobs) text += job_view(*job, trial);
  return text + (jobs.size() < worst.size() ? "\n" : "") + rest_in_json(worst.size() - jobs.size(), " jobs");
}

}  // namespace

std::string run_view(const Scenario& scenario, const Trial& trial) {
  const auto nodes = static_cast<int>(trial.number("topology.numa_nodes").value_or(0));
  std::string text = fmt::format("{} ({} CPU{} on {} node{}).", simulated_on(scenario),
                                 readable_figure("", trial["topology.cpus"]),
                                 trial.number("topology.cpus") == 1 ? "" : "s", nodes, nodes == 1 ? "" : "s");
  const std::string key = key_to_brackets(static_cast<std::size_t>(trial.number("repeat").value_or(1)),
                                          trial.number("interval.run.end_s.low").has_value()) +
                          key_to_ranges(trial);
  text += key.empty() ? "\n" : "\n" + key + "\n";
  return text + job_views(scenario, trial) + cgroup_table(trial) + side_by_side(trial, "nodes.", "node");
}

}  // namespace pinsim
