// Percentiles of any number of times, in little memory.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "models/core/units.hpp"

namespace pinsim {

// Each doubling is cut into 512 bins. A bin answers with the longest time that it holds, so a percentile is a
// time that occurred, and at most 0.2 % above the exact one.
class Histogram {
 public:
  void add(Nanos time) {
    const auto bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(time)));
    const int dropped_bits = std::max(0, bits - precision_bits - 1);
    const auto index = static_cast<std::size_t>((dropped_bits << precision_bits) + (time >> dropped_bits));
    if (index >= bins_.size()) bins_.resize(index + 1);
    ++bins_[index].count;
    bins_[index].longest = std::max(bins_[index].longest, time);
    ++count_;
  }

  [[nodiscard]] std::int64_t count() const { return count_; }

  // By nearest rank: the shortest time that at least this many in a thousand do not exceed.
  [[nodiscard]] Nanos per_mille(int part) const {
    std::int64_t left = div_round_up(count_ * part, 1000);
    for (const Bin& bin : bins_) {
      left -= bin.count;
      if (left <= 0) return bin.longest;
    }
    return 0;
  }

 private:
  static constexpr int precision_bits = 9;

  struct Bin {
    std::int64_t count = 0;
    Nanos longest = 0;
  };

  std::vector<Bin> bins_;
  std::int64_t count_ = 0;
};

}  // namespace pinsim
