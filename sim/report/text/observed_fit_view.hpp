// A fitted service: its load in words, and what was observed beside what is simulated.
#pragma once

#include "sim/analyses/service_fit/fit_observed.hpp"
#include "sim/report/format.hpp"

namespace pinsim {

std::string observed_fit_text(const ObservedFit& fit, Format format);
std::string observed_fit_table(const ObservedFit& fit);  // as part of a text that names the machine

}  // namespace pinsim
