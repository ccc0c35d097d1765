#include "models/linux/region.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace pinsim {
namespace {

// The nodes that the cpusets of a cgroup and of its ancestors leave.
std::optional<IndexSet> effective_mems(const Cgroup* cgroup) {
  std::optional<IndexSet> mems;
  for (; cgroup != nullptr; cgroup = cgroup->parent()) {
    if (const auto& own = cgroup->spec().mems) mems = mems ? intersection(*mems, *own) : *own;
  }
  return mems;
}

}  // namespace

Key& declare_pages(Keys& keys, PageKind& pages) {
  return keys.choice(
      "pages", pages, {"4k", "thp", "hugetlb", "gigantic"},
      "What backs the memory: small pages, transparent huge pages, or hugetlb pages of 2 MiB or of "
      "the machine's gigantic size.");
}

Bytes page_size(PageKind pages, const MachineSpec& machine) {
  if (pages == PageKind::gigantic) return machine.gigantic_page_bytes;
  return pages == PageKind::hugetlb ? slab_bytes : page_bytes;
}

void FragmentationSpec::declare(Keys& keys) {
  keys.number("small_page_share", small_page_share, "The share of THP faults that get small pages.")
      .range(0, 1);
  keys.number("compaction_share", compaction_share, "The share of THP faults that first wait for compaction.")
      .range(0, 1);
}

Region::Region(Process& process, const RegionSpec& spec)
    : process_(process),
      spec_(spec),
      size_(round_up(spec.size, page_size(spec.pages, process.system.machine))),
      slabs_(div_round_up(size_, slab_bytes)),
      bytes_on_node_(process.system.topology.nodes.size()) {}

Bytes Region::run_end(Bytes address) const {
  if (spec_.pages == PageKind::gigantic)
    return round_up(address + 1, process_.system.machine.gigantic_page_bytes);
  if (huge_at(address)) return slab_end(address);
  // Each slab has a whole number of equal runs, and their mean length is the machine's.
  const double runs_per_slab = pages_in_slab / process_.system.costs.small_page_run;
  const auto runs_before = [runs_per_slab](Bytes slab) { return static_cast<Bytes>(slab * runs_per_slab); };
  const Bytes slab = slab_number(address);
  const int runs = static_cast<int>(runs_before(slab + 1) - runs_before(slab));
  const int run = static_cast<int>(address / page_bytes % pages_in_slab) * runs / pages_in_slab;
  return slab * slab_bytes + static_cast<int>((run + 1) * pages_in_slab + runs - 1) / runs * page_bytes;
}

Region::Source& Region::source_for(const Task& task) {
  for (Source& source : sources_) {
    if (source.rules == task.memory_rules) return source;
  }
  return add_source(task.memory_rules);
}

Region::Source& Region::add_source(const Task::MemoryRules& rules) {
  const bool policy_applies = rules.has_process_policy || spec_.numa.set_by == NumaSpec::SetBy::mbind;
  Source source{
      rules,
      {process_.system.topology, policy_applies ? spec_.numa : NumaSpec(), effective_mems(rules.cpuset)}};
  const bool counts = spec_.pages == PageKind::small || spec_.pages == PageKind::thp;
  for (const Cgroup* cgroup = rules.memcg; counts && cgroup != nullptr; cgroup = cgroup->parent()) {
    if (cgroup->spec().memory_limit_bytes) source.limited_by.push_back(cgroup);
  }
  return sources_.emplace_back(std::move(source));
}

bool Region::fits_memory_limits(const Source& source, Bytes bytes) {
  for (const Cgroup* cgroup : source.limited_by) {
    const Bytes limit = *cgroup->spec().memory_limit_bytes;
    if (process_.system.memory_charged[cgroup] + bytes <= limit) continue;
    shortage_ = fmt::format("{} of memory needed; cgroup {} reached its memory_limit of {}",
                            readable_size(size_), cgroup->spec().name, readable_size(limit));
    return false;
  }
  return true;
}

void Region::note_full_nodes(const std::vector<int>& tried) {
  shortage_ = tried.empty() ? "its NUMA policy and its cpuset's mems have no node with memory in common"
                            : fmt::format("{} of memory needed; the nodes that it may use were full after {}",
                                          readable_size(size_), readable_size(resident_bytes()));
}

void Region::charge_memory(const Source& source, Bytes bytes) {
  for (const Cgroup* cgroup : source.limited_by) process_.system.memory_charged[cgroup] += bytes;
}

int Region::allocate(const Task& task, std::int64_t page_number, Bytes bytes) {
  Source& source = source_for(task);
  const bool limited = !source.limited_by.empty();
  if (limited && !fits_memory_limits(source, bytes)) return no_node;
  const std::vector<int>& order = source.zonelists.order(task.node(), page_number);
  const int node = process_.system.memory.allocate(order, bytes);
  if (node == no_node) {
    note_full_nodes(order);
    return no_node;
  }
  if (limited) charge_memory(source, bytes);
  source.charged_bytes += bytes;
  bytes_on_node_[node] += bytes;
  return node;
}

Bytes Region::resident_bytes() const { return std::reduce(bytes_on_node_.begin(), bytes_on_node_.end()); }

