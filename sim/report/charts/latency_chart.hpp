// The distribution of each service's latency, drawn so that its tail can be read.
#pragma once

#include "sim/engine/scenario.hpp"
#include "sim/report/charts/picture.hpp"

namespace pinsim {

// After the scenario has been simulated.
Picture latency_chart(const Scenario& scenario, const std::string& title);

}  // namespace pinsim
