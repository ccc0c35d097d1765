// Runs a scenario of `cpu` and `requests` jobs on this host's kernel, with real threads in real cgroups.
#pragma once

#include <filesystem>
#include <vector>

#include "models/core/figures.hpp"
#include "sim/engine/scenario.hpp"

namespace pinsim::host {

inline constexpr int max_real_threads = 4096;

// Throws BadKey for what cannot be run for real, and remarks on what a real run leaves out.
void check_real_run(const Scenario& scenario, Remarks& remarks);

// The figures have the paths of a simulation's. The scenario's CPUs are this host's. Cgroups are made under
// `cgroup_home`, and are gone when this returns, throws or is interrupted.
std::vector<Figure> run_for_real(const Scenario& scenario, const std::filesystem::path& cgroup_home,
                                 Remarks& remarks);

}  // namespace pinsim::host
