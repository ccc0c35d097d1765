// Percentiles of any number of times, in little memory.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "models/core/units.hpp"

namespace pinsim {

// Each doubling is cut into 512 bins. A bin answers with the longest time that it holds, so a percentile is a
// time that occurred, and at most 0.2 % above the exact one.
class Histogram {
 public:
  void add(Nanos time) {
    ++bin_for(time).ended;
    ++count_;
  }

  // Times that have lasted this long and are not over.
  void add_unfinished(Nanos so_far, std::int64_t count = 1) {
    bin_for(so_far).unfinished += count;
    count_ += count;
  }

  [[nodiscard]] std::int64_t count() const { return count_; }

  // By nearest rank: the shortest time that at least this many in a thousand do not exceed. An unfinished
  // time passes its weight on to the longer ones (Kaplan and Meier), and so counts as at least what it is so
  // far.
  [[nodiscard]] Nanos per_mille(int part) const {
    auto wanted = static_cast<double>(count_ * part) / 1000 * (1 - 1e-12);
    double weight = 1;
    std::int64_t longer = count_;
    for (const Bin& bin : bins_) {
      wanted -= weight * static_cast<double>(bin.ended);
      longer -= bin.ended + bin.unfinished;
      if (wanted <= 0 || longer == 0) return bin.longest;
      weight *= 1 + static_cast<double>(bin.unfinished) / static_cast<double>(longer);
    }
    return 0;
  }

  // Each time that occurred, to a bin's width, with how many ended there. Shortest first.
  [[nodiscard]] std::vector<std::pair<Nanos, std::int64_t>> ended() const {
    std::vector<std::pair<Nanos, std::int64_t>> counts;
    for (const Bin& bin : bins_) {
      if (bin.ended > 0) counts.emplace_back(bin.longest, bin.ended);
    }
    return counts;
  }

  static std::size_t bin_of(Nanos time) {
    const auto bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(time)));
    const int dropped_bits = std::max(0, bits - precision_bits - 1);
    return static_cast<std::size_t>((dropped_bits << precision_bits) + (time >> dropped_bits));
  }

 private:
  static constexpr int precision_bits = 9;

  struct Bin {
    std::int64_t ended = 0;
    std::int64_t unfinished = 0;
    Nanos longest = 0;
  };

  Bin& bin_for(Nanos time) {
    const std::size_t index = bin_of(time);
    if (index >= bins_.size()) bins_.resize(index + 1);
    bins_[index].longest = std::max(bins_[index].longest, time);
    return bins_[index];
  }

  std::vector<Bin> bins_;
  std::int64_t count_ = 0;
};

}  // namespace pinsim
