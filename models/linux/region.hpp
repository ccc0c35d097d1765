// A mapping of anonymous, shared or hugetlb memory, and its page faults. It is followed in slabs of 2 MiB:
// the small pages of a slab come from one node, and their faults are simulated together.
#pragma once

#include <bit>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "models/linux/pages.hpp"
#include "models/linux/process.hpp"

namespace pinsim {

inline constexpr Bytes slab_bytes = 2 * MiB;
inline constexpr std::int64_t pages_in_slab = slab_bytes / page_bytes;
inline constexpr Bytes max_region_bytes = 64 * TiB;

// For what is not negative, where a shift is a quarter of the work of a signed division.
constexpr std::int64_t slab_number(Bytes address) {
  return address >> std::countr_zero<std::uint64_t>(slab_bytes);
}
constexpr Bytes slab_end(Bytes address) { return (address | (slab_bytes - 1)) + 1; }

struct Range {
  Bytes start = 0;
  Bytes end = 0;

  [[nodiscard]] Bytes size() const { return end - start; }
};

enum class Sharing { anonymous, memfd, dev_shm };
Key& declare_backing(Keys& keys, Sharing& sharing);  // the key `backing`

struct FragmentationSpec {
  double small_page_share = 0;
  double compaction_share = 0;

  void declare(Keys& keys);
  [[nodiscard]] bool any() const { return small_page_share > 0 || compaction_share > 0; }
};

struct RegionSpec {
  Bytes size = 0;  // rounded up to whole pages
  PageKind pages = PageKind::thp;
  NumaSpec numa{};
  FragmentationSpec fragmentation{};
  Sharing sharing = Sharing::anonymous;
  bool asks_for_thp = true;  // with madvise(), before its first fault
  bool shares_vma = true;    // with the memory of the process's other threads

  [[nodiscard]] PageKind pages_on(const KernelSpec& kernel) const;  // those that it really gets
};

class Region {
 public:
  // A job with a region names these among its locks.
  static constexpr const char* fault_mutex_name = "hugetlb_fault_mutex";
  static constexpr const char* allocator_lock_name = "page_allocator_lock";
  static constexpr const char* file_lock_name = "shared_file_lock";
  static std::vector<std::string> lock_names() {
    return {fault_mutex_name, allocator_lock_name, file_lock_name};
  }

  enum class Access { populate, write, read_then_write };  // the first takes no trap

  // What spinlocks and crowded cache lines add to a step. It is booked to the one that is free last.
  struct Queueing {
    Nanos until = 0;
    Activity activity{};
    FineNanos least_ns = 0;

    void add(const Queueing& more) {
      least_ns += more.least_ns;
      if (more.until > until) activity = more.activity;
      until = std::max(until, more.until);
    }
    void add(const SharedLine::Booking& booking, const LockClass& lock) {
      add({booking.done_at, lock.spinning, booking.transfers_ns});
    }
    Wait spin(Task& task) const {
      const bool is_queued = static_cast<FineNanos>(until - task.now()) > least_ns;
      return is_queued ? task.spin_until(until, activity) : task.compute(least_ns, activity);
    }
  };

  struct Fault {
    Bytes clear_bytes = 0;
    int node = 0;
    FineNanos cpu_ns = 0;
    bool failed = false;
    Clearing order = Clearing::backwards;
    Queueing queueing{};
  };

  Region(Process& process, const RegionSpec& spec);

  [[nodiscard]] Bytes size() const { return size_; }
  [[nodiscard]] Bytes resident_bytes() const;
  [[nodiscard]] PageKind pages() const { return spec_.pages; }
  [[nodiscard]] bool present(Bytes address) const { return backing_at(address) >= Backing::small; }
  [[nodiscard]] bool huge_at(Bytes address) const { return backing_at(address) == Backing::huge; }
  [[nodiscard]] Bytes folio_bytes_at(Bytes address) const {
    return huge_at(address) ? huge_bytes_ : Bytes{1} << folio_shift_;
  }
  [[nodiscard]] int node_at(Bytes address) const { return slab_at(address).node; }

  [[nodiscard]] bool is_shared() const { return spec_.sharing != Sharing::anonymous; }

  // A page that is larger than a slab is faulted in whole, by populate() or touch() and not by fault().
  [[nodiscard]] bool needs_large_page(Bytes address) const {
    return huge_bytes_ > slab_bytes && backing_at(address) == Backing::absent &&
           slab_number(address) < huge_slabs_;
  }

  // The base pages in a range, and the folios that a faulted range inside one slab has a part of.
  [[nodiscard]] std::int64_t pages_in(Range range) const { return range.size() >> page_shift_; }
  [[nodiscard]] std::int64_t folios_in(Range range) const {
    return huge_at(range.start) ? 1 : ((range.end - 1) >> folio_shift_) - (range.start >> folio_shift_) + 1;
  }

  // Where the physically contiguous run ends that a faulted address is in, and the mean length of those
  // there.
  [[nodiscard]] Bytes run_end(Bytes address) const {
    return huge_at(address) && huge_bytes_ == slab_bytes ? slab_end(address) : uneven_run_end(address);
  }
  [[nodiscard]] double mean_run_bytes(Bytes address) const;

