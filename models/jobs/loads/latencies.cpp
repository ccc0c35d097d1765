#include "models/jobs/loads/latencies.hpp"

namespace pinsim {

Histogram Latencies::answered() const {
  Histogram all = sorted_;
  for (const Nanos each : unsorted_) all.add(each);
  return all;
}

LatencyParts Latencies::mean_of_slowest(double share) const {
  const double wanted = std::max(1.0, share * static_cast<double>(sorted_.count() + std::ssize(unsorted_)));
  LatencyParts mean;
  double left = wanted;
  for (auto band = bands_.rbegin(); band != bands_.rend() && left > 0; left -= band++->count) {
    if (band->count > 0) mean.add(band->sum, std::min(1.0, left / band->count) / wanted);
  }
  return mean;
}

void Latencies::report(const Figures& figures, const Histogram& all, Nanos now) const {
  const std::int64_t count = sorted_.count() + std::ssize(unsorted_);
  const auto seconds = [count](FineNanos mean_ns) { return count > 0 ? mean_ns / second : FigureValue(); };
  const auto per_mille = [&](int part) {
    return all.count() > 0 ? to_seconds(all.per_mille(part)) : FigureValue();
  };
  const LatencyParts mean = mean_of_slowest(1);
  const Nanos time_ns = now - started_at.value_or(now);

  figures.add("latency_mean_s", seconds(mean.total()),
              "From a request's arrival to its answer, over those that were answered.", Rank::headline);
  figures.add("latency_p50_s", per_mille(500),
              "The median. In the percentiles, an unanswered request counts as at least its wait so far.");
  figures.add("latency_p90_s", per_mille(900), "The 90th percentile.");
  figures.add("latency_p95_s", per_mille(950), "The 95th percentile.");
  figures.add("latency_p99_s", per_mille(990), "The 99th percentile.", Rank::headline);
  figures.add("latency_p999_s", per_mille(999), "The 99.9th percentile.");
  figures.add("latency_max_s", per_mille(1000), "The longest latency.");
  figures.add("latency_running_s", seconds(mean.running), "The part of the mean latency spent on a CPU.");
  figures.add("latency_queued_s", seconds(mean.queued + mean.waiting_for_cpu),
              "The part spent waiting for a thread or for a CPU.");
  figures.add("latency_throttled_s", seconds(mean.throttled),
              "The part spent throttled, or waiting for a thread that is.");
  figures.add(
      "latency_blocked_s", seconds(mean.blocked),
      "The part spent waiting for I/O, a lock, another job or the collector, and in `delay_samples`.");
  figures.add("requests", count, "Requests answered.");
  figures.add("requests_per_s", time_ns > 0 ? static_cast<double>(count) / to_seconds(time_ns) : 0,
              "Requests answered each second.", Rank::headline);
  figures.add("unfinished", all.count() - count, "Requests that had arrived and had no answer at the end.",
              Rank::headline);

  const LatencyParts tail = mean_of_slowest(0.01);
  const Figures slowest = figures.under("slowest");
  slowest.add("running_s", seconds(tail.running),
              "The mean time that the slowest 1 % of the answered requests spent on a CPU.");
  slowest.add("throttled_s", seconds(tail.throttled),
              "Their time throttled, or waiting for a thread that is.");
  slowest.add("waiting_for_cpu_s", seconds(tail.waiting_for_cpu),
              "Their time waiting for a wake-up or a CPU.");
  slowest.add("queued_s", seconds(tail.queued), "Their time waiting for a thread.");
  slowest.add("blocked_s", seconds(tail.blocked), "Their time blocked, as in `latency_blocked_s`.");
}

}  // namespace pinsim
