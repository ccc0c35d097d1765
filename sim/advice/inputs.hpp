// Sorts the files that `advise` is given, and makes one scenario of them.
#pragma once

#include <string>
#include <vector>

#include "sim/advice/advice.hpp"
#include "sim/scenario/document.hpp"

namespace pinsim {

// `paths` are one scenario, or anything that `import` takes. Throws InputError.
AdviceRequest read_advice_inputs(const std::vector<std::string>& paths, const std::vector<Override>& sets);

}  // namespace pinsim
