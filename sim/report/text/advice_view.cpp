#include "sim/report/text/advice_view.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "sim/analyses/interval.hpp"
#include "sim/experiment/platform.hpp"
#include "sim/io/text.hpp"
#include "sim/report/readable.hpp"
#include "sim/report/records.hpp"
#include "sim/scenario/document.hpp"
#include "sim/scenario/yaml.hpp"

namespace pinsim {
namespace {

constexpr std::size_t advice_width = 100;
constexpr std::size_t longest_quoted_line = 400;
constexpr std::size_t most_allowances = 12;

std::string shown_figure(const Trial& trial, const std::string& path) {
  return readable_with_range(trial, {path, trial[path]});
}

std::string set_off(const std::string& text, std::size_t indent) {
  std::string lines;
  for (const std::string& line : split(text, '\n'))
    lines +=
        line.empty() ? "" : std::string(indent, ' ') + shortened(one_line(line), longest_quoted_line) + "\n";
  return lines;
}

std::string allowance_text(const Allowance& allowance) {
  const std::string text = fmt::format("The limit of {} is {:.4g} CPUs: {} of CPU time in each {}.",
                                       allowance.cgroup, allowance.limit_cpus(),
                                       readable_time(allowance.quota_s), readable_time(allowance.period_s));
  if (allowance.longest_stall_s() == 0) return text + " Its CPUs cannot use more than that.";
  return text + fmt::format(" Threads busy on all its {} CPUs would spend that in {}, and stall for {}.",
                            allowance.cpus, readable_time(allowance.quota_s / allowance.cpus),
                            readable_time(allowance.longest_stall_s()));
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json values_json(const KeyValues& set) {
  Json json = Json::object();
  for (const auto& [path, value] : set) json[path] = to_json(make_override(path, value, "advice").value);
  return json;
}

std::string added_lines(const Edit& edit) {
  std::string text;
  for (const std::string& line : split(edit.files.empty() ? "" : edit.files.front().changed_lines, '\n'))
    text += line.starts_with('+') ? line.substr(1) + '\n' : "";
  return text;
}

Json cure_json(const Advice& advice, const Cure& cure) {
  const Edit& edit = cure.edit;
  Json json{{"change", cure.change},
            {"set", values_json(edit.set)},
            {"figure", cure.figure},
            {"before", to_json(advice.before[cure.figure])},
            {"after", to_json(cure.after[cure.figure])},
            {"mainline", cure.mainline},
            {"price", text_or_null(cure.price)},
            {"price_factor", cure.price_factor},
            {"needs", edit.needs},
            {"rests_on", edit.rests_on},
            {"not_validated", cure.unvalidated},
            {"file", text_or_null(edit.files.empty() ? "" : edit.files.front().name)},
            {"edit", text_or_null(added_lines(edit))},
            {"patch", text_or_null(edit.patch)},
            {"host_set", values_json(edit.host_set)},
            {"on_host", text_or_null(edit.on_host)}};
  for (const auto& [side, trial] : {std::pair("before", &advice.before), std::pair("after", &cure.after)}) {
    if (const std::optional<double> low = trial->number(interval_path(cure.figure, "low")))
      json["interval"][side] = {*low, *trial->number(interval_path(cure.figure, "high"))};
  }
  return json;
}

}  // namespace

std::string goal_path(const Advice& advice, const std::string& job) {
  return "jobs." + job + "." + std::ranges::find(advice.diagnoses, job, &Diagnosis::job)->goal.figure;
}

std::string finding_of(const Advice& advice, const Diagnosis& diagnosis) {
  const auto own = [&](const char* name) {
    return shown_figure(advice.before, "jobs." + diagnosis.job + "." + name);
  };
  if (own("status") != "ok") return fmt::format("{}: {}: {}", diagnosis.job, own("status"), own("reason"));
  return fmt::format("{}: {} {}{}{}", diagnosis.job, readable_name(diagnosis.goal.figure),
                     own(diagnosis.goal.figure.c_str()),
                     own("deadline_share") != "-" ? " (" + own("deadline_share") + " of its deadline)" : "",
                     own("overload") != "-"     ? " and growing: " + own("overload")
                     : own("limited_by") != "-" ? ", limited by " + own("limited_by")
                                                : "");
}

std::vector<Cells> parts_of(const Advice& advice, const Diagnosis& diagnosis) {
  const std::string job = "jobs." + diagnosis.job + ".";
  if (advice.before[job + "status"] != FigureValue("ok")) return {};
  std::vector<Goal::Part> parts = diagnosis.goal.parts;
  for (const Figure& figure : advice.before.figures) {
    if (diagnosis.goal.parts.empty() && figure.path.starts_with(job + "breakdown."))
      parts.push_back({figure.path.substr(job.size()), readable_name(figure.path.substr(job.size() + 10))});
  }
  const auto seconds = [&](const Goal::Part& part) {
    return advice.before.number(job + part.figure).value_or(0);
  };
  std::ranges::stable_sort(parts, std::greater(), seconds);
  const double whole_s = seconds({diagnosis.goal.whole});
  const std::string of_what =
      diagnosis.goal.whole == diagnosis.goal.figure ? "" : "of the " + readable_name(diagnosis.goal.whole);
  std::vector<Cells> rows;
  for (const Goal::Part& part : parts) {
    const double share = seconds(part) / whole_s;
    if (share >= 0.005 && std::isfinite(share))
      rows.push_back({part.words, readable_time(seconds(part)), fmt::format("{:.0f} %", 100 * share),
                      rows.empty() ? of_what : ""});
  }
  return rows;
}

std::string outcome_of(const Advice& advice, const Cure& cure) {
  const std::string goal = goal_path(advice, cure.job);
  return fmt::format("{} -> {}{}", readable_figure(cure.figure, advice.before[cure.figure]),
                     cure.figure == goal ? "" : "ok, ", shown_figure(cure.after, goal));
}

std::vector<std::string> terms_of(const Cure& cure) {
  std::vector<std::string> terms;
  if (!cure.price.empty()) terms.push_back("Price: " + cure.price);
  if (!cure.edit.needs.empty())
    terms.push_back(fmt::format("Needs: {}, or later", fmt::join(cure.edit.needs, " and ")));
  if (!cure.edit.rests_on.empty())
    terms.push_back(fmt::format("Rests on: {}", fmt::join(cure.edit.rests_on, "; ")));
  for (const std::string& text : cure.unvalidated) terms.push_back("Not validated: " + text);
  return terms;
}

std::vector<std::string> verdicts_of(const Advice& advice) {
  std::vector<std::string> verdicts;
  for (const Diagnosis& diagnosis : advice.diagnoses) {
    if (std::ranges::count(advice.cures, diagnosis.job, &Cure::job) > 0) continue;
    const bool is_sound = advice.before["jobs." + diagnosis.job + ".status"] == FigureValue("ok") &&
                          advice.before["jobs." + diagnosis.job + ".overload"] == FigureValue();
    verdicts.push_back(
        fmt::format("Nothing helps {}: no change that applies ({} tried) {}.", diagnosis.job, diagnosis.tried,
                    is_sound ? fmt::format("gains {:.0f} % and stands out from the noise", 100 * least_gain)
                             : "cures it"));
  }
  for (const Diagnosis& diagnosis : advice.diagnoses) {
    for (const auto& [change, reason] : diagnosis.withheld)
      verdicts.push_back(fmt::format("Not offered for {}: {} ({}).", diagnosis.job, change, reason));
  }
  if (!advice.doubt.empty()) verdicts.push_back("There is no advice, since " + advice.doubt + ".");
  for (std::size_t index = 0; index < std::min(advice.allowances.size(), most_allowances); ++index)
    verdicts.push_back(allowance_text(advice.allowances[index]));
  if (advice.allowances.size() > most_allowances)
    verdicts.push_back(
        fmt::format("--format json has {} more limits.", advice.allowances.size() - most_allowances));
  if ((!advice.diagnoses.empty() || !advice.doubt.empty()) && advice.unknown_loads.empty()) return verdicts;
  if (advice.allowances.empty()) verdicts.emplace_back("There is no CPU limit, so nothing is throttled.");
  verdicts.push_back(
      fmt::format("No file describes the load{}, so there is no advice on it. These would show it: two "
                  "copies of the cgroup's "
                  "cpu.stat, taken a minute apart, or Prometheus's container_cpu_* counters; and a request "
                  "log with durations. "
                  "Give them beside the other files.",
                  advice.unknown_loads.empty()
                      ? ""
                      : " of " + shortened(fmt::to_string(fmt::join(advice.unknown_loads, ", ")), 200)));
  return verdicts;
}

std::string cure_view(const Advice& advice, std::size_t index, bool with_lines) {
  const Cure& cure = advice.cures[index];
  const std::size_t rank = index + 1;
  const std::string whose = advice.diagnoses.size() > 1 ? cure.job + ": " : "";
  std::string text =
      wrapped(fmt::format("{:2}. {}{}  {}\n", rank, whose, outcome_of(advice, cure), cure.change),
              advice_width, rank < 10 ? 3 : 4);
  for (const std::string& term : terms_of(cure))
    text += wrapped("    " + one_line(term) + "\n", advice_width, 2);
  for (const Edit::File& file : cure.edit.files) {
    if (with_lines)
      text += fmt::format("    In {}:\n{}", one_line(file.name), set_off(file.changed_lines, 6));
  }
  if (!cure.edit.on_host.empty()) text += "    On the host:\n" + set_off(cure.edit.on_host, 6);
  if (!advice.is_from_files) text += "    " + set_arguments(cure.edit.set) + "\n";
  return text;
}

std::string advice_view(const Advice& advice) {
  std::string text = wrapped(simulated_on(advice.scenario) + ".", advice_width) + "\n";
  if (!advice.fit.empty()) text += fmt::format("\nThe load was fitted first, for {}\n", trimmed(advice.fit));
  for (const Diagnosis& diagnosis : advice.diagnoses) {
    text += "\n" + wrapped(finding_of(advice, diagnosis), advice_width, 4) + "\n" +
            set_off(table_text(parts_of(advice, diagnosis), 0), 2);
  }
  for (std::size_t index = 0; index < advice.cures.size(); ++index) {
    const Cure& cure = advice.cures[index];
    if (index == 0 || cure.mainline != advice.cures[index - 1].mainline)
      text += cure.mainline ? "\nWhat works today, best first:\n"
                            : "\nWith patches that are not in mainline Linux:\n";
    text += "\n" + cure_view(advice, index, true);
  }
  const auto has_patch = [](const Cure& cure) { return !cure.edit.patch.empty(); };
  if (std::ranges::any_of(advice.cures, has_patch))
    text += "\nTo apply entry N, add: --patch N | patch -p0\n";
  for (const std::string& verdict : verdicts_of(advice)) text += "\n" + wrapped(verdict, advice_width) + "\n";
  const std::string key = key_to_brackets(1, advice.before.number("interval.run.end_s.low").has_value());
  return text + (key.empty() ? "" : "\n" + key + "\n");
}

std::string advice_csv(const Advice& advice) {
  std::string text =
      csv_header({"change", "figure", "before", "after", "mainline", "price", "set", "needs", "rests_on"});
  for (const Cure& cure : advice.cures) {
    text += csv_line({cure.change, cure.figure, advice.before[cure.figure], cure.after[cure.figure],
                      cure.mainline ? "true" : "false", cure.price, json_text(values_json(cure.edit.set)),
                      fmt::to_string(fmt::join(cure.edit.needs, "; ")),
                      fmt::to_string(fmt::join(cure.edit.rests_on, "; "))});
  }
  return text;
}

Json advice_json(Advice& advice) {
  Json json = run_json(advice.scenario, advice.before);
  json["advice"] = Json::array();
  for (const Cure& cure : advice.cures) json["advice"].push_back(cure_json(advice, cure));
  json["limits"] = Json::object();
  for (const Allowance& allowance : advice.allowances) {
    json["limits"][allowance.cgroup] = {{"limit_cpus", allowance.limit_cpus()},
                                        {"quota_s", allowance.quota_s},
                                        {"period_s", allowance.period_s},
                                        {"longest_stall_s", allowance.longest_stall_s()}};
  }
  json["verdicts"] = verdicts_of(advice);
  return json;
}

}  // namespace pinsim
