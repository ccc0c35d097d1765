// A sweep's results as one page that needs no other file, no network and no script.
#pragma once

#include <string>
#include <vector>

#include "sim/report/charts/sweep_chart.hpp"

namespace pinsim {

std::string html_report(const SavedResults& results, const std::vector<std::string>& figures,
                        const ChartOptions& options);

}  // namespace pinsim
