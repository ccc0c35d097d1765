#include "sim/host/import/compose.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "models/machine/topology.hpp"
#include "sim/host/import/machine.hpp"
#include "sim/host/text.hpp"
#include "sim/scenario/document.hpp"
#include "sim/scenario/values.hpp"
#include "sim/scenario/yaml.hpp"

namespace pinsim::host {
namespace {

constexpr int qemu_most_prealloc_threads = 16;
constexpr Bytes qemu_least_bytes_per_thread = 64 * MiB;
constexpr int most_stand_in_threads = 64;

std::string time_text(std::int64_t us) {
  return quantity_text(Kind::duration, static_cast<double>(us * microsecond));
}

// The generic machine, grown until it has every CPU and node that the files name.
MachineSpec stand_in_machine(Findings& findings) {
  MachineSpec machine;
  int cpus = 0;
  const auto make_room = [&](const IndexSet& cpu_set, const IndexSet& node_set) {
    if (!cpu_set.empty()) cpus = std::max(cpus, cpu_set.back() + 1);
    if (!node_set.empty()) machine.nodes = std::clamp(node_set.back() + 1, machine.nodes, max_nodes);
  };
  for (const LimitGroup& group : findings.groups) make_room(group.cpus, group.mems);
  for (const FoundGuest& guest : findings.guests) {
    for (const GuestZone& zone : guest.zones) make_room(guest.cpus, zone.numa.nodes);
  }
  const int cpus_per_count = machine.nodes * machine.threads_per_core;
  machine.cores_per_node =
      std::clamp<int>(div_round_up(cpus, cpus_per_count), machine.cores_per_node, max_cpus / cpus_per_count);
  findings.assume(
      fmt::format("The machine is a generic one with {} CPUs. Add lscpu's and numactl -H's output, "
                  "or --host, for your own.",
                  machine.cores_per_node * cpus_per_count));
  return machine;
}

// Nodes of unknown size are made large enough that no guest fails for want of memory.
void size_unknown_nodes(MachineSpec& machine, Findings& findings) {
  if (!machine.layout.empty() && std::ranges::all_of(machine.layout, [](const NodeLayout& node) {
        return node.memory_bytes.has_value();
      }))
    return;
  const Bytes nodes = machine.layout.empty() ? machine.nodes : std::ssize(machine.layout);
  Bytes needed = 0;
  for (const FoundGuest& guest : findings.guests) {
    for (const GuestZone& zone : guest.zones) {
      const Bytes spread = zone.numa.policy == "bind" ? std::ssize(zone.numa.nodes) : nodes;
      needed = std::min(needed + zone.memory_bytes / spread, 512 * TiB);
    }
  }
  const auto roomy = static_cast<Bytes>(std::bit_ceil(static_cast<std::uint64_t>(needed + needed / 16)));
  machine.memory_per_node_bytes = std::max(machine.memory_per_node_bytes, roomy);
  findings.assume(fmt::format("A node has {} of memory. numactl -H would tell.",
                              readable_size(static_cast<double>(machine.memory_per_node_bytes))));
}

class Composer {
 public:
  Composer(const MachineSpec& machine, Findings& findings, WeightRule rule)
      : topology_(machine), findings_(findings), rule_(rule) {
    for (const Topology::Node& node : topology_.nodes) node_ids_.push_back(node.id);
  }

  void add_to(Json& scenario) {
    place_guests();
    for (LimitGroup& group : findings_.groups) scenario["cgroups"][group.name] = cgroup_keys(group);
    for (FoundGuest& guest : findings_.guests) scenario["jobs"][guest.name] = guest_keys(guest);
    add_stand_ins(scenario["jobs"]);
    if (findings_.guests.empty()) scenario["duration"] = "10s";
  }

 private:
  [[nodiscard]] const LimitGroup* group_at(std::optional<std::size_t> index) const {
    return index ? &findings_.groups[*index] : nullptr;
  }

  // With one cgroup to choose from, it is the guests' outer limit. With several they are its neighbours.
  void place_guests() {
    std::vector<LimitGroup>& groups = findings_.groups;
    if (std::ranges::count(groups, true, &LimitGroup::takes_guests) != 1) return;
    const std::size_t home = std::ranges::find(groups, true, &LimitGroup::takes_guests) - groups.begin();
    for (FoundGuest& guest : findings_.guests) {
      (guest.group ? groups[*guest.group].parent : guest.group) = home;
      findings_.assume(fmt::format("The guest {} starts in the cgroup {}.", guest.name, groups[home].name));
    }
  }

  // As the kernel does, keep what exists of a set.
  void narrow(IndexSet& set, const IndexSet& available, std::string_view owner, std::string_view what) {
    IndexSet kept = intersection(set, available);
    if (kept.size() == set.size()) return;
    IndexSet lost;
    std::ranges::set_difference(set, kept, std::back_inserter(lost));
    findings_.ignore(fmt::format("{} {} of {}, which this machine or an enclosing cgroup lacks.", what,
                                 excerpt(to_ranges(lost)), owner));
    set = std::move(kept);
  }

