// Starting a guest with a passed-through device: QEMU's own start-up, preallocation if it is asked for, and
// the map calls that pin every page.
#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "models/jobs/prealloc.hpp"
#include "models/jobs/vfio.hpp"

namespace pinsim {
namespace {

// QEMU's q35 machine leaves room for devices below 4 GiB: a guest of 2.75 GiB or more has only 2 GiB there.
constexpr Bytes split_from_bytes = 11 * GiB / 4;
constexpr Bytes low_memory_bytes = 2 * GiB;

struct ZoneSpec {
  Bytes memory_bytes = 0;
  NumaSpec numa;
  std::optional<IndexSet> prealloc_cpus;

  void declare(Keys& keys) {
    keys.size("memory", memory_bytes, "The zone's size.").required().range(page_bytes, max_region_bytes);
    keys.section("numa", numa, "Where its pages come from.");
    keys.index_set("prealloc_cpus", prealloc_cpus, "The affinity of its preallocation threads.");
  }
};

struct OtherLockSpec {
  Bytes memory_bytes = 0;
  Nanos at_ns = 0;

  void declare(Keys& keys) {
    keys.size("memory", memory_bytes, "How much it locks, and unlocks again; 0 is no such call.");
    keys.duration("at", at_ns, "When, from the job's start.");
  }
};

class Stopwatch {
 public:
  void start(Nanos now) { start_ = now; }
  void stop(Nanos now) { stop_ = now; }
  [[nodiscard]] Nanos elapsed(Nanos now) const { return start_ == never ? 0 : std::min(stop_, now) - start_; }

 private:
  Nanos start_ = never;
  Nanos stop_ = never;
};

struct Guest {
  Pinner pinner;
  std::deque<PinnedRegion> zones;
  std::deque<VfioContainer> containers;
  Stopwatch qemu;
  Stopwatch prealloc;
  Stopwatch all_calls;
  Stopwatch largest_call;
  Bytes largest_call_bytes = 0;
  Staffing staffing;
  int prealloc_threads = 0;
  std::optional<bool> other_lock_fitted;
};

class VmStart : public Job {
 public:
  void declare(Keys& keys) override {
    keys.size("memory", memory_bytes_, "The guest's memory; required unless it has zones.")
        .range(page_bytes, max_region_bytes);
    declare_pages(keys, pages_);
    keys.section("numa", numa_, "Where its pages come from.");
    keys.list("zones", zones_, "Memory backends, in place of `memory` and `numa`.");
    keys.flag("zones_together", zones_together_, "Preallocate the zones at the same time, not in turn.");
    keys.section("fragmentation", fragmentation_, "How hard transparent huge pages are to come by.");
    prealloc_.declare(keys);
    keys.count("devices", devices_, "Passed-through devices; 0 skips pinning.").range(0, 256);
    keys.flag("viommu", viommu_, "The guest has an IOMMU, so each device pins and charges all memory again.");
    vfio_.declare(keys);
    keys.duration("signal_at", signal_at_ns_, "QEMU gets a fatal signal this long after the job's start.");
    keys.section("other_lock", other_lock_,
                 "Another call of the process that counts against RLIMIT_MEMLOCK.");
  }

  void check(const CheckContext& context) const override {
    check_memory(context.topology);
    context.topology.check_cpus("prealloc_cpus", prealloc_.cpus);
    if (vfio_.pin.fail_at_bytes >= total_bytes())
      throw BadKey("fail_at", "this is past the end of the guest");
    if (devices_ > 0) vfio_.check(context);
    context.remarks.note(
        "a guest's start leaves out device resets and BARs, firmware, and reclaim on a full host");
    if (pages_ == PageKind::small || pages_ == PageKind::gigantic) {
      context.remarks.not_validated("no published table has a guest of 4 KiB or gigantic pages");
    }
    if (fragmentation_.small_page_share > 0 || fragmentation_.compaction_share > 0) {
      context.remarks.not_validated(
          "no published table has a fragmented host; the cost of compaction is assumed");
    }
  }

