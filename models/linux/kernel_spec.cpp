#include "models/linux/kernel_spec.hpp"

namespace pinsim {

void KernelSpec::declare(Keys& keys) {
  keys.text("description", description, "What the kernel is.");
  keys.count("hz", hz, "Ticks a second.").range(10, 10'000);
  keys.choice("scheduler", scheduler, {"cfs", "eevdf"}, "How a run queue picks the next thread.");
  keys.flag("slices_expire", slices_expire, "A CPU loses the runtime that it kept from an earlier period.");
  keys.flag("throttle_on_user_return", throttle_on_user_return,
            "A throttled thread stops only on its return to user space, and so holds no kernel lock.");
  keys.flag("per_vma_locks", per_vma_locks, "A page fault does not take mmap_lock.");
  keys.flag("zero_page_write_splits", zero_page_write_splits,
            "Writing to the huge zero page splits it into small pages, each with a fault and a TLB flush.");
}

}  // namespace pinsim
