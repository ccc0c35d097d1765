// What it costs to fault a region's pages in and to free them. Where they come from is in region.cpp.
#include <algorithm>

#include "models/linux/memory_loop.hpp"
#include "models/linux/region.hpp"

namespace pinsim {

FineNanos Region::free_folio_ns() const {
  const Costs& costs = process_.system.costs;
  const FineNanos file_ns = is_shared() ? costs.shared_page_ns : 0;
  if (pages_in_folio() == 1) return costs.free_page_ns + file_ns;
  const FineNanos unmap_ns =
      process_.system.kernel.unmaps_whole_folios ? costs.unmap_batched_ns : costs.unmap_page_ns;
  return static_cast<double>(pages_in_folio()) * unmap_ns + costs.free_folio_ns + file_ns;
}

// A GiB at a time, and within that a run of small pages at a time, as far as they are on one node.
Stretch Region::unmap(Task& task) {
  const Costs& costs = process_.system.costs;
  const FineNanos small_ns = free_folio_ns();
  const FineNanos huge_ns_per_byte =
      is_hugetlb() ? costs.free_hugetlb_ns / static_cast<double>(huge_bytes_)
                   : costs.free_thp_ns / static_cast<double>(pages_in_slab << page_shift_);
  constexpr Bytes most_small_bytes = 8 * slab_bytes;
  for (Bytes at = 0, end = 0; at < size_; at = end) {
    const Slab slab = slab_at(at);
    const Bytes limit = std::min(size_, at + (slab.backing == Backing::small ? most_small_bytes : GiB));
    while (end < limit && slab_at(end).backing == slab.backing &&
           (slab.backing != Backing::small || slab_at(end).node == slab.node))
      end = std::min(slab_end(end), size_);
    if (slab.backing == Backing::huge)
      co_await task.compute(huge_ns_per_byte * static_cast<double>(end - at));
    if (slab.backing != Backing::small) continue;
    const Queueing queueing = book_allocator(task, slab.node, folios_of(end - at));
    co_await task.compute(folios_of(end - at) * small_ns);
    co_await queueing.spin(task);
  }
  release();
}

// do_huge_pmd_anonymous_page()
bool Region::gets_huge_page(FineNanos& cpu_ns) {
  const auto happens = [this](double share) { return share > 0 && process_.random.uniform() < share; };
  if (happens(spec_.fragmentation.compaction_share)) cpu_ns += process_.system.costs.compaction_ns;
  return !happens(spec_.fragmentation.small_page_share);
}

// A read maps the huge zero page, and the write then splits it: do_huge_pmd_wp_page().
bool Region::splits_huge_page(Access access) const {
  return access == Access::read_then_write && spec_.pages == PageKind::thp && !is_shared() &&
         process_.system.kernel.zero_page_write_splits;
}

[[gnu::flatten]] Region::Fault Region::fault(const Task& task, Range range, Access access) {
  const std::int64_t number = slab_number(range.start);
  const Bytes whole = std::min(slab_bytes, size_ - number * slab_bytes);
  const bool splits = splits_huge_page(access);
  Backing& backing = backings_[number];
  FineNanos compaction_ns = 0;
  if (backing < Backing::filling) {
    const int node = allocate(task, number, whole);
    if (node == no_node) return {.failed = true};
    const bool huge = backing == Backing::absent && !splits && number < huge_slabs_ &&
                      (!is_fragmented_ || gets_huge_page(compaction_ns));
    backing = huge ? Backing::huge : Backing::filling;
    nodes_[number] = static_cast<std::uint8_t>(node);
    if (huge) [[likely]] {
      return {slab_bytes, node, compaction_ns + huge_fault_ns_, false, huge_clearing_};
    }
  }
  Fault fault{.node = nodes_[number], .cpu_ns = compaction_ns};
  if (range.end == number * slab_bytes + whole) backing = Backing::small;
  add_small_pages(task, range, access, splits, fault);
  return fault;
}

void Region::add_small_pages(const Task& task, Range range, Access access, bool split, Fault& fault) {
  const System& system = process_.system;
  const Costs& costs = system.costs;
  FineNanos each_ns = costs.fault_ns * (access == Access::populate ? 1 - costs.trap_share : 1) +
                      static_cast<double>(pages_in_folio() - 1) * costs.folio_page_ns;
  if (is_shared()) each_ns += costs.shared_page_ns;
  // A read maps the zero page, and replacing that flushes a TLB entry. So for each fault of its own, a thread
  // serves an interrupt from every other that has a CPU.
  const bool read_first = access == Access::read_then_write && spec_.pages == PageKind::small && !is_shared();
  const int running = std::min<int>(process_.faulting_threads, std::ssize(task.attributes().affinity));
  if (read_first) each_ns += costs.zero_page_ns;
  if (read_first || split) each_ns += std::max(running - 1, 0) * costs.tlb_interrupt_ns;

  const double folios = folios_of(range.size());
  fault.clear_bytes = range.size();
  fault.cpu_ns += folios * each_ns;
  fault.queueing = book_allocator(task, fault.node, folios);
  // A per-VMA lock is no less crowded than mmap_lock, if all threads fault in one VMA.
  if (access == Access::populate || (system.kernel.per_vma_locks && !spec_.shares_vma)) return;
  Rwsem& lock = process_.mmap_lock;
  fault.queueing.add(lock.count_line.book_atomics(task.as_visitor(), folios * costs.lines_per_fault),
                     lock.stats());
}

Region::Queueing Region::book_allocator(const Task& task, int node, double folios) {
  constexpr int file_locks = 2;  // its index's, and that of its inode's counts
  System& system = process_.system;
  Queueing queueing;
  queueing.add(
      system.allocator.book(task.as_visitor(), node, task.memory_rules.memcg, folios, pages_in_folio()),
      allocator_lock_);
  if (!is_shared()) return queueing;
  queueing.add(file_lock_.book_holds(task.as_visitor(), folios * file_locks * system.costs.lock_lines,
                                     folios * system.costs.file_page_ns),
               file_lock_class_);
  return queueing;
}

// In hugetlb_fault(), whoever comes second sleeps until the page is clear. do_huge_pmd_anonymous_page() has
// no such mutex: each thread clears a page of its own, and only that of the first to finish is mapped.
Stretch Region::fault_large_page(Task& task, Bytes address, Access access) {
  const std::int64_t number = address / huge_bytes_;
  const Range page{number * huge_bytes_, (number + 1) * huge_bytes_};

  if (is_hugetlb()) {
    LockClass& stats = process_.ledger.lock_class(fault_mutex_name);
    Mutex& mutex = fault_mutexes_.try_emplace(number, process_.system, stats).first->second;
    co_await mutex.lock(task);
    if (const int node = present(address) ? no_node : allocate(task, number, huge_bytes_); node != no_node) {
      co_await task.compute(huge_fault_ns_);
      co_await task.stream(huge_bytes_, node, huge_clearing_);
      set_slabs(page, {Backing::huge, static_cast<std::uint8_t>(node)});
    }
    co_await mutex.unlock(task);
    co_return;
  }

  FineNanos cpu_ns = huge_fault_ns_;
  if (splits_huge_page(access) || (is_fragmented_ && !gets_huge_page(cpu_ns))) {
    co_await task.compute(cpu_ns);
    if (needs_large_page(address)) set_slabs(page, {Backing::denied_huge, 0});
    co_return;
  }
  const int node = allocate(task, number, huge_bytes_);
  if (node == no_node) co_return;
  // Only the winner's page takes room, since a lack of room for the others' would not fail their faults.
  pool_.release(node, huge_bytes_);
  count_allocated(source_for(task), node, -huge_bytes_);
  co_await task.compute(cpu_ns);
  co_await task.stream(huge_bytes_, node, huge_clearing_);
  const int kept_on = needs_large_page(address) ? allocate(task, number, huge_bytes_) : no_node;
  if (kept_on != no_node) set_slabs(page, {Backing::huge, static_cast<std::uint8_t>(kept_on)});
}

bool Region::should_stop(const Task& task) const {
  return !shortage_.empty() || process_.signal_pending(task);
}

Stretch Region::populate(Task& task, Range range) {
  Bytes at = range.start;
  MemoryLoop loop(task, *this, at, range.end);
  for (; at < range.end && !should_stop(task); at = slab_end(at)) {
    if (loop.may_skip()) co_await loop.skip();
    if (needs_large_page(at)) co_await fault_large_page(task, at, Access::populate);
    if (present(at) || needs_large_page(at)) continue;
    const Fault work = fault(task, {at, std::min(slab_end(at), range.end)});
    co_await clear(task, work);
    co_await task.compute(work.cpu_ns);
    co_await work.queueing.spin(task);
  }
}

// A program cannot know which pages a fault has brought in, so it writes to each. That is the only gap
// between its faults in which a waiting writer can get mmap_lock.
FineNanos Region::touching_ns(Bytes address) const {
  if (is_hugetlb()) return 0;
  const Range slab{address, std::min(slab_end(address), size_)};
  return static_cast<double>(pages_in(slab) - folios_in(slab)) * process_.system.costs.touch_page_ns;
}

Stretch Region::touch(Task& task, Range range, Access access) {
  System& system = process_.system;
  const bool locks = !system.kernel.per_vma_locks || (is_hugetlb() && system.kernel.hugetlb_takes_mmap_lock);
  if (locks && system.kernel.per_vma_locks && process_.alive > 1) {
    system.remarks.not_validated(
        "no measurement backs the rule that hugetlb faults take mmap_lock in spite of per-VMA locks; compare "
        "with "
        "--set kernel.hugetlb_takes_mmap_lock=false");
  }
  // wp_page_copy() replaces the zero page with one page, and never with a larger folio.
  if (access == Access::read_then_write && is_folio(spec_.pages) && !is_shared()) {
    spec_.pages = PageKind::small;
    folio_shift_ = page_shift_;
  }
  ++process_.faulting_threads;
  Bytes at = range.start;
  MemoryLoop loop(task, *this, at, range.end);
  for (; at < range.end && !should_stop(task); at = slab_end(at)) {
    if (loop.may_skip()) co_await loop.skip();
    if (present(at)) continue;
    system.scheduler.enter_kernel(task);
    if (locks) co_await process_.mmap_lock.down_read(task);
    Fault rest;
    if (needs_large_page(at)) co_await fault_large_page(task, at, access);
    if (!present(at) && !needs_large_page(at)) {
      // One fault goes under the lock. Those of a slab's other small pages are too short to hold up a writer.
      rest = fault(task, {at, std::min(slab_end(at), range.end)}, access);
      const FineNanos first_ns = huge_at(at) ? rest.cpu_ns : std::min(rest.cpu_ns, system.costs.fault_ns);
      if (huge_at(at)) {
        co_await clear(task, rest);
        rest.clear_bytes = 0;
      }
      co_await task.compute(first_ns);
      rest.cpu_ns -= first_ns;
    }
    if (locks) co_await process_.mmap_lock.up_read(task);
    system.scheduler.leave_kernel(task);
    co_await task.on_cpu();
    co_await clear(task, rest);
    co_await task.compute(rest.cpu_ns + touching_ns(at));
    co_await rest.queueing.spin(task);
  }
  --process_.faulting_threads;
}

}  // namespace pinsim