  [[nodiscard]] int thread_count() const override {
    const int zones_at_once = zones_together_ ? std::max(static_cast<int>(zones_.size()), 1) : 1;
    const std::int64_t most =
        std::max<std::int64_t>(std::int64_t{prealloc_.threads} * zones_at_once, vfio_.threads);
    return static_cast<int>(std::min<std::int64_t>(most, max_threads) + 1 +
                            (other_lock_.memory_bytes > 0 ? 1 : 0));
  }

  [[nodiscard]] std::vector<std::string> lock_names() const override {
    return {pmd_lock_name, Region::fault_mutex_name, container_lock_name};
  }

  Outcome run(Thread& main) override {
    Guest& guest = guests_.emplace_back(Pinner{main.process, vfio_.pin});
    if (signal_at_ns_) main.process.signal_at = main.task.now() + *signal_at_ns_;
    if (other_lock_.memory_bytes > 0) start_other_lock(main, guest);

    Outcome outcome = start_qemu(main, guest);
    if (outcome.ok() && prealloc_.threads > 0) outcome = preallocate_zones(main, guest);
    if (outcome.ok() && devices_ > 0) outcome = pin(main, guest);
    if (outcome.ok()) return outcome;

    for (VfioContainer& container : guest.containers) container.unmap_all(main);
    for (PinnedRegion& zone : guest.zones) zone.region.release();
    if (outcome.reason == memlock_exceeded().reason) {
      outcome.reason =
          fmt::format("{} must be locked, and RLIMIT_MEMLOCK allows {}", readable_size(memlock_needed(guest)),
                      readable_size(*vfio_.pin.memlock_limit_bytes));
    }
    return outcome;
  }

  void report(const Figures& figures, Nanos now) const override;

 private:
  [[nodiscard]] std::vector<ZoneSpec> zone_specs() const {
    return zones_.empty() ? std::vector<ZoneSpec>{{*memory_bytes_, numa_}} : zones_;
  }

  [[nodiscard]] Bytes total_bytes() const {
    Bytes total = 0;
    for (const ZoneSpec& zone : zone_specs())
      total = std::min(total + zone.memory_bytes, 2 * max_region_bytes);
    return total;
  }

  [[nodiscard]] int container_count() const { return viommu_ ? devices_ : std::min(devices_, 1); }

  [[nodiscard]] Bytes memlock_needed(const Guest& guest) const {
    Bytes once = 0;
    for (const PinnedRegion& zone : guest.zones) once += zone.chargeable({0, zone.region.size()}, vfio_.pin);
    return once * container_count();
  }

  void check_memory(const Topology& topology) const {
    if (zones_.empty() && !memory_bytes_) throw BadKey("", "the key `memory` is missing");
    if (!zones_.empty() && memory_bytes_ && *memory_bytes_ != total_bytes()) {
      throw BadKey("memory",
                   fmt::format("the zones add up to {}; leave this key out", readable_size(total_bytes())));
    }
    if (!zones_.empty() && numa_.policy != NumaSpec::Policy::local)
      throw BadKey("numa", "give each zone its own `numa`");
    if (total_bytes() > max_region_bytes)
      throw BadKey("zones", "the limit for a guest is " + readable_size(max_region_bytes));
    check_under("numa", [&] { numa_.check(topology); });
    for (std::size_t index = 0; index < zones_.size(); ++index) {
      check_under(fmt::format("zones.{}.numa", index), [&] { zones_[index].numa.check(topology); });
      topology.check_cpus(fmt::format("zones.{}.prealloc_cpus", index), zones_[index].prealloc_cpus);
    }
  }

