// Measured against predicted.
#pragma once

#include "sim/report/charts/picture.hpp"
#include "sim/study/check.hpp"

namespace pinsim {

// A square panel for each measure, on logarithmic axes.
Picture check_chart(const StudyCheck& check);

}  // namespace pinsim