  // Only finds a page its node, for a caller that clears it and never maps it. no_node is a shortage.
  int allocate(const Task& task, std::int64_t page_number, Bytes bytes);

  // Allocates for a range inside one slab that is not present, and says what the caller must then do.
  Fault fault(const Task& task, Range range, Access access = Access::populate);

  Wait clear(Task& task, const Fault& fault) const {
    const Bytes more = task.system.clearing_spread.draw(fault.clear_bytes);
    return task.stream(fault.clear_bytes + more, fault.node, fault.order);
  }
  [[nodiscard]] Clearing huge_page_clearing() const { return huge_clearing_; }

  // mmap(): hugetlb pages and room in /dev/shm are set aside at once. False is a shortage.
  bool reserve(const Task& task);

  // Memory that was touched before the job began: all of it becomes present, at no cost. False is a shortage.
  bool make_present(const Task& task);

  // A fault with the work done, for any range. The caller holds mmap_lock, or needs none.
  Stretch populate(Task& task, Range range);

  // From user space: each fault enters the kernel and takes mmap_lock, unless the kernel has per-VMA locks.
  Stretch touch(Task& task, Range range, Access access);

  // Why a fault failed, or empty. populate() and touch() stop early once one has, and on a signal.
  [[nodiscard]] const std::string& shortage() const { return shortage_; }

  void release();             // gives the memory back, at no cost
  Stretch unmap(Task& task);  // munmap(): the same with the work done

 private:
  friend class MemoryLoop;
  enum class Backing : std::uint8_t { absent, denied_huge, filling, small, huge };
  struct Slab {
    Backing backing;
    std::uint8_t node;
  };
  // What follows from one set of Task::MemoryRules.
  struct Source {
    Task::MemoryRules rules;
    Zonelists zonelists;
    std::vector<const Cgroup*> limited_by{};
    Bytes charged_bytes = 0;
  };

  [[nodiscard]] Backing backing_at(Bytes address) const { return backings_[slab_number(address)]; }
  [[nodiscard]] Slab slab_at(Bytes address) const {
    return {backing_at(address), nodes_[slab_number(address)]};
  }
  void set_slabs(Range range, Slab slab);
  [[nodiscard]] Bytes uneven_run_end(Bytes address) const;
  [[nodiscard]] bool should_stop(const Task& task) const;
  bool gets_huge_page(FineNanos& cpu_ns);
  [[gnu::noinline]] void add_small_pages(const Task& task, Range range, Access access, bool split,
                                         Fault& fault);
  Queueing book_allocator(const Task& task, int node, double folios);
  [[nodiscard]] bool splits_huge_page(Access access) const;
  [[nodiscard]] FineNanos touching_ns(Bytes address) const;
  [[nodiscard]] FineNanos free_folio_ns() const;
  [[nodiscard]] std::int64_t pages_in_folio() const {
    return std::int64_t{1} << (folio_shift_ - page_shift_);
  }
  [[nodiscard]] double folios_of(Bytes bytes) const {
    return static_cast<double>(bytes) / (1 << folio_shift_);
  }
  [[nodiscard]] bool is_hugetlb() const { return spec_.pages >= PageKind::hugetlb; }
  [[nodiscard]] std::string shortage_on(const std::vector<int>& nodes, Bytes free_bytes) const;
  Source& source_for(const Task& task);
  [[gnu::noinline]] Source& add_source(const Task::MemoryRules& rules);
  [[gnu::noinline]] bool fits_memory_limits(const Source& source, Bytes bytes);
  void count_allocated(Source& source, int node, Bytes bytes) {
    if (!source.limited_by.empty()) charge_memory(source, bytes);
    source.charged_bytes += bytes;
    bytes_on_node_[node] += bytes;
  }
  [[gnu::noinline]] void charge_memory(const Source& source, Bytes bytes);
  [[gnu::noinline]] void note_full_nodes(const std::vector<int>& tried);
  Stretch fault_large_page(Task& task, Bytes address, Access access);

  Process& process_;
  RegionSpec spec_;
  Bytes size_;
  int page_shift_;
  int folio_shift_;  // of the slabs that are not huge
  Bytes huge_bytes_ = slab_bytes;
  PagePool& pool_;
  Clearing huge_clearing_;
  FineNanos huge_fault_ns_;
  std::int64_t huge_slabs_ = 0;  // so many may get huge pages
  bool is_fragmented_ = false;
  Bytes dev_shm_bytes_ = 0;
  const LockClass& allocator_lock_ = process_.ledger.lock_class(allocator_lock_name);
  const LockClass& file_lock_class_ = process_.ledger.lock_class(file_lock_name);
  SharedLine file_lock_;
  std::vector<Backing> backings_;  // of each slab; as arrays of bytes, millions are filled at little cost
  std::vector<std::uint8_t> nodes_;
  std::vector<Source> sources_;
  std::vector<Bytes> bytes_on_node_;
  std::map<Bytes, Mutex> fault_mutexes_;  // of pages larger than a slab, by number
  std::string shortage_;
};

}  // namespace pinsim
