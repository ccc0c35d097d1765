// The JSON Schema of a scenario, from the declarations, so that editors can complete and check keys.
#pragma once

#include "sim/io/json.hpp"

namespace pinsim {

Json scenario_schema();

}  // namespace pinsim
