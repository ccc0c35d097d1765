// Reads lscpu: its summary and its table of CPUs (-e, -p), each as text or JSON.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>

#include "models/machine/machine_spec.hpp"
#include "sim/host/import/readers.hpp"
#include "sim/host/text.hpp"
#include "sim/scenario/tree.hpp"

namespace pinsim::host {
namespace {

struct LscpuEntry {
  Field field;
  std::string value;
};

std::string normal_name(std::string_view name) {
  std::string normal = lower_case(fmt::to_string(fmt::join(split_words(name), " ")));
  if (normal.ends_with(':')) normal.pop_back();
  return stripped(normal);
}

class Summary {
 public:
  explicit Summary(std::vector<LscpuEntry> entries) {
    for (LscpuEntry& entry : entries) {
      const std::string name = normal_name(entry.field.name);
      entries_.emplace(name, std::move(entry));
    }
  }

  [[nodiscard]] bool is_lscpu() const {
    return find("cpu(s)") && (find("thread(s) per core") || find("on-line cpu(s) list") ||
                              find("architecture") || find("numa node(s)") || find("socket(s)"));
  }

  [[nodiscard]] MachineFacts facts() const {
    const LscpuEntry& total = *find("cpu(s)");
    if (entries_.count("cpu(s)") > 1) total.field.fail("there are several; give one machine's lscpu");
    MachineFacts facts{.source = total.field.file, .model = text("model name")};
    const auto possible = static_cast<int>(total.field.whole(total.value, 1, max_cpus));
    facts.cpus = online_cpus(total.field, possible);
    facts.counts = counts(std::max(possible, facts.cpus.back() + 1));
    read_nodes(facts);
    return facts;
  }

 private:
  [[nodiscard]] const LscpuEntry* find(const std::string& name) const {
    const auto found = entries_.lower_bound(name);
    return found == entries_.end() || found->first != name ? nullptr : &found->second;
  }

  [[nodiscard]] std::string text(const std::string& name) const {
    return find(name) ? find(name)->value : "";
  }

  // A machine with two kinds of core repeats its counts.
  [[nodiscard]] int largest(const std::string& name, int most = max_cpus) const {
    std::int64_t count = 0;
    for (auto [at, end] = entries_.equal_range(name); at != end; ++at) {
      if (at->second.value != "-") count = std::max(count, at->second.field.whole(at->second.value, 0, most));
    }
    return static_cast<int>(count);
  }

  [[nodiscard]] IndexSet online_cpus(const Field& total, int possible) const {
    const LscpuEntry* online = find("on-line cpu(s) list");
    if (!online) {
      const LscpuEntry* offline = find("off-line cpu(s) list");
      if (offline) offline->field.fail("the on-line list is missing");
      return total.indices(fmt::format("0-{}", possible - 1));
    }
    IndexSet cpus = online->field.indices(online->value);
    if (cpus.empty() || std::ssize(cpus) > possible) {
      online->field.fail(fmt::format("it names {} CPUs, and CPU(s) is {}", cpus.size(), possible));
    }
    return cpus;
  }

  [[nodiscard]] CpuCounts counts(int possible) const {
    const std::string architecture = lower_case(text("architecture"));
    CpuCounts counts{.possible_cpus = possible,
                     .threads_per_core = std::max(1, largest("thread(s) per core", 16)),
                     .cores = largest("core(s) per socket") * largest("socket(s)"),
                     .llcs = largest("socket(s)"),
                     .numbers_by_core = architecture.starts_with("ppc") ||
                                        architecture.starts_with("sparc") ||
                                        architecture.starts_with("s390")};
    const LscpuEntry* cache = find("l3 cache") ? find("l3 cache") : find("l3");
    if (cache && contains(cache->value, "instance")) {  // 128 MiB (16 instances)
      const std::string instances = split_words(cache->value.substr(cache->value.find('(') + 1)).front();
      counts.llcs = static_cast<int>(cache->field.whole(instances, 1, max_cpus));
    }
    return counts;
  }

  void read_nodes(MachineFacts& facts) const {
    constexpr std::string_view before = "numa node";
    constexpr std::string_view after = " cpu(s)";
    for (const auto& [name, entry] : entries_) {
      if (!name.starts_with(before) || !name.ends_with(after)) continue;
      const std::string number = name.substr(before.size(), name.size() - before.size() - after.size());
      const auto node = static_cast<int>(entry.field.whole(number, 0, 1023));
      if (!facts.nodes.emplace(node, std::nullopt).second) entry.field.fail("the node is listed twice");
      for (const int cpu : entry.field.indices(entry.value)) {
        if (!std::ranges::binary_search(facts.cpus, cpu)) continue;
        if (!facts.node_of.emplace(cpu, node).second)
          entry.field.fail(fmt::format("CPU {} is in two nodes", cpu));
      }
    }
    const int stated = largest("numa node(s)", 1024);
    if (stated > 1 && std::ssize(facts.nodes) != stated) {
      find("numa node(s)")
          ->field.fail(fmt::format("{} nodes are counted and {} are listed; is the text whole?", stated,
                                   facts.nodes.size()));
    }
  }