  void start_other_lock(Thread& main, Guest& guest) const {
    main.start("mlock", main.task.attributes(),
               [this, &guest](Thread& thread) {
                 thread.sleep_for(other_lock_.at_ns);
                 bool fitted = false;
                 thread.run(guest.pinner.change_locked_vm(thread.task, other_lock_.memory_bytes, fitted));
                 guest.other_lock_fitted = fitted;
                 thread.run(guest.pinner.change_locked_vm(thread.task, fitted ? -other_lock_.memory_bytes : 0,
                                                          fitted));
               })
        .task.close_account();
  }

  Outcome start_qemu(Thread& main, Guest& guest) const {
    const System& system = main.system;
    Bytes total = 0;
    for (const ZoneSpec& zone : zone_specs()) {
      const RegionSpec spec{zone.memory_bytes, pages_, zone.numa, fragmentation_};
      total += guest.zones.emplace_back(main.process, spec, total).region.size();
    }
    const FineNanos per_gib_ns = system.costs.qemu_per_gib_ns +
                                 (pages_ == PageKind::hugetlb ? system.costs.hugetlb_reserve_per_gib_ns : 0);
    guest.qemu.start(main.task.now());
    const FineNanos work_ns = system.costs.qemu_start_ns + per_gib_ns * static_cast<double>(total) / GiB;
    main.compute(signal_at_ns_ ? std::min<FineNanos>(work_ns, *signal_at_ns_) : work_ns);
    guest.qemu.stop(main.task.now());

    // hugetlb pages are reserved by mmap(), so a shortage shows before any is touched.
    const Bytes free = system.memory.free_bytes();
    if ((pages_ == PageKind::hugetlb || pages_ == PageKind::gigantic) && total > free) {
      return {"enomem", fmt::format("{} of hugetlb pages needed; {} are free", readable_size(total),
                                    readable_size(free))};
    }
    return unless_signalled(main);
  }

  static Outcome unless_signalled(const Thread& main) {
    return main.process.signal_pending(main.task) ? interrupted() : Outcome();
  }

  Outcome preallocate_zones(Thread& main, Guest& guest) const {
    std::vector<Backend> backends;
    for (const ZoneSpec& zone : zone_specs())
      backends.push_back({&guest.zones[backends.size()].region, zone.prealloc_cpus});
    const std::size_t at_once = zones_together_ ? backends.size() : 1;
    guest.prealloc.start(main.task.now());
    for (std::size_t first = 0; first < backends.size(); first += at_once) {
      const int threads = preallocate(main, prealloc_, std::span(backends).subspan(first, at_once));
      guest.prealloc_threads = std::max(guest.prealloc_threads, threads);
    }
    guest.prealloc.stop(main.task.now());
    for (const Backend& backend : backends) {
      if (!backend.region->shortage().empty()) return {"enomem", backend.region->shortage()};
    }
    return unless_signalled(main);
  }

  Outcome pin(Thread& main, Guest& guest) const {
    const Bytes split = total_bytes() >= split_from_bytes ? low_memory_bytes : 0;
    Outcome outcome;
    guest.all_calls.start(main.task.now());
    while (std::ssize(guest.containers) < container_count() && outcome.ok()) {
      guest.containers.emplace_back(vfio_, guest.pinner);
      for (PinnedRegion& zone : guest.zones) {
        const Bytes cut = std::clamp<Bytes>(split - zone.offset, 0, zone.region.size());
        for (const Range range : {Range{0, cut}, Range{cut, zone.region.size()}}) {
          if (range.size() > 0 && outcome.ok()) outcome = map(main, guest, zone, range);
        }
      }
    }
    guest.all_calls.stop(main.task.now());
    return outcome;
  }

  static Outcome map(Thread& main, Guest& guest, PinnedRegion& zone, Range range) {
    Staffing unreported;
    if (range.size() <= guest.largest_call_bytes)
      return guest.containers.back().map(main, zone, range, unreported);
    guest.largest_call_bytes = range.size();
    guest.largest_call = {};
    guest.largest_call.start(main.task.now());
    Outcome outcome = guest.containers.back().map(main, zone, range, guest.staffing);
    guest.largest_call.stop(main.task.now());
    return outcome;
  }

