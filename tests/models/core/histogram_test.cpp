#include "models/core/histogram.hpp"

#include <doctest/doctest.h>

#include "models/core/random.hpp"

namespace pinsim {

TEST_CASE("a histogram's percentiles are at most 0.2 % above those of the sorted times") {
  Random random(1, "times");
  for (const int count : {1, 2, 100, 1001, 20'000}) {
    Histogram histogram;
    std::vector<Nanos> times(count);
    for (Nanos& time : times) {
      time = random.below(Nanos{1} << random.below(55));
      histogram.add(time);
    }
    std::ranges::sort(times);
    for (const int part : {500, 990, 999}) {
      const Nanos exact = times[(count * part - 1) / 1000];
      CHECK(histogram.per_mille(part) >= exact);
      CHECK(histogram.per_mille(part) <= exact + exact / 512);
    }
    CHECK(histogram.per_mille(1000) == times.back());
  }
}

}  // namespace pinsim
