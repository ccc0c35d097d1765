// What others may ask of `requests` jobs.
#pragma once

#include "models/core/histogram.hpp"
#include "models/jobs/job.hpp"

namespace pinsim {

struct NamedJob {
  std::string name;
  Job* job;
  int instances;
};

// Joins each `call` step to the job that it names, before the jobs are checked. Throws BadKey, with a path
// that starts at a job's name.
void connect_calls(std::span<const NamedJob> jobs);

// Of the requests that a job has answered. Nothing for a job of another type.
std::optional<Histogram> latencies_of(const Job& job);

}  // namespace pinsim
