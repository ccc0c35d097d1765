// padata_do_multithreaded(), as proposed in 2022: a range is cut into chunks, which the caller and its
// helpers claim from one cursor. After an error the caller undoes what was completed.
#pragma once

#include <functional>
#include <string_view>

#include "models/jobs/helpers.hpp"
#include "models/linux/region.hpp"

namespace pinsim {

struct PadataJob {
  Range range;
  Bytes min_chunk = 1;
  Bytes align = 1;
  int max_threads = 1;
  std::function<Outcome(Thread&, Range)> work;  // a chunk that fails rolls back its own part
  std::function<void(Thread&, Range)> undo = [](Thread&, Range) {};
};

// How many threads a job got, and why. It is filled in as soon as that is known.
struct Staffing {
  int threads = 0;
  std::string_view capped_by;
  Bytes chunk_bytes = 0;

  void report(const Figures& figures) const;
};

Outcome padata_do_multithreaded(Thread& caller, const PadataJob& job, const HelperSpec& spec,
                                Staffing& staffing);

}  // namespace pinsim
