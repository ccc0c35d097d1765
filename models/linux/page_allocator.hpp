// Where threads meet when they allocate or free small pages: each node's zone lock, which refills and drains
// a CPU's own list in batches (rmqueue_bulk), and the LRU locks. Huge pages meet memory bandwidth long
// before.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "models/linux/kernel_spec.hpp"
#include "models/machine/shared_line.hpp"

namespace pinsim {

class Cgroup;

class PageAllocator {
 public:
  PageAllocator(const Topology& topology, const Costs& costs, const KernelSpec& kernel)
      : costs_(costs), kernel_(kernel), zone_locks_(topology.nodes.size()) {}

  SharedLine::Booking book(const SharedLine::Visitor& visitor, int node, const Cgroup* memcg, double pages) {
    SharedLine& lru_lock = lru_locks_[{node, kernel_.lru_lock_per_cgroup ? memcg : nullptr}];
    const auto zone =
        zone_locks_[node].book(visitor, pages / kernel_.zone_batch_pages, pages * costs_.zone_page_ns);
    const auto lru = lru_lock.book(visitor, pages / kernel_.lru_batch_pages, pages * costs_.lru_page_ns);
    return {zone.transfers_ns + lru.transfers_ns, std::max(zone.done_at, lru.done_at)};
  }

 private:
  const Costs& costs_;
  const KernelSpec& kernel_;
  std::vector<SharedLine> zone_locks_;
  std::map<std::pair<int, const Cgroup*>, SharedLine> lru_locks_;
};

}  // namespace pinsim
