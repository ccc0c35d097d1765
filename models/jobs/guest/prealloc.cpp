#include "models/jobs/guest/prealloc.hpp"

#include <fmt/format.h>

namespace pinsim {
namespace {

// MADV_POPULATE_WRITE holds mmap_lock for its whole range.
Stretch madvise_populate(Thread& thread, Region& region, Range share) {
  co_await thread.process.mmap_lock.down_read(thread.task);
  co_await region.populate(thread.task, share);
  co_await thread.process.mmap_lock.up_read(thread.task);
}

void fill(Thread& thread, PreallocSpec::Method method, Region& region, Range share) {
  if (method == PreallocSpec::Method::touch) {
    thread.run(region.touch(thread.task, share, Region::Access::read_then_write));
  } else {
    thread.in_kernel([&] { thread.run(madvise_populate(thread, region, share)); });
  }
}

// The first shares get a page more. No share is empty.
std::vector<Range> shares_of(const Region& region, int threads, const MachineSpec& machine) {
  const Bytes unit = std::max(page_size(region.pages(), machine), slab_bytes);
  const std::int64_t units = div_round_up(region.size(), unit);
  std::vector<Range> shares;
  for (Bytes start = 0; start < region.size(); start = shares.back().end) {
    const Bytes size = (units / threads + (std::ssize(shares) < units % threads ? 1 : 0)) * unit;
    shares.push_back({start, std::min(start + size, region.size())});
  }
  return shares;
}

// A cpuset overrules an affinity that lies outside it.
IndexSet within_cpuset(const IndexSet& wanted, const Thread& caller) {
  IndexSet cpus = wanted;
  for (const Cgroup* cgroup = caller.task.attributes().cgroup; cgroup != nullptr; cgroup = cgroup->parent()) {
    if (cgroup->spec().cpus) cpus = intersection(cpus, *cgroup->spec().cpus);
  }
  if (!cpus.empty()) return cpus;
  caller.system.remarks.warn("the CPUs named for preallocation are outside the cpuset, and were ignored");
  return caller.task.attributes().affinity;
}

}  // namespace

void PreallocSpec::declare(Keys& keys) {
  keys.count("prealloc_threads", threads,
             "Threads that fault in each zone before it is pinned; 0 is no preallocation.")
      .range(0, max_threads);
  keys.choice("prealloc_method", method, {"touch", "populate"},
              "Read and write each page, as up to QEMU 6.2, or call MADV_POPULATE_WRITE.");
  keys.flag("prealloc_barrier", barrier, "Those threads wait until all of them exist.");
  keys.index_set("prealloc_cpus", cpus,
                 "Their affinity, as a prealloc-context sets it; by default the job's.");
}

void PreallocSpec::check(const CheckContext& context) const {
  constexpr int qemus_cap = 16;
  context.topology.check_cpus("prealloc_cpus", cpus);
  if (threads > qemus_cap)
    context.remarks.note(
        "prealloc_threads is taken as given: QEMU caps it at 16, or at 32 in recent releases");
  if (threads > 1 && !barrier)
    context.remarks.not_validated("no published table has preallocation without its barrier");
}

int preallocate(Thread& caller, const PreallocSpec& spec, std::span<const Backend> backends) {
  WaitQueue barrier;
  bool all_exist = false;
  std::vector<Thread*> threads;
  for (const Backend& backend : backends) {
    SchedAttributes attributes = caller.task.attributes();
    if (const auto& cpus = backend.cpus ? backend.cpus : spec.cpus)
      attributes.affinity = within_cpuset(*cpus, caller);
    for (const Range share : shares_of(*backend.region, spec.threads, caller.system.machine)) {
      const auto body = [&, share](Thread& thread) {
        thread.step(
            [&] { return all_exist || !spec.barrier ? Wait() : barrier.sleep(thread.task, Activity::idle); });
        fill(thread, spec.method, *backend.region, share);
        // Its idleness would hide what holds up the creation of the others.
        if (!all_exist) thread.task.close_account();
      };
      threads.push_back(&caller.pthread_create(fmt::format("prealloc {}", threads.size()), attributes, body));
    }
  }
  all_exist = true;
  barrier.wake_all(caller.task.cpu());
  caller.supervise(threads);
  return static_cast<int>(threads.size());
}

}  // namespace pinsim
