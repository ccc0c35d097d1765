// From a data sheet to a machine, by the rules in docs/machines.md.
#pragma once

#include "models/machine/machine_spec.hpp"
#include "sim/scenario/tree.hpp"

namespace pinsim {

// `machine` has been read from `given`. Fills in the keys that it leaves out, and empties the sheet. Throws
// BadKey.
void complete_machine(MachineSpec& machine, const Node& given);

}  // namespace pinsim
