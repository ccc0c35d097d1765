#include "sim/scenario/values.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <random>

namespace pinsim {

TEST_CASE("sizes are binary unless they end in B with no i, in any letter case") {
  for (const char* text :
       {"16GiB", "16 GiB", "16gib", "16Gi", "16G", "16g", "16384MiB", "+16GiB", "1.6e1GiB"}) {
    CHECK(parse_quantity(Kind::size, text) == 17'179'869'184.0);
  }
  for (const char* text : {"16GB", "16gb", "16_000MB"}) CHECK(parse_quantity(Kind::size, text) == 16e9);
  CHECK(parse_quantity(Kind::size, "0") == 0);
}

TEST_CASE("times, rates and CPU limits") {
  CHECK(parse_quantity(Kind::duration, "0.1s") == 1e8);
  CHECK(parse_quantity(Kind::duration, "1.1 MS") == 1.1e6);
  CHECK(parse_quantity(Kind::duration, "20\u00b5s") == 20e3);
  CHECK(parse_quantity(Kind::duration, "7.5ns") == 7.5);
  CHECK(parse_quantity(Kind::duration, "2min") == 120e9);
  CHECK(parse_quantity(Kind::rate, "5.2GB/s") == 5.2e9);
  CHECK(parse_quantity(Kind::rate, "25Gbit/s") == 25e9 / 8);
  for (const char* text : {"2.5", "2500m", "250%"}) CHECK(parse_quantity(Kind::cpu_limit, text) == 2.5);
}

TEST_CASE("what is unclear is refused") {
  for (const char* text :
       {"16", "16s", "", "GiB", "1,5GiB", "nanGiB", "infB", "1e5000B", "0x10B", "1 2GiB"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(parse_quantity(Kind::size, text), BadValue);
  }
  CHECK_THROWS_AS(parse_quantity(Kind::rate, "25Gb/s"), BadValue);
  CHECK_THROWS_AS(parse_quantity(Kind::count, "1.5"), BadValue);
  CHECK_THROWS_AS(parse_quantity(Kind::count, "64k"), BadValue);
  CHECK_THROWS_AS(parse_value({.kind = Kind::duration, .is_whole = true}, "0.1ns"), BadValue);
}

TEST_CASE("sets of CPUs") {
  CHECK(parse_index_set("8, 0-3,2") == IndexSet{0, 1, 2, 3, 8});
  CHECK(parse_index_set("0-7:3") == IndexSet{0, 3, 6});
  for (const char* text : {"3-1", "0-", "-1", "1,,2", "0-4:0", "0-99999999999", "a"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(parse_index_set(text), BadValue);
  }
}

TEST_CASE("every quantity reads back exactly as it was written") {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> exponent(-3, 16);
  for (const Kind kind : {Kind::size, Kind::duration, Kind::rate, Kind::number, Kind::cpu_limit}) {
    for (int draw = 0; draw < 1000; ++draw) {
      const double fine = std::pow(10, exponent(random));
      const double quantity = draw % 2 == 0 ? fine : std::round(fine);
      REQUIRE(parse_quantity(kind, quantity_text(kind, quantity)) == quantity);
    }
  }
  CHECK(quantity_text(Kind::size, 360.0 * GiB) == "360GiB");
  CHECK(quantity_text(Kind::duration, 1.5e6) == "1.5ms");
  CHECK(quantity_text(Kind::duration, 1234567e3) == "1234567us");
}

}  // namespace pinsim
