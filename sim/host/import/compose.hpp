// Makes one scenario of everything that was read.
#pragma once

#include <string>

#include "sim/host/import/findings.hpp"
#include "sim/io/json.hpp"

namespace pinsim::host {

// Who turns cpu.shares into cpu.weight on a host with cgroup version 2. They do not agree.
enum class WeightRule { shares, old_runc, runc, systemd };

int weight_of_shares(std::int64_t shares, WeightRule rule);

// A machine alone gives only the key `machine`. Adds to what the findings say was assumed and ignored.
Json compose(Findings& findings, WeightRule rule = WeightRule::shares);

// Throws InputError unless `pinsim run` would take the scenario, or its machine if that is all.
void check_composed(const Json& scenario);

// YAML, under comments that say where it came from and what to look at.
std::string commented_yaml(const Json& scenario, const Findings& findings);

}  // namespace pinsim::host
