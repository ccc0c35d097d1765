#include "models/jobs/loads/request_queue.hpp"

#include <cmath>
#include <numbers>

namespace pinsim {

void ArrivalSpec::declare(Keys& keys) {
  constexpr int most_at_once = 1'000'000;
  keys.duration("interval", interval_ns, "Open loop: the time between arrivals, however slow the answers.")
      .range(100, 365 * day)
      .in_place_of({"clients"});
  keys.count("batch", batch, "Open loop: requests that arrive together.").range(1, most_at_once);
  keys.count("clients", clients, "Closed loop: each sends its next request when its last is answered.")
      .range(1, most_at_once)
      .in_place_of({"interval"});
  keys.duration("think_time", think_time_ns, "Closed loop: a client's pause after each answer.");
  keys.count("count", count,
             "Arrivals of a batch, or requests from each client; without it the job is endless.")
      .range(1, 1e12);
  keys.choice("arrivals", gaps, {"fixed", "poisson"},
              "Whether `interval` and `think_time` are exact, or the means of exponential draws.");
}

void ArrivalSpec::check() const {
  if (!interval_ns && !clients) {
    throw BadKey("", "say how requests arrive: every `interval`, or from a number of `clients`");
  }
  if (clients && batch != 1) {
    throw BadKey("batch", "it needs `interval`: a client sends one request at a time");
  }
  if (interval_ns && think_time_ns != 0) throw BadKey("think_time", "it needs `clients`, not `interval`");
}

void WorkSpec::declare(Keys& keys) {
  keys.duration("work", mean_ns, "CPU time for each request, alone on a core; the mean, if it is random.")
      .required()
      .range(100, 365 * day);
  keys.choice("work_distribution", distribution, {"fixed", "exponential", "lognormal"},
              "How the work varies from request to request.");
  keys.number("work_spread", spread, "Lognormal work: its standard deviation over its mean.").range(0, 100);
}

FineNanos WorkSpec::draw(Random& random) const {
  const auto mean = static_cast<FineNanos>(mean_ns);
  if (distribution == Distribution::fixed) return mean;
  if (distribution == Distribution::exponential) return random.exponential(mean);
  const double radius = std::sqrt(random.exponential(2));  // Box and Muller's transform
  const double normal = radius * std::cos(2 * std::numbers::pi * random.uniform());
  const double variance = std::log1p(spread * spread);
  return mean * std::exp(normal * std::sqrt(variance) - variance / 2);
}

RequestQueue::RequestQueue(const ArrivalSpec& spec, const Random& random, Nanos start)
    : spec_(spec), coming_{random, {.arrived_at = start}}, oldest_(coming_) {
  // A random stream has no reason to begin with an arrival.
  const bool staggered = spec.gaps == ArrivalSpec::Gaps::poisson;
  for (int client = 0; client < spec.clients.value_or(0); ++client) {
    thinking_.push({.arrived_at = start + (staggered ? gap(spec.think_time_ns, coming_.random) : 0)});
  }
  if (spec.interval_ns && staggered) coming_.batch.arrived_at += gap(*spec.interval_ns, coming_.random);
  oldest_ = coming_;
}

Nanos RequestQueue::gap(Nanos mean_ns, Random& random) const {
  if (spec_.gaps == ArrivalSpec::Gaps::fixed) return mean_ns;
  return round_to_nanos(random.exponential(static_cast<double>(mean_ns)));
}

void RequestQueue::advance(Cursor& cursor) const {
  Request& batch = cursor.batch;
  batch.arrived_at = is_last(batch) ? never : batch.arrived_at + gap(*spec_.interval_ns, cursor.random);
  ++batch.round;
}

Nanos RequestQueue::next_arrival() const {
  if (spec_.interval_ns) return coming_.batch.arrived_at;
  return thinking_.empty() ? never : thinking_.top().arrived_at;
}

int RequestQueue::admit_next() {
  if (spec_.interval_ns) {
    advance(coming_);
  } else {
    sent_.push_back(thinking_.top());
    thinking_.pop();
  }
  waiting_ += spec_.batch;
  unanswered_ += spec_.batch;
  return spec_.batch;
}

Request RequestQueue::take() {
  --waiting_;
  const Request request = spec_.clients ? sent_.front() : oldest_.batch;
  if (spec_.clients) {
    sent_.pop_front();
  } else if (++taken_from_oldest_ == spec_.batch) {
    taken_from_oldest_ = 0;
    advance(oldest_);
  }
  return request;
}

void RequestQueue::count_waits(Histogram& waits, Nanos now) const {
  for (const Request& request : sent_) waits.add_unfinished(now - request.arrived_at);
  Cursor cursor = oldest_;
  for (int taken = taken_from_oldest_; cursor.batch.round < coming_.batch.round; taken = 0, advance(cursor)) {
    waits.add_unfinished(now - cursor.batch.arrived_at, spec_.batch - taken);
  }
}

void RequestQueue::answer(const Request& request, Nanos now) {
  --unanswered_;
  if (spec_.interval_ns || is_last(request)) return;
  thinking_.push({.arrived_at = now + gap(spec_.think_time_ns, coming_.random), .round = request.round + 1});
}

}  // namespace pinsim
