// QEMU's preallocation (os_mem_prealloc): threads that each fault in one fixed share of a memory backend.
#pragma once

#include <optional>
#include <span>

#include "models/jobs/guest/vmm.hpp"
#include "models/jobs/job.hpp"
#include "models/jobs/thread.hpp"
#include "models/linux/region.hpp"

namespace pinsim {

struct PreallocSpec {
  enum class Method { touch, populate, as_vmm };

  int threads = 0;
  Method method = Method::as_vmm;
  bool barrier = true;
  std::optional<IndexSet> cpus;

  void declare(Keys& keys);
  void check(const CheckContext& context, const Vmm& vmm) const;
};

struct Backend {
  Region* region;
  std::optional<IndexSet> cpus;  // in place of the spec's
};

// Fills the backends at the same time, each with threads of its own, and returns how many threads that took.
int preallocate(Thread& caller, const PreallocSpec& spec, const Vmm& vmm, std::span<const Backend> backends);

}  // namespace pinsim
