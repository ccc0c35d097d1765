// pinsim measure: this host's memory as a machine file, or a scenario run on its real kernel.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "sim/cli/scenario_arguments.hpp"
#include "sim/host/import/machine.hpp"
#include "sim/host/import/readers.hpp"
#include "sim/host/measure/real_cgroups.hpp"
#include "sim/host/measure/real_run.hpp"
#include "sim/host/measure/this_host.hpp"
#include "sim/io/output_file.hpp"
#include "sim/io/progress.hpp"
#include "sim/io/text.hpp"
#include "sim/report/text/measured.hpp"
#include "sim/scenario/declared.hpp"
#include "sim/scenario/document.hpp"
#include "sim/scenario/yaml.hpp"
#include "sim/sweep/plan.hpp"
#include "sim/sweep/summary.hpp"

namespace pinsim {
namespace {

namespace fs = std::filesystem;

constexpr int predicted_seeds = 9;
constexpr double longest_real_run_s = 3600;

MachineSpec host_machine() {
  host::Findings findings;
  host::read_this_host(findings);
  return host::join_machines(findings);
}

// The part of the host that this process may run on.
MachineSpec usable_machine() {
  MachineSpec machine = host_machine();
  const IndexSet allowed = host::allowed_cpus();
  for (NodeLayout& node : machine.layout) {
    for (std::vector<IndexSet>* sets : {&node.cores, &node.llcs}) {
      for (IndexSet& set : *sets) set = intersection(set, allowed);
      std::erase(*sets, IndexSet());
    }
  }
  return machine;
}

// Three digits are more than a probe can tell.
Json machine_file(MachineSpec machine) {
  const auto round = [](double& value) { value = std::stod(fmt::format("{:.3g}", value)); };
  BandwidthSpec& bandwidth = machine.bandwidth;
  for (double* value : {&bandwidth.thread, &bandwidth.node, &bandwidth.link, &bandwidth.softness,
                        &bandwidth.remote_penalty}) {
    round(*value);
  }
  std::optional<double>& fault_ns = machine.costs.own(&SoftwareCosts::fault_ns);
  if (fault_ns) round(*fault_ns);
  if (bandwidth.core) round(*bandwidth.core);
  if (bandwidth.machine) round(*bandwidth.machine);
  Json keys = host::shape_keys(machine);
  const Json rates = write_section(bandwidth);
  for (const char* measured : {"thread", "core", "node", "link", "machine", "softness", "remote_penalty"})
    keys["bandwidth"][measured] = rates[measured];
  keys["costs"]["fault"] = write_section(machine.costs)["fault"];
  return {{"format", 1}, {"machine", keys}};
}

class MeasureCommand : public Command {
 public:
  void declare(Options& options) override {
    options.add("SCENARIO", "SCENARIO", scenario_,
                "cpu and requests jobs to run for real; without it, measure the host's memory");
    declare_set(options, sets_);
    options.add("--repeat", "N", repeat_, "With a scenario: real runs (3)").range(1, max_repeat);
    options.add("--cgroup-parent", "DIR", cgroup_parent_,
                "With a scenario: the cgroup to make cgroups in; by default this process's own");
    options
        .add("--memory-share", "SHARE", memory_share_,
             "Without a scenario: the most of the free memory to use (0.25)")
        .range(1e-6, 0.9);
    options.add("--time-limit", "TIME", time_limit_,
                "Without a scenario: about how long to probe at most (40s)");
    output_.declare(options);
  }

  int run() override {
    const bool has_scenario = !scenario_.empty();
    if (has_scenario ? memory_share_ > 0 || !time_limit_.empty()
                     : repeat_ > 0 || !sets_.empty() || !cgroup_parent_.empty()) {
      throw InputError(
          "measure: --set, --repeat and --cgroup-parent go with a scenario, and --memory-share and "
          "--time-limit go without one");
    }
    std::ignore = output_.format();
    OutputFile out(output_.path);
    const std::string text = has_scenario ? compare() : probe_memory();
    out.stream() << text;
    out.commit();
    tell(remarks_);
    return exit_ok;
  }

