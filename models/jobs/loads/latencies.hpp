// The latencies of a job's requests, pooled over its instances, and what they were spent on.
#pragma once

#include <optional>
#include <vector>

#include "models/core/figures.hpp"
#include "models/core/histogram.hpp"

namespace pinsim {

// They add up to a request's latency.
struct LatencyParts {
  FineNanos running = 0;
  FineNanos throttled = 0;  // itself, or the threads that it waits for
  FineNanos waiting_for_cpu = 0;
  FineNanos queued = 0;   // for a thread
  FineNanos blocked = 0;  // by its steps, the collector or its delay

  void add(const LatencyParts& other, double weight = 1) {
    running += weight * other.running;
    throttled += weight * other.throttled;
    waiting_for_cpu += weight * other.waiting_for_cpu;
    queued += weight * other.queued;
    blocked += weight * other.blocked;
  }
  [[nodiscard]] FineNanos total() const { return running + throttled + waiting_for_cpu + queued + blocked; }
};

class Latencies {
 public:
  std::optional<Nanos> started_at;

  void add(Nanos latency, const LatencyParts& parts) {
    const std::size_t index = Histogram::bin_of(latency) >> bins_to_a_band_bits;
    if (index >= bands_.size()) [[unlikely]] {
      bands_.resize(index + 1);
    }
    ++bands_[index].count;
    bands_[index].sum.add(parts);
    unsorted_.push_back(latency);
    if (unsorted_.size() == sorted_at_once) [[unlikely]] {
      for (const Nanos each : unsorted_) sorted_.add(each);
      unsorted_.clear();
    }
  }

  [[nodiscard]] Histogram answered() const;
  [[nodiscard]] LatencyParts mean_of_slowest(double share) const;

  // `all` has the unanswered requests too.
  void report(const Figures& figures, const Histogram& all, Nanos now) const;

 private:
  static constexpr int bins_to_a_band_bits = 6;        // eight bands to each doubling
  static constexpr std::size_t sorted_at_once = 4096;  // the bins do not stay in the cache

  struct Band {
    double count = 0;
    LatencyParts sum;
  };

  std::vector<Band> bands_;
  std::vector<Nanos> unsorted_;
  Histogram sorted_;
};

}  // namespace pinsim