  std::multimap<std::string, LscpuEntry> entries_;
};

bool read_summary(const std::string& file, std::vector<LscpuEntry> entries, Findings& findings) {
  const Summary summary(std::move(entries));
  if (!summary.is_lscpu()) return false;
  findings.machines.push_back(summary.facts());
  findings.read_as(file, "lscpu");
  return true;
}

// A line with no name goes on with the value above it: a terminal wraps long ones.
std::vector<LscpuEntry> summary_entries(const std::string& file, const std::vector<std::string>& lines) {
  std::vector<LscpuEntry> entries;
  bool may_go_on = false;
  for (int index = 0; index < std::ssize(lines); ++index) {
    const std::string line = stripped(lines[index]);
    const std::size_t colon = line.find(':');
    if (line.empty() || line.starts_with('#')) continue;
    if (line.find_first_not_of("0123456789,-:") == std::string::npos) {
      if (may_go_on) entries.back().value += line;
      continue;
    }
    may_go_on = colon != std::string::npos;
    if (may_go_on)
      entries.push_back({{file, index + 1, line.substr(0, colon)}, stripped(line.substr(colon + 1))});
  }
  return entries;
}

// One CPU of the table, by column. An offline one has no core.
using LscpuRow = std::map<std::string, std::string>;

void read_row(const Field& place, LscpuRow row, MachineFacts& facts) {
  const auto number = [&](const std::string& column, int most) -> std::optional<int> {
    const std::string& cell = row[column];
    if (cell.empty() || cell == "-") return std::nullopt;
    return Field{place.file, place.line, column}.whole(cell, 0, most);
  };
  const std::optional<int> cpu = number("cpu", max_cpus - 1);
  const std::optional<int> core = number("core", 1 << 20);
  if (!cpu || !core || row["online"] == "no" || row["online"] == "false" || row["online"] == "N") return;
  const std::int64_t socket = number("socket", 1 << 30).value_or(0);
  if (!facts.core_of.emplace(*cpu, socket << 32 | *core).second) place.fail("this CPU is listed twice");
  facts.cpus.insert(std::ranges::upper_bound(facts.cpus, *cpu), *cpu);
  if (const std::optional<int> node = number("node", 1023)) {
    facts.node_of[*cpu] = *node;
    facts.nodes[*node];
  }
  if (const std::string& caches = row["l1d:l1i:l2:l3"]; !caches.empty())
    row["l3"] = split(caches, ':').back();
  if (const std::optional<int> llc = number("l3", 1 << 20)) facts.llc_of[*cpu] = *llc;
}

bool keep_table(MachineFacts facts, Findings& findings) {
  if (facts.cpus.empty()) return false;
  findings.read_as(facts.source, "lscpu's table of CPUs");
  findings.machines.push_back(std::move(facts));
  return true;
}

bool read_table(const std::string& file, const std::vector<std::string>& lines, Findings& findings) {
  MachineFacts facts{.source = file};
  std::vector<std::string> columns;
  bool has_commas = false;
  for (int index = 0; index < std::ssize(lines); ++index) {
    const std::string line = stripped(lines[index]);
    if (line.empty()) continue;
    if (columns.empty()) {
      has_commas = line.starts_with("# CPU,");
      columns = has_commas ? split(lower_case(line.substr(2)), ',') : split_words(lower_case(line));
      if (columns.empty() || columns.front() != "cpu" || std::ranges::count(columns, "core") == 0)
        columns.clear();
      continue;
    }
    if (line.front() < '0' || line.front() > '9') break;
    const std::vector<std::string> cells = has_commas ? split(line, ',') : split_words(line);
    if (cells.size() < columns.size())
      Field{file, index + 1}.fail("the row has fewer cells than the heading");
    LscpuRow row;
    for (std::size_t column = 0; column < columns.size(); ++column) row[columns[column]] = cells[column];
    read_row({file, index + 1}, std::move(row), facts);
  }
  return keep_table(std::move(facts), findings);
}

void add_json_entries(const std::string& file, const Node& list, std::vector<LscpuEntry>& entries) {
  for (const Node& item : list.children) {
    const Node* name = item.find("field");
    const Node* data = item.find("data");
    if (name && data)
      entries.push_back({{file, data->place.line, name->text.substr(0, name->text.rfind(':'))},
                         data->is_null() ? "" : data->text});
    if (const Node* children = item.find("children")) add_json_entries(file, *children, entries);
  }
}

}  // namespace

bool read_lscpu(const std::string& file, const std::string& text, Findings& findings) {
  const std::vector<std::string> lines = split(text, '\n');
  const bool has_summary = read_summary(file, summary_entries(file, lines), findings);
  return read_table(file, lines, findings) || has_summary;
}

bool read_lscpu_json(const std::string& file, const Node& document, Findings& findings) {
  if (const Node* summary = document.find("lscpu")) {
    std::vector<LscpuEntry> entries;
    add_json_entries(file, *summary, entries);
    return read_summary(file, std::move(entries), findings);
  }
  const Node* table = document.find("cpus");
  if (!table) return false;
  MachineFacts facts{.source = file};
  for (const Node& cpu : table->children) {
    LscpuRow row;
    for (const Node& cell : cpu.children) row[cell.name] = cell.is_null() ? "" : cell.text;
    read_row({file, cpu.place.line}, std::move(row), facts);
  }
  return keep_table(std::move(facts), findings);
}

}  // namespace pinsim::host
