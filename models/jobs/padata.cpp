#include "models/jobs/padata.hpp"

#include <algorithm>

namespace pinsim {
namespace {

constexpr int load_balance_factor = 4;  // chunks for each thread

void cap(Staffing& staffing, std::int64_t most, std::string_view name) {
  if (most >= staffing.threads) return;
  staffing.threads = static_cast<int>(most);
  staffing.capped_by = name;
}

// The caps that belong to the job and its caller. A quota below one CPU leaves 0.
Staffing own_caps(const Thread& caller, const PadataJob& job, const HelperSpec& spec) {
  const SchedAttributes& attributes = caller.task.attributes();
  Staffing staffing{.threads = job.max_threads, .capped_by = "threads"};
  cap(staffing, std::max<Bytes>(job.range.size() / job.min_chunk, 1), "size");
  if (spec.cap_by_affinity) cap(staffing, std::ssize(attributes.affinity), "affinity");
  const std::optional<double> quota_cpus = attributes.cgroup->quota_cpus();
  if (spec.cap_by_quota && quota_cpus) cap(staffing, static_cast<std::int64_t>(*quota_cpus), "quota");
  return staffing;
}

class Chunks {
 public:
  Chunks(const PadataJob& job, Bytes chunk_bytes)
      : job_(job), chunk_bytes_(chunk_bytes), cursor_(job.range.start) {}

  // padata_mt_helper()
  void work_through(Thread& thread, const Helpers& helpers) {
    while (cursor_ < job_.range.end && first_error_.ok()) {
      const Range chunk{cursor_, std::min(round_up(cursor_ + 1, chunk_bytes_), job_.range.end)};
      cursor_ = chunk.end;
      Outcome outcome = job_.work(thread, chunk);
      helpers.chunk_done(thread);
      if (outcome.ok()) continue;
      failed_.push_back(chunk);
      if (first_error_.ok()) first_error_ = std::move(outcome);
    }
  }

  // padata_undo(): all that was handed out, but for the chunks that failed.
  Outcome settle(Thread& caller) {
    if (first_error_.ok()) return {};
    std::ranges::sort(failed_, {}, &Range::start);
    failed_.push_back({cursor_, cursor_});
    Bytes start = job_.range.start;
    for (const Range& gap : failed_) {
      if (start < gap.start) job_.undo(caller, {start, gap.start});
      start = gap.end;
    }
    return first_error_;
  }

 private:
  const PadataJob& job_;
  Bytes chunk_bytes_;
  Bytes cursor_;
  Outcome first_error_;
  std::vector<Range> failed_;
};

}  // namespace

void Staffing::report(const Figures& figures) const {
  figures.add("threads_used", std::int64_t{threads}, "The threads that it got, the caller included.",
              Rank::headline);
  figures.add("threads_capped_by", capped_by.empty() ? FigureValue() : std::string(capped_by),
              "What set that number: threads, size, affinity, quota, machine or helper_creation.");
  figures.add("chunk_bytes", chunk_bytes, "The size of a chunk.");
}

Outcome padata_do_multithreaded(Thread& caller, const PadataJob& job, const HelperSpec& spec,
                                Staffing& staffing) {
  staffing = own_caps(caller, job, spec);
  staffing.chunk_bytes = job.range.size();
  if (staffing.threads == 1) return job.work(caller, job.range);

  System& system = caller.system;
  if (spec.cap_by_machine)
    cap(staffing, std::ssize(system.topology.online) - system.padata_threads, "machine");
  const int places = staffing.threads = std::max(staffing.threads, 1);
  system.padata_threads += places;
  staffing.chunk_bytes =
      round_up(std::max(job.range.size() / (load_balance_factor * places), job.min_chunk), job.align);

  Chunks chunks(job, staffing.chunk_bytes);
  Helpers helpers(caller, spec);
  const auto work = [&](Thread& thread) { chunks.work_through(thread, helpers); };
  while (helpers.count() + 1 < staffing.threads) {
    if (!helpers.add(work)) cap(staffing, helpers.count() + 1, "helper_creation");
  }
  work(caller);
  helpers.finish();
  Outcome outcome = chunks.settle(caller);
  system.padata_threads -= places;
  return outcome;
}

}  // namespace pinsim
