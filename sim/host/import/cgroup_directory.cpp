// Reads a cgroup's directory, live or copied, of version 1 or 2, with the cgroups above and below it.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <span>

#include "sim/host/cpu_stat.hpp"
#include "sim/host/import/readers.hpp"
#include "sim/host/text.hpp"
#include "sim/io/text_file.hpp"
#include "sim/scenario/tree.hpp"

namespace pinsim::host {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t most_us = std::int64_t{1} << 44;

bool has_file(const fs::path& directory, const char* name) {
  std::error_code unreadable;
  return fs::is_regular_file(directory / name, unreadable);
}

bool has_cpu_controller(const fs::path& directory) {
  return std::ranges::any_of(std::array{"cpu.max", "cpu.weight", "cpu.cfs_quota_us", "cpu.shares"},
                             [&](const char* name) { return has_file(directory, name); });
}

// One of a cgroup's files, whose text is empty if it is not there.
struct Setting : Field {
  Setting(const fs::path& directory, const char* file_name) : Field{(directory / file_name).string()} {
    if (has_file(directory, file_name)) text = stripped(read_text(file, 1 << 16));
  }

  [[nodiscard]] std::optional<std::int64_t> number(std::int64_t least, std::int64_t most) const {
    return text.empty() ? std::nullopt : std::optional(whole(text, least, most));
  }

  std::string text;
};

void read_bandwidth(const fs::path& directory, LimitGroup& group) {
  if (const Setting max(directory, "cpu.max"); !max.text.empty()) {
    const std::vector<std::string> words = split_words(max.text);
    if (words.empty() || words.size() > 2) max.fail("expected a quota or max, and a period");
    if (lower_case(words[0]) != "max") group.quota_us = max.whole(words[0], 1000, most_us);
    if (words.size() == 2) group.period_us = max.whole(words[1], 1000, 1'000'000);
    group.burst_us = Setting(directory, "cpu.max.burst").number(0, most_us).value_or(0);
    return;
  }
  group.quota_us = Setting(directory, "cpu.cfs_quota_us").number(-1, most_us);
  if (group.quota_us == -1) group.quota_us.reset();
  group.period_us = Setting(directory, "cpu.cfs_period_us").number(1000, 1'000'000).value_or(group.period_us);
  group.burst_us = Setting(directory, "cpu.cfs_burst_us").number(0, most_us).value_or(0);
}

std::size_t read_group(const fs::path& directory, std::optional<std::size_t> parent, Findings& findings) {
  LimitGroup group{.name = directory.filename().string(), .parent = parent};
  read_bandwidth(directory, group);
  if (Setting(directory, "cpu.idle").text == "1") {
    group.weight = 1;
    findings.assume(fmt::format("{}: cpu.idle acts as the least weight.", directory.string()));
  } else {
    group.weight = Setting(directory, "cpu.weight").number(1, 10'000);
    if (!group.weight) group.shares = Setting(directory, "cpu.shares").number(2, 262'144);
  }
  const Setting cpus(directory, "cpuset.cpus");
  const Setting mems(directory, "cpuset.mems");
  group.cpus = cpus.indices(cpus.text);
  group.mems = mems.indices(mems.text);
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    const Setting limit(directory, name);
    const auto bytes =
        limit.text == "max" ? std::nullopt : limit.number(0, std::numeric_limits<Bytes>::max());
    if (bytes && *bytes <= 1024 * TiB) group.memory_limit_bytes = bytes;  // version 1 writes none as 8 EiB
  }

  const std::size_t index = findings.add(std::move(group));
  if (findings.groups[index].quota_us && has_file(directory, "cpu.stat")) {
    std::map<std::string, std::int64_t> stat = parse_cpu_stat(Setting(directory, "cpu.stat").text);
    findings.observed.push_back(fmt::format("{}: nr_periods {}, nr_throttled {}, throttled_usec {}",
                                            findings.groups[index].name, stat["nr_periods"],
                                            stat["nr_throttled"], stat["throttled_usec"]));
  }
  return index;
}

void read_below(const fs::path& directory, std::size_t parent, std::size_t depth, Findings& findings) {
  if (depth > max_nesting)
    Field{directory.string()}.fail(fmt::format("cgroups nest over {} deep", max_nesting));
  std::vector<fs::path> children;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    if (!entry.is_symlink() && entry.is_directory() && has_cpu_controller(entry)) children.push_back(entry);
  }
  std::ranges::sort(children);
  for (const fs::path& child : children)
    read_below(child, read_group(child, parent, findings), depth + 1, findings);
}

}  // namespace

void read_cgroup_directory(const fs::path& directory, Findings& findings) try {
  const fs::path path = fs::canonical(directory);
  if (!has_cpu_controller(path)) {
    Field{directory.string()}.fail(
        "a directory must be a cgroup with the cpu controller, and this has no cpu.max, cpu.weight, "
        "cpu.cfs_quota_us or cpu.shares");
  }
  std::vector<fs::path> lineage = {path};
  for (fs::path above = path.parent_path(); above.has_relative_path() && has_cpu_controller(above) &&
                                            !has_file(above, "release_agent");  // not the root
       above = above.parent_path()) {
    lineage.insert(lineage.begin(), above);
  }
  std::optional<std::size_t> named;
  for (const fs::path& level : lineage) named = read_group(level, named, findings);
  read_below(path, *named, 1, findings);

  // In a libvirt guest's cgroup, QEMU starts in `emulator`.
  const auto below = std::span(findings.groups).subspan(*named);
  const auto emulator = std::ranges::find(below, "emulator", &LimitGroup::name);
  (emulator == below.end() ? below.front() : *emulator).takes_guests = true;
  if (lineage.size() > 1)
    findings.ignore(directory.string() + ": the cgroups beside it, which compete with it.");
  findings.read_as(directory.string(), "a cgroup");
} catch (const fs::filesystem_error& error) {
  Field{error.path1().empty() ? directory.string() : error.path1().string()}.fail(error.code().message());
}

}  // namespace pinsim::host
