// A job's keys that hold many times may be written as YAML lists, and `replay` as a request log's file.
#pragma once

#include "sim/scenario/tree.hpp"

namespace pinsim {

// Turns each into the one text that the job reads. What a log leaves open joins the document's `assumptions`.
void spell_out_time_lists(Node& document);

}  // namespace pinsim