 private:
  std::string probe_memory() {
    const double time_ns = parse_duration_option("--time-limit", time_limit_.empty() ? "40s" : time_limit_);
    MachineSpec machine = host_machine();
    const Topology topology(machine);
    const host::MemoryBudget budget = host::memory_budget(topology, memory_share_ > 0 ? memory_share_ : 0.25);
    std::vector<host::Probe> probes = host::plan_probes(topology, host::allowed_cpus(), budget);
    host::run_probes(probes, topology, budget, round_to_nanos(time_ns), remarks_);
    if (output_.format() == Format::csv) return probes_text(probes, topology, Format::csv);

    host::calibrate(machine, probes, remarks_);
    if (output_.format() == Format::json) return json_text(machine_file(machine)) + '\n';
    const std::string table = probes_text(probes, topology, Format::table);
    if (!output_.path.empty() && output_.path != "-") fmt::print("{}", table);
    std::vector<std::string> comments = split(table, '\n');
    comments.insert(comments.begin(),
                    "From `pinsim measure`: how fast this host clears pages. Other costs are generic.");
    comments.pop_back();
    for (const std::string& warning : remarks_.warnings) comments.push_back("Warning: " + warning);
    for (const std::string& note : remarks_.notes) comments.push_back("Note: " + note);
    return fmt::format("# {}\n{}", fmt::join(comments, "\n# "), to_yaml(machine_file(machine)));
  }

  // The scenario on this host and its kernel, unless it names a kernel, or a machine whose CPUs are all here.
  Node fitted_to_host() {
    Node document = Sweep::single(load_scenario(scenario_), parse_overrides(sets_)).document_at(0);
    const auto set = [&document](const char* key, const Json& value) {
      document = with_overrides(document, {make_override(key, json_text(value), "this host")});
    };
    const Node* machine = document.find("machine");
    if (!machine ||
        !std::ranges::includes(host::allowed_cpus(), Topology(resolve_machine(*machine)).online)) {
      if (machine)
        remarks_.note("the scenario's machine has CPUs that this host lacks, so the host takes its place");
      set("machine", host::shape_keys(usable_machine()));
    }
    if (!document.find("kernel")) set("kernel", host::running_kernel_keys());
    set("machine.smt_gain", 1);  // real threads count their work in CPU time, whatever their siblings do
    return document;
  }

  // A table must lead `check` and `fit` to the very scenario that ran, so that is saved beside it.
  std::string save_beside_table(Scenario& scenario) const {
    std::error_code unknown;
    const bool is_stream = output_.path.empty() || output_.path == "-" || output_.path.starts_with("/dev/");
    if (is_stream || output_.format() != Format::csv) {
      return fs::exists(scenario_, unknown) ? fs::absolute(scenario_).lexically_normal().string() : scenario_;
    }
    const fs::path path = output_.path + ".scenario.yaml";
    Json keys = {{"format", 1}};
    keys.update(write_section(scenario));
    write_file(
        path, "# The scenario as `pinsim measure` ran it, for the table beside this file.\n" + to_yaml(keys));
    return "./" + path.filename().string();
  }

  std::string compare() {
    const Node document = fitted_to_host();
    Scenario scenario = resolve(document);
    try {
      host::check_real_run(scenario, remarks_);
    } catch (const BadKey& bad) {
      document.fail_at(bad.path, bad.what());
    }
    const fs::path cgroup_home = host::find_cgroup_home(cgroup_parent_);

    const Trial predicted = summarise(run_all(predicted_seeds, [&](std::size_t seed) {
      scenario.seed += static_cast<std::int64_t>(seed);
      return simulate(scenario);
    }));
    if (!predicted.ok()) throw std::runtime_error("the simulation crashed: " + predicted.reason);
    const double run_s = predicted.number("run.end_s").value_or(0);
    if (run_s > longest_real_run_s) {
      document.fail_at("duration",
                       fmt::format("a real run would take {}; the limit is an hour", readable_time(run_s)));
    }
    std::vector<Trial> real(repeat_ > 0 ? repeat_ : 3);
    tell("note",
         fmt::format("running {} x about {} in {}", real.size(), readable_time(run_s), cgroup_home.string()));

    const std::int64_t first_seed = scenario.seed;
    Progress progress("real runs", real.size());
    for (Trial& trial : real) {
      trial.figures = host::run_for_real(scenario, cgroup_home, remarks_);
      ++scenario.seed;
      progress.advance();
    }
    scenario.seed = first_seed;
    return comparison_text(save_beside_table(scenario), real, predicted, output_.format());
  }

  std::string scenario_;
  std::vector<std::string> sets_;
  int repeat_ = 0;
  std::string cgroup_parent_;
  double memory_share_ = 0;
  std::string time_limit_;
  OutputArguments output_;
  Remarks remarks_;
};

}  // namespace

CommandType measure_command() {
  return {"measure", "Measure this host's memory, or run a scenario on its real kernel",
          "pinsim measure -o my-host.yaml\n"
          "sudo pinsim measure my-service.yaml --repeat 5 -o measured.csv",
          make_command<MeasureCommand>};
}

}  // namespace pinsim
