#include "models/linux/kernel_spec.hpp"

namespace pinsim {

void KernelSpec::declare(Keys& keys) {
  keys.text("description", description, "What the kernel is.");
  keys.count("hz", hz, "Ticks a second.").range(10, 10'000);
  keys.duration("tick_phase", tick_phase_ns,
                "How long after a tick time 0 falls. By default the seed picks it, and the order in which "
                "the CPUs take each tick.");
  keys.choice("scheduler", scheduler, {"cfs", "eevdf"}, "How a run queue picks the next thread.");
  keys.duration("latency", latency_ns,
                "CFS: the round in which every thread gets a turn, on one CPU; 4 times this from 8 CPUs up.")
      .range(100 * microsecond, second, "the kernel's range for sched_latency_ns");
  keys.duration("base_slice", base_slice_ns,
                "EEVDF's turn, and CFS's shortest, on one CPU; 4 times this from 8 CPUs up.")
      .range(100 * microsecond, second, "the kernel's range for sched_min_granularity_ns");
  keys.duration(
          "wakeup_granularity", wakeup_granularity_ns,
          "CFS: the lead that a waking thread needs to preempt, on one CPU; 4 times this from 8 CPUs up.")
      .range(0, second, "the kernel's range for sched_wakeup_granularity_ns");
  keys.choice(
      "numa_imbalance", numa_imbalance, {"none", "quarter", "per_llc"},
      "New threads stay on their parent's node until it runs: any; a quarter of the machine's CPUs; or "
      "one for each last-level cache (an eighth of its CPUs if it has one cache).");
  keys.duration("bandwidth_slice", bandwidth_slice_ns, "What a CPU draws from a cgroup's pool at a time.")
      .range(microsecond, 1000 * second, "sched_cfs_bandwidth_slice_us is at least 1");
  keys.flag("periods_in_phase", periods_in_phase, "Cgroups with the same period are refilled together.");
  keys.flag("slices_expire", slices_expire, "A CPU loses the runtime that it kept from an earlier period.");
  keys.flag("throttle_on_user_return", throttle_on_user_return,
            "A throttled thread stops only on its return to user space, and so holds no kernel lock.");
  keys.flag("per_vma_locks", per_vma_locks, "A page fault does not take mmap_lock.");
  keys.flag("zero_page_write_splits", zero_page_write_splits,
            "Writing to the huge zero page splits it into small pages, each with a fault and a TLB flush.");
}

}  // namespace pinsim
