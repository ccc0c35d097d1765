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

PagePool& pool_for(PageKind pages, MemoryNodes& memory) {
  if (pages == PageKind::hugetlb && memory.hugetlb) return *memory.hugetlb;
  return pages == PageKind::gigantic && memory.gigantic ? *memory.gigantic : memory.ordinary;
}

// folio_zero_user(), or the allocator's kernel_init_pages()
Clearing clearing_of(PageKind pages, const KernelSpec& kernel) {
  if (pages == PageKind::gigantic) return kernel.clears_extents ? Clearing::long_extent : Clearing::ascending;
  if (pages == PageKind::thp && kernel.init_on_alloc)
    return kernel.allocator_clears_extents ? Clearing::extent : Clearing::ascending;
  if (kernel.clears_extents) return Clearing::extent;
  return kernel.clears_towards_fault ? Clearing::backwards : Clearing::ascending;
}

}  // namespace

Key& declare_backing(Keys& keys, Sharing& sharing) {
  return keys.choice("backing", sharing, {"anonymous", "memfd", "dev_shm"},
                     "Whether the memory is private, or a shared file. A shared file gets small pages, "
                     "unless `pages` asks for hugetlb pages.");
}

// A folio's size is asked for through a control of its own, which the kernel's `thp` does not govern.
PageKind RegionSpec::pages_on(const KernelSpec& kernel) const {
  if (is_folio(pages)) {
    const Bytes bytes = page_bytes << static_cast<int>(pages);
    if (bytes == kernel.huge_page_bytes()) return PageKind::thp;
    return bytes > kernel.base_page_bytes ? pages : PageKind::small;
  }
  const bool gets_thp = sharing == Sharing::anonymous &&
                        (kernel.thp == ThpMode::always || (kernel.thp == ThpMode::madvise && asks_for_thp));
  return pages == PageKind::thp && !gets_thp ? PageKind::small : pages;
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
      size_(round_up(spec.size, page_size(spec.pages, process.system.machine, process.system.kernel))),
      page_shift_(std::countr_zero<std::uint64_t>(process.system.kernel.base_page_bytes)),
      folio_shift_(page_shift_),
      pool_(pool_for(spec.pages, process.system.memory)),
      huge_clearing_(clearing_of(spec.pages_on(process.system.kernel), process.system.kernel)),
      huge_fault_ns_(process.system.costs.fault_ns),
      backings_(div_round_up(size_, slab_bytes), Backing::absent),
      nodes_(backings_.size()),
      bytes_on_node_(process.system.topology.nodes.size()) {
  const KernelSpec& kernel = process.system.kernel;
  spec_.pages = spec.pages_on(kernel);
  const Bytes folio_bytes = folio_size(spec_.pages, process.system.machine, kernel);
  if (spec_.pages >= PageKind::thp) {
    huge_bytes_ = folio_bytes;
    huge_slabs_ = size_ / huge_bytes_ * (huge_bytes_ / slab_bytes);
  } else {
    folio_shift_ = std::countr_zero<std::uint64_t>(folio_bytes);
  }
  if (is_hugetlb() && size_ != spec.size) {
    process.system.remarks.note(
        fmt::format("a mapping of {} is rounded up to {}, since each hugetlb page has {}",
                    readable_size(spec.size), readable_size(size_), readable_size(huge_bytes_)));
  }
  is_fragmented_ = spec_.pages == PageKind::thp && spec.fragmentation.any();
  if (spec_.pages != PageKind::thp || !kernel.init_on_alloc) return;
  if (!kernel.thp_cleared_once)
    huge_fault_ns_ += process.system.costs.clear_again_ns * static_cast<double>(huge_bytes_) / slab_bytes;
  process.system.remarks.not_validated(
      "no measurement backs the time that a kernel with init_on_alloc takes to clear transparent huge pages; "
      "compare with --set kernel.init_on_alloc=false");
}

void Region::set_slabs(Range range, Slab slab) {
  const std::int64_t first = slab_number(range.start);
  const std::int64_t count = div_round_up(range.size(), slab_bytes);
  std::fill_n(backings_.begin() + first, count, slab.backing);
  std::fill_n(nodes_.begin() + first, count, slab.node);
}

double Region::mean_run_bytes(Bytes address) const {
  if (huge_at(address)) return static_cast<double>(huge_bytes_);
  return std::max<double>(process_.system.costs.small_page_run * page_bytes, 1 << folio_shift_);
}

Bytes Region::uneven_run_end(Bytes address) const {
  if (huge_at(address)) return round_up(address + 1, huge_bytes_);
  // Each slab has a whole number of equal runs, and their mean length is the machine's.
  const double runs_per_slab = slab_bytes / mean_run_bytes(address);
  const auto runs_before = [runs_per_slab](Bytes slab) { return static_cast<Bytes>(slab * runs_per_slab); };
  const Bytes slab = slab_number(address);
  const int runs = static_cast<int>(runs_before(slab + 1) - runs_before(slab));
  const int run =
      static_cast<int>(((address % slab_bytes) >> folio_shift_ << folio_shift_) * runs / slab_bytes);
  const int folios = static_cast<int>(slab_bytes >> folio_shift_);
  return slab * slab_bytes + ((((run + 1) * folios + runs - 1) / runs) << folio_shift_);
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
  for (const Cgroup* cgroup = rules.memcg; !is_hugetlb() && cgroup != nullptr; cgroup = cgroup->parent()) {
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

std::string Region::shortage_on(const std::vector<int>& nodes, Bytes free_bytes) const {
  if (nodes.empty()) return "its NUMA policy and its cpuset's mems have no node with memory in common";
  IndexSet ids;
  for (const int node : nodes) ids.push_back(process_.system.topology.nodes[node].id);
  std::ranges::sort(ids);
  return fmt::format("{} of {} needed; {} are free on node{} {}", readable_size(size_),
                     is_hugetlb() ? "hugetlb pages" : "memory", readable_size(free_bytes),
                     ids.size() > 1 ? "s" : "", to_ranges(ids));
}

void Region::note_full_nodes(const std::vector<int>& tried) {
  shortage_ = shortage_on(tried, resident_bytes());
}

bool Region::reserve(const Task& task) {
  std::optional<Bytes>& dev_shm_free = process_.system.memory.dev_shm_free_bytes;
  if (is_hugetlb()) {
    const std::vector<int>& nodes = source_for(task).zonelists.order(task.node(), 0);
    Bytes free_bytes = 0;
    for (const int node : nodes) free_bytes += pool_.free_bytes(node);
    if (free_bytes < size_) shortage_ = shortage_on(nodes, free_bytes);
  } else if (spec_.sharing == Sharing::dev_shm && dev_shm_free) {
    if (*dev_shm_free >= size_) {
      *dev_shm_free -= dev_shm_bytes_ = size_;
    } else {
      shortage_ = fmt::format("{} needed in /dev/shm; {} are free", readable_size(size_),
                              readable_size(*dev_shm_free));
    }
  }
  return shortage_.empty();
}

bool Region::make_present(const Task& task) {
  for (Bytes at = 0, step = 0; at < size_; at += step) {
    step = slab_number(at) < huge_slabs_ ? huge_bytes_ : slab_bytes;
    const int node = allocate(task, at / step, std::min(step, size_ - at));
    if (node == no_node) return false;
    const Backing backing = slab_number(at) < huge_slabs_ ? Backing::huge : Backing::small;
    set_slabs({at, at + step}, {backing, static_cast<std::uint8_t>(node)});
  }
  return true;
}

void Region::charge_memory(const Source& source, Bytes bytes) {
  for (const Cgroup* cgroup : source.limited_by) process_.system.memory_charged[cgroup] += bytes;
}

int Region::allocate(const Task& task, std::int64_t page_number, Bytes bytes) {
  Source& source = source_for(task);
  const bool limited = !source.limited_by.empty();
  if (limited && !fits_memory_limits(source, bytes)) return no_node;
  const std::vector<int>& order = source.zonelists.order(task.node(), page_number);
  const int node = pool_.allocate(order, bytes);
  if (node == no_node) {
    note_full_nodes(order);
    return no_node;
  }
  count_allocated(source, node, bytes);
  return node;
}

Bytes Region::resident_bytes() const { return std::reduce(bytes_on_node_.begin(), bytes_on_node_.end()); }

void Region::release() {
  System& system = process_.system;
  invariant(resident_bytes() <= size_, "no page is allocated twice");
  for (int node = 0; node < std::ssize(bytes_on_node_); ++node) {
    pool_.release(node, std::exchange(bytes_on_node_[node], 0));
  }
  for (const Source& source : std::exchange(sources_, {})) charge_memory(source, -source.charged_bytes);
  if (dev_shm_bytes_ > 0) *system.memory.dev_shm_free_bytes += std::exchange(dev_shm_bytes_, 0);
  set_slabs({0, size_}, {});
}

}  // namespace pinsim
