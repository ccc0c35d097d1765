#include "models/machine/fair_share.hpp"

#include <doctest/doctest.h>

#include <numbers>

namespace pinsim {
namespace {

TEST_CASE("what a modest user leaves goes to the others") {
  const std::vector<double> rates = share_fairly({{1, 1, {0}}, {2, 100, {0}}, {1, 100, {0, 1}}}, {13, 2}, 0);
  CHECK(rates == std::vector<double>{1, 5, 2});
}

TEST_CASE("a soft limit bends at the knee, and is the plain minimum far from it") {
  CHECK(soft_capacity(10, 10, 0.5) == doctest::Approx(10 / std::numbers::sqrt2));
  CHECK(soft_capacity(1, 1000, 0.2) == doctest::Approx(1));
  CHECK(soft_capacity(1000, 1, 0.2) == doctest::Approx(1));
}

}  // namespace
}  // namespace pinsim