void Region::release() {
  System& system = process_.system;
  invariant(resident_bytes() <= size_, "no page is allocated twice");
  for (int node = 0; node < std::ssize(bytes_on_node_); ++node) {
    system.memory.release(node, std::exchange(bytes_on_node_[node], 0));
  }
  for (const Source& source : std::exchange(sources_, {})) {
    for (const Cgroup* cgroup : source.limited_by) system.memory_charged[cgroup] -= source.charged_bytes;
  }
  std::ranges::fill(slabs_, Slab());
}

// do_huge_pmd_anonymous_page()
bool Region::gets_huge_page(FineNanos& cpu_ns) {
  const auto happens = [this](double share) { return share > 0 && process_.random.uniform() < share; };
  if (happens(spec_.fragmentation.compaction_share)) cpu_ns += process_.system.costs.compaction_ns;
  return !happens(spec_.fragmentation.small_page_share);
}

[[gnu::flatten]] Region::Fault Region::fault(const Task& task, Range range, Access access) {
  const CostSpec& costs = process_.system.costs;
  const std::int64_t number = slab_number(range.start);
  const Bytes whole = std::min(slab_bytes, size_ - number * slab_bytes);
  // A read maps the huge zero page, and the write then splits it: do_huge_pmd_wp_page().
  const bool splits = access == Access::read_then_write && spec_.pages == PageKind::thp &&
                      process_.system.kernel.zero_page_write_splits;
  Slab& slab = slabs_[number];
  Fault fault{.node = slab.node};
  if (slab.backing == Backing::absent) {
    fault.node = allocate(task, number, whole);
    if (fault.node == no_node) return {.failed = true};
    const bool huge =
        spec_.pages == PageKind::hugetlb ||
        (spec_.pages == PageKind::thp && whole == slab_bytes && !splits && gets_huge_page(fault.cpu_ns));
    slab = {huge ? Backing::huge : Backing::filling, static_cast<std::uint8_t>(fault.node)};
    if (huge) return {slab_bytes, fault.node, fault.cpu_ns + costs.fault_ns};
  }
  if (range.end == number * slab_bytes + whole) slab.backing = Backing::small;
  // Each copy flushes a TLB entry, so a thread serves an interrupt from every other for each fault of its
  // own.
  const FineNanos interrupts = splits ? (process_.faulting_threads - 1) * costs.tlb_interrupt_ns : 0;
  fault.clear_bytes = range.size();
  fault.cpu_ns += static_cast<double>(div_round_up(range.size(), page_bytes)) * (costs.fault_ns + interrupts);
  return fault;
}

// hugetlb_fault(): whoever comes second sleeps until the page is clear.
Stretch Region::fault_gigantic(Task& task, Bytes address) {
  System& system = process_.system;
  const Bytes bytes = system.machine.gigantic_page_bytes;
  const std::int64_t number = address / bytes;
  Mutex& mutex =
      fault_mutexes_.try_emplace(number, system, process_.ledger.lock_class(fault_mutex_name)).first->second;
  co_await mutex.lock(task);
  const int node = present(address) ? no_node : allocate(task, number, bytes);
  if (node != no_node) {
    co_await task.compute(system.costs.fault_ns);
    co_await task.stream(bytes, node);
    const Slab cleared{Backing::huge, static_cast<std::uint8_t>(node)};
    std::fill_n(slabs_.begin() + number * (bytes / slab_bytes), bytes / slab_bytes, cleared);
  }
  co_await mutex.unlock(task);
}

bool Region::should_stop(const Task& task) const {
  return !shortage_.empty() || process_.signal_pending(task);
}

Stretch Region::populate(Task& task, Range range) {
  for (Bytes at = range.start; at < range.end && !should_stop(task); at = slab_end(at)) {
    if (present(at)) continue;
    if (spec_.pages == PageKind::gigantic) {
      co_await fault_gigantic(task, at);
      continue;
    }
    const Fault work = fault(task, {at, std::min(slab_end(at), range.end)});
    co_await task.stream(work.clear_bytes, work.node);
    co_await task.compute(work.cpu_ns);
  }
}

Stretch Region::touch(Task& task, Range range, Access access) {
  System& system = process_.system;
  const bool locks = !system.kernel.per_vma_locks;
  ++process_.faulting_threads;
  for (Bytes at = range.start; at < range.end && !should_stop(task); at = slab_end(at)) {
    if (present(at)) continue;
    system.scheduler.enter_kernel(task);
    if (locks) co_await process_.mmap_lock.down_read(task);
    Fault rest;
    if (spec_.pages == PageKind::gigantic) {
      co_await fault_gigantic(task, at);
    } else if (!present(at)) {
      // One fault goes under the lock. Those of a slab's other small pages are too short to hold up a writer.
      rest = fault(task, {at, std::min(slab_end(at), range.end)}, access);
      const FineNanos first_ns = huge_at(at) ? rest.cpu_ns : std::min(rest.cpu_ns, system.costs.fault_ns);
      if (huge_at(at)) co_await task.stream(std::exchange(rest.clear_bytes, 0), rest.node);
      co_await task.compute(first_ns);
      rest.cpu_ns -= first_ns;
    }
    if (locks) co_await process_.mmap_lock.up_read(task);
    system.scheduler.leave_kernel(task);
    co_await task.on_cpu();
    co_await task.stream(rest.clear_bytes, rest.node);
    co_await task.compute(rest.cpu_ns);
  }
  --process_.faulting_threads;
}

}  // namespace pinsim
