// Seeded draws. The standard's distributions differ between libraries, so they are not used.
#pragma once

#include <cmath>
#include <cstdint>
#include <random>
#include <string_view>
#include <vector>

namespace pinsim {

// For inner loops, with Knuth's MMIX constants. Only the high bits are good, but a draw is one
// multiplication.
using QuickBits = std::linear_congruential_engine<std::uint64_t, 6364136223846793005, 1442695040888963407, 0>;

class Random {
 public:
  // Each purpose has a stream of its own, so that a change to one job does not move another's draws.
  Random(std::int64_t seed, std::string_view purpose) {
    std::vector<std::int64_t> words(purpose.begin(), purpose.end());
    words.insert(words.end(), {seed, seed >> 32});
    std::seed_seq sequence(words.begin(), words.end());
    engine_.seed(sequence);
  }

  double uniform() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }  // in [0, 1)
  std::int64_t below(std::int64_t bound) { return static_cast<std::int64_t>(engine_() % bound); }
  double exponential(double mean) { return -mean * std::log(1 - uniform()); }

 private:
  std::mt19937_64 engine_;
};

}  // namespace pinsim