  std::optional<Bytes> memory_bytes_;
  PageKind pages_ = PageKind::thp;
  NumaSpec numa_;
  std::vector<ZoneSpec> zones_;
  bool zones_together_ = false;
  FragmentationSpec fragmentation_;
  PreallocSpec prealloc_;
  int devices_ = 1;
  bool viommu_ = false;
  VfioSpec vfio_;
  std::optional<Nanos> signal_at_ns_;
  OtherLockSpec other_lock_;

  std::deque<Guest> guests_;
};

// Of several instances: the longest times, the sums of amounts, and the threads of the slowest call.
void VmStart::report(const Figures& figures, Nanos now) const {
  const auto largest = [this](auto amount_of) {
    std::int64_t most = 0;
    for (const Guest& guest : guests_) most = std::max<std::int64_t>(most, amount_of(guest));
    return most;
  };
  const auto sum = [this](auto amount_of) {
    std::int64_t total = 0;
    for (const Guest& guest : guests_) total += amount_of(guest);
    return total;
  };
  const auto longest_s = [&](Stopwatch Guest::* phase) {
    return to_seconds(largest([&](const Guest& guest) { return (guest.*phase).elapsed(now); }));
  };

  figures.add("qemu_s", longest_s(&Guest::qemu), "QEMU's own start-up.");
  figures.add("prealloc_s", longest_s(&Guest::prealloc), "Preallocation.",
              prealloc_.threads > 0 ? Rank::headline : Rank::detail);
  figures.add("pin_s", longest_s(&Guest::largest_call), "The largest map call.", Rank::headline);
  figures.add("pin_all_s", longest_s(&Guest::all_calls), "All map calls.");
  const auto slowest = std::ranges::max_element(
      guests_, {}, [now](const Guest& guest) { return guest.largest_call.elapsed(now); });
  (slowest == guests_.end() ? Staffing() : slowest->staffing).report(figures);
  figures.add("prealloc_threads_used", largest([](const Guest& guest) { return guest.prealloc_threads; }),
              "The most preallocation threads at a time.");
  figures.add("locked_bytes", sum([](const Guest& guest) { return guest.pinner.process.locked_vm; }),
              "locked_vm at the end.");
  figures.add("locked_peak_bytes", largest([](const Guest& guest) { return guest.pinner.locked_peak_bytes; }),
              "A guest's locked_vm at its highest, with what was charged ahead.");
  figures.add("memlock_needed_bytes", largest([this](const Guest& guest) { return memlock_needed(guest); }),
              "What a guest's pinned pages count against RLIMIT_MEMLOCK.");
  const bool tried = sum([](const Guest& guest) { return guest.other_lock_fitted.has_value(); }) > 0;
  const bool refused = sum([](const Guest& guest) { return guest.other_lock_fitted == false; }) > 0;
  figures.add("other_lock_status", tried ? FigureValue(refused ? "enomem" : "ok") : FigureValue(),
              "How the other locking call ended.",
              other_lock_.memory_bytes > 0 ? Rank::headline : Rank::detail);

  const Figures iommu = figures.under("iommu");
  iommu.add("map_calls", sum([](const Guest& guest) { return guest.pinner.iommu_map_calls; }),
            "Calls of iommu_map: one for each run.");
  const std::array names{"pages_4k", "pages_2m", "pages_1g"};
  for (std::size_t size = 0; size < names.size(); ++size) {
    iommu.add(names[size], sum([size](const Guest& guest) { return guest.pinner.iommu_pages[size]; }),
              "IOMMU mappings of this size that were made.");
  }
}

}  // namespace

JobType vm_start_job() {
  return {"vm_start", "Starts a guest with a passed-through device: QEMU, preallocation and VFIO pinning.",
          make_job<VmStart>};
}

}  // namespace pinsim
