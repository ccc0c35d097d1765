// Prediction intervals. The changes that the variations of a scenario make, the spread over seeds and the
// model's own error add up in quadrature.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "sim/experiment/trial.hpp"
#include "sim/experiment/variation.hpp"

namespace pinsim {

// A measurement should fall inside four times in five.
struct Interval {
  double low = 0;
  double high = 0;
  std::string_view least_known;  // what widens it most; empty if that is the model's own error
  std::string_view remedy;
};

// `varied` has the figure in each variation, and NaN where it has none.
Interval interval_around(double value, std::span<const double> varied);

// Adds interval.PATH.low and .high for each number of the summary, and a note on what is least known. The
// variations are those of `centre`, which is one of the summary's seeds, and the duration is its scenario's.
void add_intervals(Trial& summary, const Trial& centre, std::span<const Trial> varied,
                   std::optional<Nanos> duration_ns = {});

std::string interval_path(std::string_view figure, std::string_view end);

}  // namespace pinsim
