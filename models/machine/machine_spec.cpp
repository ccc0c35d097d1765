#include "models/machine/machine_spec.hpp"

#include <fmt/format.h>

#include <set>

namespace pinsim {
namespace {

Key cpu_set_key(IndexSet& cpus) { return Keys::scalar("", Kind::index_set, cpus); }

Key distance_row_key(std::vector<int>& row) {
  Keys keys;
  return keys.list(
      "", row, [](int& distance) -> Key { return Keys::scalar("", Kind::count, distance).range(10, 255); },
      "");
}

void check_node(const NodeLayout& node, std::set<int>& machine_cpus) {
  std::set<int> uncached;
  for (const IndexSet& core : node.cores) {
    if (core.empty()) throw BadKey("cores", "a core has no CPU");
    for (const int cpu : core) {
      if (cpu >= max_cpus) throw BadKey("cores", fmt::format("CPU numbers end at {}", max_cpus - 1));
      if (!machine_cpus.insert(cpu).second) throw BadKey("cores", fmt::format("CPU {} is in two cores", cpu));
      uncached.insert(cpu);
    }
  }
  if (node.llcs.empty()) return;
  for (const IndexSet& llc : node.llcs) {
    if (llc.empty()) throw BadKey("llcs", "a cache has no CPU");
    for (const int cpu : llc) {
      if (uncached.erase(cpu) == 0) {
        throw BadKey("llcs", fmt::format("CPU {} is in two caches, or in none of this node's cores", cpu));
      }
    }
    for (const IndexSet& core : node.cores) {
      if (std::ranges::binary_search(llc, core.front()) && !std::ranges::includes(llc, core)) {
        throw BadKey("llcs", fmt::format("the core of CPU {} is split between caches", core.front()));
      }
    }
  }
  if (!uncached.empty()) throw BadKey("llcs", fmt::format("CPU {} is in no cache", *uncached.begin()));
}

void check_layout(const std::vector<NodeLayout>& layout) {
  if (layout.size() > max_nodes) throw BadKey("layout", fmt::format("the limit is {} nodes", max_nodes));
  std::set<int> ids;
  std::set<int> cpus;
  for (std::size_t index = 0; index < layout.size(); ++index) {
    check_under(fmt::format("layout.{}", index), [&] {
      if (!ids.insert(layout[index].id).second) throw BadKey("node", "another node has this number");
      check_node(layout[index], cpus);
    });
  }
  if (cpus.empty()) throw BadKey("layout", "no node has a CPU");
}

}  // namespace

void NodeLayout::declare(Keys& keys) {
  keys.count("node", id, "The node's number.").required().range(0, 1023);
  keys.size("memory", memory_bytes, "Its memory, which may be 0; by default memory_per_node.");
  keys.list("cores", cores, cpu_set_key, "The CPUs of each of its cores; a node may have none.");
  keys.list("llcs", llcs, cpu_set_key, "The CPUs of each last-level cache; by default one has them all.");
}

void BandwidthSpec::declare(Keys& keys) {
  keys.rate("thread", thread, "How fast one thread clears local memory.");
  keys.rate("core", core, "The limit of one core, which its threads split evenly.");
  keys.rate("node", node, "The limit of one node's memory.");
  keys.rate("link", link, "The limit from one node's CPUs to another node's memory.");
  keys.rate("machine", machine, "The limit for all nodes together, which keeping caches coherent can set.");
  keys.number("softness", softness, "How early queueing slows threads short of a limit; 0 is a sharp knee.")
      .range(0, 1);
  keys.number("remote_penalty", remote_penalty,
              "The share of extra time that a thread needs for each 10 of distance beyond the local 10.")
      .range(0, 10);
}

void CostSpec::declare(Keys& keys) {
  const auto cost = [&keys](std::string_view name, FineNanos& field, std::string_view help) {
    keys.duration(name, field, help).range(0, 100 * millisecond);
  };
  cost("wake_latency", wake_latency_ns, "From a wake-up until the thread can run: the median.");
  keys.number("wake_spread", wake_spread, "The standard deviation of that latency's logarithm.").range(0, 3);
  cost("deep_idle_exit", deep_idle_exit_ns, "What a deep idle state adds to that latency.");
  cost("deep_idle_after", deep_idle_after_ns, "The length of sleep after which half of the CPUs are in it.");
  keys.number("idle_clock", idle_clock, "An idle CPU's clock, as a share of a busy one's.").range(0.01, 1);
  cost("clock_ramp", clock_ramp_ns, "How long a new thread pins at that clock, if it starts on an idle CPU.");
  cost("wake_up", wake_up_ns, "The waker's own time for each thread that it wakes.");
  cost("thread_create", thread_create_ns, "Creating a thread.");
  cost("cgroup_attach", cgroup_attach_ns, "Moving a thread into a cgroup.");
  cost("lock", lock_ns, "Taking and releasing a lock that nobody else uses.");
  cost("lock_handover", lock_handover_ns, "Passing a lock's cache line to the thread that spins for it.");
  cost("locked_vm_update", locked_vm_update_ns, "Changing locked_vm, under the write lock.");
  cost("fault", fault_ns, "A page fault and its allocation, without the clearing.");
  cost("tlb_interrupt", tlb_interrupt_ns, "Serving another CPU's TLB flush.");
  cost("compaction", compaction_ns, "Compacting memory for one transparent huge page.");
  cost("gup_call", gup_call_ns, "One call of pin_user_pages, besides its walk.");
  cost("walk_hugetlb", walk_hugetlb_ns, "Finding and referencing 4 KiB of a hugetlb page.");
  cost("walk_thp", walk_thp_ns, "The same in a transparent huge page.");
  cost("walk_small", walk_small_ns, "The same for a small page.");
  cost("pin_page", pin_page_ns, "VFIO's checks of each pinned 4 KiB, outside mmap_lock.");
  cost("iommu_map", iommu_map_ns, "Mapping one contiguous run in the IOMMU.");
  keys.number(
          "pin_sharing", pin_sharing,
          "The share by which walks, checks and mapping slow when the cache lines that they write were last "
          "on another CPU.")
      .range(0, 10);
  keys.number("pin_queueing", pin_queueing, "The further share for each other CPU that wants those lines.")
      .range(0, 1);
  keys.number("small_page_run", small_page_run, "How many small pages are physically contiguous, on average.")
      .range(1, 512);
  keys.duration("qemu_start", qemu_start_ns, "QEMU's own start-up: the fixed part.").range(0, 3600 * second);
  cost("qemu_per_gib", qemu_per_gib_ns, "QEMU's own start-up for each GiB of the guest.");
  cost("hugetlb_reserve_per_gib", hugetlb_reserve_per_gib_ns, "Reserving a GiB of 2 MiB hugetlb pages.");
}

void MachineSpec::declare(Keys& keys) {
  keys.text("description", description, "What the machine is.");
  keys.text("calibrated_on", calibrated_on, "The measurements that its values were fitted to.");
  keys.count("nodes", nodes, "NUMA nodes.").range(1, max_nodes);
  keys.count("cores_per_node", cores_per_node, "Cores of each node.").range(1, max_cpus);
  keys.count("threads_per_core", threads_per_core, "SMT threads of each core.").range(1, 16);
  keys.count("llcs_per_node", llcs_per_node, "Last-level caches of each node.").range(1, max_cpus);
  keys.size("memory_per_node", memory_per_node_bytes, "Memory of each node.").range(MiB, 1024 * TiB);
  keys.list("layout", layout, "Each node with its own numbers and shape, in place of the four counts.");
  keys.list("distances", distances, distance_row_key,
            "A row for each node, as numactl -H shows; by default 10 within a node and 21 between two.");
  keys.size("gigantic_page", gigantic_page_bytes, "The size of a gigantic page.").range(2 * MiB, 16 * GiB);
  keys.number("smt_gain", smt_gain,
              "What each further busy thread adds to a core's speed, as a share of one.")
      .range(0, 1);
  keys.section("bandwidth", bandwidth, "Limits on clearing and reading memory.");
  keys.section("costs", costs, "What small steps cost, on a core of their own.");
}

void MachineSpec::check() const {
  if (!layout.empty()) {
    check_layout(layout);
  } else if (nodes * cores_per_node * threads_per_core > max_cpus) {
    throw BadKey("cores_per_node", fmt::format("this makes {} CPUs; the limit is {}",
                                               nodes * cores_per_node * threads_per_core, max_cpus));
  } else if (llcs_per_node > cores_per_node) {
    throw BadKey("llcs_per_node", fmt::format("{} caches need as many cores, and a node has {}",
                                              llcs_per_node, cores_per_node));
  }
  if (gigantic_page_bytes % (2 * MiB) != 0) throw BadKey("gigantic_page", "must be a multiple of 2 MiB");
  const std::size_t count = layout.empty() ? nodes : layout.size();
  const auto is_whole_row = [count](const std::vector<int>& row) { return row.size() == count; };
  if (!distances.empty() && (distances.size() != count || !std::ranges::all_of(distances, is_whole_row))) {
    throw BadKey("distances", fmt::format("must be {0} rows of {0}, one for each node, or []", count));
  }
}

}  // namespace pinsim
