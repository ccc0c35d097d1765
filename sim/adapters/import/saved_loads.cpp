#include "sim/adapters/import/saved_loads.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "sim/analyses/service_fit/observed_job.hpp"
#include "sim/io/text_file.hpp"
#include "sim/scenario/document.hpp"
#include "sim/scenario/values.hpp"
#include "sim/scenario/yaml.hpp"

namespace pinsim::host {
namespace {

using observed::background_name;

std::vector<const Node*> loads_in(const Node& saved) {
  std::vector<const Node*> loads;
  for (const Node& job : at(saved, "jobs").children) {
    if (observed::workload_of(job) != Workload::other && at(job, "placeholder").text != "true" &&
        !job.name.ends_with(background_name("")))
      loads.push_back(&job);
  }
  return loads;
}

std::vector<std::string> placeholders_in(const Imported& imported) {
  std::vector<std::string> names;
  for (const auto& [name, job] : imported.scenario["jobs"].items()) {
    if (job.contains("placeholder")) names.push_back(name);
  }
  return names;
}

// The placeholder with the load's name, or else the only one whose container or whose pod has it.
std::string placeholder_named(const std::string& name, const Imported& imported) {
  const std::vector<LimitGroup>& groups = imported.findings.groups;
  std::vector<std::string> jobs = placeholders_in(imported);
  if (std::ranges::count(jobs, name) > 0) return name;
  std::erase_if(jobs, [&](const std::string& job) {
    const LimitGroup& group = *std::ranges::find(
        groups, imported.scenario["jobs"][job]["cgroup"].get<std::string>(), &LimitGroup::name);
    return group.origin.name != name && !(group.parent && groups[*group.parent].origin.name == name);
  });
  return jobs.size() == 1 ? jobs.front() : "";
}

// Where it runs, and what the files tell its runtime and its probe, is today's.
Json in_place_of(const Json& placeholder, const Node& load) {
  Json job = to_json(load);
  for (const char* key : {"cgroup", "cpus", "instances", "per_instance", "after"}) {
    job.erase(key);
    if (placeholder.contains(key)) job[key] = placeholder[key];
  }
  return job;
}

void place(const Node& load, const Node& saved, const std::string& name, Imported& imported) {
  Json& jobs = imported.scenario["jobs"];
  const std::string file = field_of(saved).file;
  const Json placeholder = jobs[name];
  Json job = in_place_of(placeholder, load);
  if (observed::workload_of(load) == Workload::computation) {
    if (placeholder.contains("deadline")) job["deadline"] = placeholder["deadline"];
  } else if (!placeholder.contains("guessed_threads") && job["threads"] != placeholder["threads"]) {
    job["threads"] = placeholder["threads"];
    imported.findings.assume(file, fmt::format("{} serves with the {} threads that its environment sets.",
                                               name, json_text(job["threads"])));
  }
  jobs[name] = std::move(job);
  if (const Node* background = at(saved, "jobs").find(background_name(load.name)))
    jobs[background_name(name)] = in_place_of(placeholder, *background);
  if (name != load.name)
    imported.findings.assume(file, fmt::format("{} has the load of job {}.", name, load.name));
  imported.findings.assume(file, "each replica has the saved load, however many replicas there are now.");
}

// What a fit wrote beside the loads.
void keep_findings_of_fit(const Node& saved, Imported& imported) {
  for (const Node& text : at(saved, "assumptions").children) {
    if (text.text.starts_with("in the fit of ")) imported.findings.assume(field_of(saved).file, text.text);
  }
  for (const std::string& name : placeholders_in(imported)) {
    if (at(saved, "jobs." + name + ".instances").text == "0")
      imported.scenario["jobs"][name]["instances"] = 0;
  }
}

}  // namespace

bool read_saved_loads(const std::string& path, const std::string& text, Findings& findings) {
  const bool is_json = trimmed(text).starts_with('{') && contains(text, "\"jobs\"");
  if (!text.starts_with("jobs:") && !contains(text, "\njobs:") && !is_json) return false;
  std::vector<Node> documents = parse_yaml_documents(
      text, {.name = source_name(path), .folder = std::filesystem::path(path).parent_path()});
  if (documents.size() != 1 || documents[0].find("kind")) return false;
  const auto has_type = [](const Node& job) { return job.find("type") != nullptr; };
  if (std::ranges::none_of(at(documents[0], "jobs").children, has_type)) return false;
  resolve(documents[0]);  // so that an error names its own file and line
  if (loads_in(documents[0]).empty())
    Field{source_name(path)}.fail("this scenario has no load to take; `pinsim fit --observed` finds one");
  findings.saved_loads.push_back(std::move(documents[0]));
  findings.read_as(source_name(path), "a scenario, for its loads");
  return true;
}

Json saved_host_key(const std::string& key, Findings& findings) {
  Json agreed;
  for (const Node& saved : findings.saved_loads) {
    const Node* const given = saved.find(key);
    if (given == nullptr) continue;
    const Node& base = given->is_map() ? at(*given, "base") : *given;
    std::error_code error;
    const bool names_a_file = std::filesystem::is_regular_file(saved.place.source->folder / base.text, error);
    const Json value = to_json(names_a_file ? expand_preset(*given, key) : *given);
    if (!agreed.is_null() && value != agreed) {
      given->place.fail(key, fmt::format("the scenarios differ in it; add the output of {} on the host",
                                         key == "machine" ? "lscpu" : "uname -a"));
    }
    if (std::exchange(agreed, value).is_null())
      findings.assume(field_of(saved).file, fmt::format("the {} is that of this scenario.", key));
  }
  return agreed;
}

void place_saved_loads(Imported& imported) {
  Findings& findings = imported.findings;
  std::optional<Nanos> longest_ns;
  for (const Node& saved : findings.saved_loads) {
    const std::vector<const Node*> loads = loads_in(saved);
    const std::vector<std::string> before = placeholders_in(imported);
    const bool leaves_no_choice = findings.saved_loads.size() == 1 && loads.size() == 1 && before.size() == 1;
    for (const Node* load : loads) {
      const std::string name = leaves_no_choice ? before.front() : placeholder_named(load->name, imported);
      if (!name.empty()) place(*load, saved, name, imported);
      if (name.empty())
        findings.ignore(field_of(saved).file, fmt::format("job {}, which is no container's.", load->name));
    }
    if (placeholders_in(imported) == before) {
      field_of(*loads.front())
          .fail(fmt::format("job {} is of no container that still needs a load{}", loads.front()->name,
                            before.empty()
                                ? ""
                                : "; name it as one of " + excerpt(fmt::to_string(fmt::join(before, ", ")))));
    }
    keep_findings_of_fit(saved, imported);
    const Scenario scenario = resolve(saved);
    longest_ns = std::max(longest_ns, scenario.duration_ns);
    if (findings.saved_loads.size() == 1 && saved.find("seed")) imported.scenario["seed"] = scenario.seed;
  }
  if (findings.saved_loads.empty()) return;
  imported.scenario.erase("duration");
  if (longest_ns)
    imported.scenario["duration"] = quantity_text(Kind::duration, static_cast<double>(*longest_ns));
  if (placeholders_in(imported).empty()) std::erase(findings.assumed, placeholder_assumption);
}

}  // namespace pinsim::host
