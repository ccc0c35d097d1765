#include "models/machine/topology.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <numeric>

namespace pinsim {
namespace {

void check_subset(const std::string& path, const IndexSet& set, const IndexSet& present, const char* what) {
  if (set.empty()) throw BadKey(path, fmt::format("names no {}", what));
  for (const int number : set) {
    if (std::ranges::binary_search(present, number)) continue;
    throw BadKey(path,
                 fmt::format("there is no {} {}; the machine has {}", what, number, to_ranges(present)));
  }
}

}  // namespace

std::vector<NodeLayout> numbered_layout(const std::vector<int>& cores_of_nodes, int threads_per_core,
                                        int llcs_per_node) {
  const int all_cores = std::reduce(cores_of_nodes.begin(), cores_of_nodes.end());
  std::vector<NodeLayout> layout;
  int first_core = 0;
  for (const int cores : cores_of_nodes) {
    NodeLayout node{.id = static_cast<int>(layout.size())};
    node.cores.resize(cores);
    node.llcs.resize(llcs_per_node);
    for (int thread = 0; thread < threads_per_core; ++thread) {
      for (int core = 0; core < cores; ++core) {
        const int cpu = thread * all_cores + first_core + core;
        node.cores[core].push_back(cpu);
        node.llcs[core * llcs_per_node / cores].push_back(cpu);
      }
    }
    first_core += cores;
    layout.push_back(std::move(node));
  }
  return layout;
}

Topology::Topology(const MachineSpec& spec) {
  const std::vector<NodeLayout> layout = spec.layout.empty()
                                             ? numbered_layout(std::vector(spec.nodes, spec.cores_per_node),
                                                               spec.threads_per_core, spec.llcs_per_node)
                                             : spec.layout;
  for (const NodeLayout& described : layout) {
    const int index = static_cast<int>(nodes.size());
    Node node{.id = described.id,
              .memory_bytes = described.memory_bytes.value_or(spec.memory_per_node_bytes),
              .socket = index / spec.nodes_per_socket};
    for (const IndexSet& core : described.cores) {
      cpus.resize(std::max<std::size_t>(cpus.size(), core.back() + 1));
      for (const int cpu : core)
        cpus[cpu] = {.core = static_cast<int>(cores.size()), .node = index, .socket = node.socket};
      node.cpus.insert(node.cpus.end(), core.begin(), core.end());
      cores.push_back(core);
    }
    std::ranges::sort(node.cpus);
    const bool one_llc = described.llcs.empty() && !node.cpus.empty();
    for (const IndexSet& llc : one_llc ? std::vector<IndexSet>{node.cpus} : described.llcs) {
      for (const int cpu : llc) {
        cpus[cpu].llc = static_cast<int>(llcs.size());
        cpus[cpu].die = cpus[cpu].llc / spec.llcs_per_die;
      }
      llcs.push_back(llc);
    }
    for (int other = 0; other < std::ssize(layout); ++other)
      node.distances.push_back(other / spec.nodes_per_socket == node.socket ? 12 : 21);
    node.distances[index] = 10;
    if (!spec.distances.empty()) node.distances = spec.distances[index];
    online.insert(online.end(), node.cpus.begin(), node.cpus.end());
    nodes.push_back(std::move(node));
  }
  std::ranges::sort(online);
}

std::optional<int> Topology::node_with_id(int id) const {
  const auto found = std::ranges::find(nodes, id, &Node::id);
  if (found == nodes.end()) return std::nullopt;
  return static_cast<int>(found - nodes.begin());
}

void Topology::check_cpus(const std::string& path, const std::optional<IndexSet>& set) const {
  if (set) check_subset(path, *set, online, "CPU");
}

void Topology::check_node_ids(const std::string& path, const std::optional<IndexSet>& set) const {
  if (!set) return;
  IndexSet ids;
  std::ranges::transform(nodes, std::back_inserter(ids), &Node::id);
  std::ranges::sort(ids);
  check_subset(path, *set, ids, "node");
}

IndexSet intersection(const IndexSet& left, const IndexSet& right) {
  IndexSet both;
  std::ranges::set_intersection(left, right, std::back_inserter(both));
  return both;
}

std::string to_ranges(const IndexSet& set) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < set.size(); first = ++last) {
    while (last + 1 < set.size() && set[last + 1] == set[last] + 1) ++last;
    text += fmt::format("{}{}", text.empty() ? "" : ",", set[first]);
    if (last > first) text += fmt::format("-{}", set[last]);
  }
  return text;
}

}  // namespace pinsim
