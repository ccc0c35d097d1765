// The requests of one service, from their arrival until a thread takes them.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <queue>
#include <utility>
#include <vector>

#include "models/core/histogram.hpp"
#include "models/core/keys.hpp"
#include "models/core/random.hpp"

namespace pinsim {

struct ArrivalSpec {
  enum class Gaps { fixed, poisson };

  std::optional<Nanos> interval_ns;
  int batch = 1;
  std::optional<int> clients;
  Nanos think_time_ns = 0;
  std::optional<std::int64_t> count;
  Gaps gaps = Gaps::fixed;

  void declare(Keys& keys);
  void check() const;  // throws BadKey
};

struct WorkSpec {
  enum class Distribution { fixed, exponential, lognormal };

  Nanos mean_ns = 0;
  Distribution distribution = Distribution::fixed;
  double spread = 1;

  void declare(Keys& keys);
  [[nodiscard]] FineNanos draw(Random& random) const;
};

struct Request {
  Nanos arrived_at = 0;
  std::int64_t round = 0;  // how many its sender sent before it
};

// It only says what comes next; the service keeps the clock.
class RequestQueue {
 public:
  RequestQueue(const ArrivalSpec& spec, const Random& random, Nanos start);

  [[nodiscard]] Nanos next_arrival() const;  // never, if none is on its way
  int admit_next();                          // returns how many came
  [[nodiscard]] std::int64_t waiting() const { return waiting_; }
  Request take();                                       // the oldest
  void count_waits(Histogram& waits, Nanos now) const;  // of those that no thread has taken
  void answer(const Request& request, Nanos now);
  [[nodiscard]] bool all_answered() const { return unanswered_ == 0 && next_arrival() == never; }

 private:
  // A place in the sequence of an open loop's batches.
  struct Cursor {
    Random random;
    Request batch;
  };
  struct ArrivesLater {
    bool operator()(const Request& left, const Request& right) const {
      return std::pair(left.arrived_at, left.round) > std::pair(right.arrived_at, right.round);
    }
  };

  [[nodiscard]] Nanos gap(Nanos mean_ns, Random& random) const;
  [[nodiscard]] bool is_last(const Request& request) const { return request.round + 1 == spec_.count; }
  void advance(Cursor& cursor) const;

  const ArrivalSpec& spec_;
  std::int64_t waiting_ = 0;
  std::int64_t unanswered_ = 0;

  // An open loop's backlog has no bound, so it is not stored: a second cursor makes the same draws again.
  Cursor coming_;
  Cursor oldest_;
  int taken_from_oldest_ = 0;

  // A closed loop has one request for each client.
  std::priority_queue<Request, std::vector<Request>, ArrivesLater> thinking_;
  std::deque<Request> sent_;
};

}  // namespace pinsim
