// Charts of a sweep's results, chosen by the keys that vary.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/report/charts/picture.hpp"
#include "sim/report/charts/saved_results.hpp"

namespace pinsim {

struct ChartOptions {
  std::string title;
  std::string x;  // the swept key along the bottom; by default the numeric one with the most values
};

// Lines or bars over one key and a colour for a second, or a heat map if the second has many values. There is
// a panel for each figure and each combination of the other keys.
Picture sweep_chart(const SavedResults& results, const std::vector<std::string>& figures,
                    const ChartOptions& options);

// Where the time went: a bar for each point of one job, or with no job named, for each job of the first
// point. Nothing if the results have no breakdown.
std::optional<Picture> breakdown_chart(const SavedResults& results, const std::string& job,
                                       const std::string& title);

std::size_t varying_keys(const SavedResults& results);

}  // namespace pinsim