  [[nodiscard]] IndexSet left_by(std::optional<std::size_t> index, IndexSet LimitGroup::* field,
                                 IndexSet all) const {
    for (const LimitGroup* group = group_at(index); group; group = group_at(group->parent)) {
      if (!(group->*field).empty()) all = intersection(all, group->*field);
    }
    return all;
  }

  void add_weight(const LimitGroup& group, Json& keys) {
    if (group.weight) keys["weight"] = *group.weight;
    if (!group.shares) return;
    const std::int64_t shares = std::clamp<std::int64_t>(*group.shares, 2, 262'144);
    if (rule_ == WeightRule::shares) {
      keys["shares"] = shares;
      findings_.assume("Shares count as under cgroup version 1. For version 2, see --weights.");
    } else {
      keys["weight"] = weight_of_shares(shares, rule_);
    }
  }

  Json cgroup_keys(LimitGroup& group) {
    narrow(group.cpus, left_by(group.parent, &LimitGroup::cpus, topology_.online), group.name, "CPUs");
    narrow(group.mems, left_by(group.parent, &LimitGroup::mems, node_ids_), group.name, "Nodes");
    Json keys = Json::object();
    if (group.parent) keys["parent"] = group_at(group.parent)->name;
    if (group.quota_us) {
      keys["quota"] = time_text(*group.quota_us);
      keys["period"] = time_text(group.period_us);
      if (group.burst_us > 0) keys["burst"] = time_text(group.burst_us);
    }
    add_weight(group, keys);
    if (!group.cpus.empty()) keys["cpus"] = to_ranges(group.cpus);
    if (!group.mems.empty()) keys["mems"] = to_ranges(group.mems);
    if (group.memory_limit_bytes) keys["memory_limit"] = size_text(*group.memory_limit_bytes);
    return keys;
  }

  static Json zone_keys(Bytes memory_bytes, const FoundPlacement& numa) {
    Json keys = {{"memory", size_text(memory_bytes)}};
    if (!numa.nodes.empty()) keys["numa"] = {{"policy", numa.policy}, {"nodes", to_ranges(numa.nodes)}};
    return keys;
  }

  void add_memory(FoundGuest& guest, Json& keys) {
    for (GuestZone& zone : guest.zones) narrow(zone.numa.nodes, node_ids_, guest.name, "Nodes");
    const FoundPlacement& first = guest.zones.front().numa;
    const bool is_uniform =
        std::ranges::count(guest.zones, first, &GuestZone::numa) == std::ssize(guest.zones);
    if (is_uniform && !guest.zones_together) return keys.update(zone_keys(guest.memory_bytes(), first));
    for (const GuestZone& zone : guest.zones)
      keys["zones"].push_back(zone_keys(zone.memory_bytes, zone.numa));
    keys["zones_together"] = guest.zones_together;
  }

  // get_memset_num_threads
  void add_preallocation(const FoundGuest& guest, Json& keys) {
    if (guest.prealloc_threads == 0) return;
    const Bytes largest = std::ranges::max(guest.zones, {}, &GuestZone::memory_bytes).memory_bytes;
    const auto threads = std::min<std::int64_t>({guest.prealloc_threads, qemu_most_prealloc_threads,
                                                 std::ssize(topology_.online),
                                                 std::max<Bytes>(1, largest / qemu_least_bytes_per_thread)});
    keys["prealloc_threads"] = threads;
    keys["prealloc_method"] = "populate";
    findings_.assume(
        "QEMU is 7.1 to 10: it preallocates with MADV_POPULATE_WRITE, by default with a thread for each "
        "vCPU. For an older one, set prealloc_method: touch.");
    if (threads < guest.prealloc_threads) {
      findings_.assume(
          fmt::format("{} gets {} of the {} preallocation threads that it asks for: QEMU allows 16, one "
                      "for each of the host's CPUs, and one for each 64 MiB.",
                      guest.name, threads, guest.prealloc_threads));
    }
  }

  Json guest_keys(FoundGuest& guest) {
    Json keys = {{"type", "vm_start"}};
    add_memory(guest, keys);
    keys["pages"] = guest.pages;
    if (guest.pages == "thp") findings_.assume("Transparent huge pages are on for QEMU's memory.");
    add_preallocation(guest, keys);
    keys["devices"] = guest.devices;
    if (guest.devices == 0)
      findings_.assume(guest.name + " has no passthrough device, so nothing is pinned.");
    if (guest.viommu) keys["viommu"] = true;
    if (guest.memlock_limit_bytes) keys["memlock_limit"] = size_text(*guest.memlock_limit_bytes);
    narrow(guest.cpus, left_by(guest.group, &LimitGroup::cpus, topology_.online), guest.name, "CPUs");
    if (!guest.cpus.empty()) keys["cpus"] = to_ranges(guest.cpus);
    if (guest.group) keys["cgroup"] = group_at(guest.group)->name;
    findings_.ignore("What else a start costs: disks, firmware, device BARs, and reclaim on the host.");
    return keys;
  }

  // A limit shows nothing without a load, so each empty cgroup gets one thread more than its limit feeds.
  void add_stand_ins(Json& jobs) {
    std::vector<bool> is_used(findings_.groups.size());
    for (const LimitGroup& group : findings_.groups) {
      if (group.parent) is_used[*group.parent] = true;
    }
    for (const FoundGuest& guest : findings_.guests) {
      if (guest.group) is_used[*guest.group] = true;
    }
    for (std::size_t index = 0; index < is_used.size(); ++index) {
      const bool is_vcpu = findings_.groups[index].name.starts_with("vcpu") && !findings_.guests.empty();
      if (is_used[index] || is_vcpu) continue;
      std::optional<std::int64_t> fed;
      for (const LimitGroup* group = group_at(index); group; group = group_at(group->parent)) {
        if (group->quota_us) fed = std::min(fed.value_or(max_cpus), *group->quota_us / group->period_us);
      }
      const std::string& cgroup = findings_.groups[index].name;
      std::string name = cgroup;
      while (jobs.contains(name)) name += "-load";
      jobs[name] = {{"type", "cpu"},
                    {"threads", std::min<std::int64_t>(fed.value_or(0) + 1, most_stand_in_threads)},
                    {"cgroup", cgroup}};
      findings_.assume(
          "The `cpu` jobs stand in for your loads, which no file describes: each is always busy, with "
          "one thread more than its limit feeds. For latency, make them `requests`.");
    }
  }

  Topology topology_;
  IndexSet node_ids_;
  Findings& findings_;
  WeightRule rule_;
};

std::string comment(std::string_view title, const std::vector<std::string>& texts) {
  if (texts.empty()) return "";
  std::string block = fmt::format("# {}:\n", title);
  for (const std::string& text : texts) {
    std::string line = "#   -";
    for (const std::string& word : split_words(printable(shortened(text, 1000)))) {
      if (line.size() + 1 + word.size() > 100 && line.size() > 5)
        block += std::exchange(line, "#    ") + '\n';
      line += ' ' + word;
    }
    block += line + '\n';
  }
  return block;
}

}  // namespace

int weight_of_shares(std::int64_t shares, WeightRule rule) {
  const double log = std::log2(static_cast<double>(shares));
  const double exponent = (log * log + 125 * log) / 612 - 7.0 / 34;
  const std::int64_t weight = rule == WeightRule::old_runc ? 1 + (shares - 2) * 9999 / 262'142
                              : rule == WeightRule::runc
                                  ? std::llround(std::ceil(std::pow(10, exponent) - 1e-9))
                                  : shares * 100 / 1024;
  return static_cast<int>(std::clamp<std::int64_t>(weight, 1, 10'000));
}

Json compose(Findings& findings, WeightRule rule) {
  const bool has_jobs = !findings.guests.empty() || !findings.groups.empty();
  if (!has_jobs && findings.machines.empty()) {
    throw InputError(fmt::format("there is no machine, guest or limit to import; ignored were {}",
                                 shortened(fmt::to_string(fmt::join(findings.ignored, " ")), 400)));
  }
  MachineSpec machine = findings.machines.empty() ? stand_in_machine(findings) : join_machines(findings);
  size_unknown_nodes(machine, findings);
  findings.assume("Bandwidths and costs are the generic machine's. `pinsim measure` finds a host's own.");
  if (!has_jobs) return {{"machine", shape_keys(machine)}};

  Json scenario = {{"format", 1}, {"machine", shape_keys(machine)}};
  findings.assume("The kernel is the default one; set `kernel` to another (`pinsim show` lists them).");
  Composer(machine, findings, rule).add_to(scenario);
  return scenario;
}

void check_composed(const Json& scenario) {
  const Node document = parse_yaml(to_yaml(scenario), {.name = "the imported scenario", .has_lines = false});
  if (document.children.size() == 1 && document.find("machine")) {
    resolve_machine(document.children.front());
  } else {
    resolve(document);
  }
}

std::string commented_yaml(const Json& scenario, const Findings& findings) {
  std::string text = comment("Imported from", findings.sources) + comment("Assumed", findings.assumed) +
                     comment("Ignored", findings.ignored) +
                     comment("cpu.stat said, to lay beside the prediction", findings.observed);
  if (!scenario.contains("jobs")) {
    text += "# Use it as a scenario's `machine: FILE`, or with --set machine=FILE.\n";
  } else if (std::ranges::any_of(findings.guests,
                                 [](const FoundGuest& guest) { return guest.devices > 0; })) {
    const std::string& name = std::ranges::max_element(findings.guests, {}, &FoundGuest::devices)->name;
    text += fmt::format(
        "# Pinning has one thread, as in mainline Linux. To see what more would gain:\n"
        "#   pinsim sweep FILE --vary jobs.{0}.threads=1,8,16 --set jobs.{0}.locked_vm_cache=65536\n",
        name);
  }
  return text + to_yaml(scenario);
}

}  // namespace pinsim::host
