// What users' files say about a machine, its guests and their limits, in terms that no format owns.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "models/core/keys.hpp"
#include "models/core/units.hpp"

namespace pinsim::host {

// What lscpu's summary counts, without saying which CPUs are meant.
struct CpuCounts {
  int possible_cpus = 0;  // offline ones included
  int threads_per_core = 1;
  int cores = 0;  // 0 if unknown
  int llcs = 0;
  bool numbers_by_core = false;  // as on POWER, SPARC and s390
};

// A part that the file is silent on is empty.
struct MachineFacts {
  std::string source;
  std::string model;
  IndexSet cpus;
  std::map<int, std::optional<Bytes>> nodes;  // their memory, by number
  std::map<int, int> node_of;                 // by CPU
  std::map<int, std::int64_t> core_of;        // CPUs with one value share a core
  std::map<int, std::int64_t> llc_of;
  std::map<int, std::map<int, int>> distances;
  std::optional<CpuCounts> counts;
};

// The rest is in a scenario's words.
struct FoundPlacement {
  std::string policy = "local";
  IndexSet nodes;

  bool operator==(const FoundPlacement&) const = default;
};

struct GuestZone {
  Bytes memory_bytes = 0;
  FoundPlacement numa;
};

struct FoundGuest {
  std::string name;
  std::vector<GuestZone> zones;
  bool zones_together = false;
  std::string pages = "thp";
  int prealloc_threads = 0;  // as asked for, before QEMU's caps
  int devices = 0;
  bool viommu = false;
  std::optional<Bytes> memlock_limit_bytes;
  IndexSet cpus;
  std::optional<std::size_t> group;  // in Findings::groups

  [[nodiscard]] Bytes memory_bytes() const;
};

struct LimitGroup {
  std::string name;
  std::optional<std::size_t> parent;  // in Findings::groups, and before this one
  std::optional<std::int64_t> quota_us;
  std::int64_t period_us = 100'000;
  std::int64_t burst_us = 0;
  std::optional<std::int64_t> shares;
  std::optional<std::int64_t> weight;
  std::optional<Bytes> memory_limit_bytes;
  IndexSet cpus;
  IndexSet mems;
  bool takes_guests = false;  // where a guest from another file would run
};

struct Findings {
  std::vector<std::string> sources;  // "FILE: what it is"
  std::vector<MachineFacts> machines;
  std::vector<FoundGuest> guests;
  std::vector<LimitGroup> groups;
  std::vector<std::string> assumed;
  std::vector<std::string> ignored;
  std::vector<std::string> observed;  // real figures to lay beside the prediction

  void read_as(const std::string& file, std::string_view format);
  void assume(const std::string& text);
  void ignore(const std::string& text);

  // These make the name one that a scenario allows and that nothing else has, and return the index.
  std::size_t add(FoundGuest guest);
  std::size_t add(LimitGroup group);
};

inline constexpr std::size_t max_imported_groups = 2000;
inline constexpr std::size_t max_imported_guests = 1000;

// The value of `pages` for huge pages of this size.
std::string pages_of_size(Bytes page_bytes, Findings& findings);

}  // namespace pinsim::host
