// A machine as a scenario describes it. The defaults are the `generic` preset.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/core/keys.hpp"
#include "models/core/units.hpp"

namespace pinsim {

inline constexpr int max_cpus = 8192;  // NR_CPUS at its largest on x86-64
inline constexpr int max_nodes = 64;

// One node of a machine whose numbering or shape is irregular.
struct NodeLayout {
  int id = 0;
  std::optional<Bytes> memory_bytes;  // absent: memory_per_node
  std::vector<IndexSet> cores;
  std::vector<IndexSet> llcs;  // empty: one for the node

  void declare(Keys& keys);
};

struct BandwidthSpec {
  BytesPerSecond thread = 8e9;
  std::optional<BytesPerSecond> core = 10e9;
  BytesPerSecond node = 50e9;
  BytesPerSecond link = 30e9;
  std::optional<BytesPerSecond> machine;
  double softness = 0.15;
  double remote_penalty = 0.2;

  void declare(Keys& keys);
};

// What the kernel's and QEMU's small steps cost on this machine, on a core of their own.
struct CostSpec {
  FineNanos wake_latency_ns = 4'000;
  double wake_spread = 0.5;
  FineNanos deep_idle_exit_ns = 50'000;
  FineNanos deep_idle_after_ns = 1'000'000;
  double idle_clock = 0.42;
  FineNanos clock_ramp_ns = 10'000'000;
  FineNanos wake_up_ns = 1'500;
  FineNanos thread_create_ns = 40'000;
  FineNanos cgroup_attach_ns = 30'000;
  FineNanos lock_ns = 20;
  FineNanos lock_handover_ns = 200;
  FineNanos locked_vm_update_ns = 50;
  FineNanos fault_ns = 700;
  FineNanos tlb_interrupt_ns = 1'100;
  FineNanos compaction_ns = 2'000'000;
  FineNanos gup_call_ns = 30;
  FineNanos walk_hugetlb_ns = 2;
  FineNanos walk_thp_ns = 60;
  FineNanos walk_small_ns = 90;
  double pin_sharing = 0.35;
  double pin_queueing = 0.02;
  FineNanos pin_page_ns = 6;
  FineNanos iommu_map_ns = 1'000;
  double small_page_run = 64;
  FineNanos qemu_start_ns = 450'000'000;
  FineNanos qemu_per_gib_ns = 700'000;
  FineNanos hugetlb_reserve_per_gib_ns = 2'000'000;

  void declare(Keys& keys);
};

struct MachineSpec {
  std::optional<std::string> description;
  std::optional<std::string> calibrated_on;
  int nodes = 2;
  int cores_per_node = 16;
  int threads_per_core = 2;
  int llcs_per_node = 1;
  Bytes memory_per_node_bytes = 256 * GiB;
  std::vector<NodeLayout> layout;           // replaces the four counts
  std::vector<std::vector<int>> distances;  // empty: 10 within a node, 21 between two
  Bytes gigantic_page_bytes = GiB;
  double smt_gain = 0.25;
  BandwidthSpec bandwidth;
  CostSpec costs;

  void declare(Keys& keys);
  void check() const;  // throws BadKey
};

}  // namespace pinsim
