// Figures that come from several runs: speedups over a baseline, and the median and range over seeds.
#pragma once

#include <string>
#include <vector>

#include "sim/study/trial.hpp"

namespace pinsim {

// Adds jobs.NAME.speedup, and jobs.NAME.pin_speedup where the job pins. They are null unless both are ok.
void add_speedups(Trial& trial, const Trial& baseline);

// Each number's median, null if any seed lacks it; then `repeat`, min.PATH and max.PATH. Texts are those of
// the first seed on which a job failed, if any did. One trial is its own summary.
Trial summarise(const std::vector<Trial>& trials);

// "jobs.guest.status is enomem" for the first job that did not end well; empty if all did.
std::string failed_job(const Trial& trial);

void add_remarks(Remarks& all, const Remarks& more);

}  // namespace pinsim
