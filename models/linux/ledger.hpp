// Where a job's time goes. Each moment is split evenly among the job's threads and booked to what each is
// doing, so the parts add up to the job's time.
#pragma once

#include <algorithm>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/core/figures.hpp"
#include "models/core/timeline.hpp"

namespace pinsim {

// Each class of lock adds two more.
enum class Activity : int {
  computing,
  memory_local,
  memory_remote,
  waiting_for_cpu,
  throttled,
  io,
  asleep,
  idle,
  skipped,  // by the sampler; reported as the others, in their measured proportions
  first_of_locks,
};

// Locks that are reported together, as in /proc/lock_stat.
struct LockClass {
  struct Times {
    std::int64_t count = 0;
    NanosSum total = 0;
    Nanos longest = 0;

    void add(Nanos each, std::int64_t times = 1) {
      count += times;
      total += each * times;
      longest = std::max(longest, each);
    }
  };
  struct Side {
    Times holds;
    Times waits;
  };

  std::string name;
  Activity spinning{};
  Activity sleeping{};
  Side read{};
  Side write{};
  Times sleeps{};  // of these three only the counts are kept
  Times steals{};
  Times handoffs{};
  Times crowding{};  // of this only the total: the time on memory that its wake-ups added
  int in_timeline = 0;
};

struct Limit {
  std::string cause;
  double share = 0;
};

class Ledger {
 public:
  // One thread's page of the ledger.
  struct Account {
    Activity activity = Activity::idle;
    double since_share = 0;
    Nanos since = 0;
    int lane = -1;
    bool open = false;
  };

  // Time in which threads waited for others of their job that had no CPU, such as a lock's preempted holder.
  struct HeldUp {
    FineNanos by_queued_ns = 0;
    FineNanos by_throttled_ns = 0;
  };

  // The sums at one moment, or over a span.
  struct Totals {
    std::vector<FineNanos> spent_ns;
    std::vector<LockClass::Times> locks;
    FineNanos memory_ns = 0;
    FineNanos unloaded_memory_ns = 0;
    HeldUp held_up{};
    std::int64_t mmap_lock_writes = 0;

    [[nodiscard]] Totals since(const Totals& earlier) const;
  };

  // mmap_lock is always the first of the locks.
  Ledger(std::string job, const std::vector<std::string>& lock_names, Timeline* timeline);

  LockClass& lock_class(std::string_view name);

  // A thread counts while its account is open.
  void open(Account& account, const std::string& thread, Nanos now);
  void close(Account& account, Nanos now, int cpu);

  void turn_to(Activity activity, Account& account, Nanos now, int cpu) {
    if (account.open) {
      const double share = share_at(now);
      spent_ns_[static_cast<int>(account.activity)] += share - account.since_share;
      account.since_share = share;
      if (timeline_ != nullptr) [[unlikely]] {
        draw(account, now, cpu);
      }
    }
    account.activity = activity;
  }

  // So much of the thread's present activity was really another.
  void rebook(Activity activity, Nanos time, Account& account, Nanos now) {
    if (!account.open) return;
    const double share = std::min(static_cast<double>(time) * weight_, share_at(now) - account.since_share);
    spent_ns_[static_cast<int>(activity)] += share;
    account.since_share += share;
  }

  // Tells a shortage of bandwidth from a thread's own limit.
  void add_memory_time(Nanos taken, FineNanos if_unloaded) {
    memory_ns_ += static_cast<FineNanos>(taken);
    unloaded_memory_ns_ += if_unloaded;
  }

  void add_held_up(HeldUp summed_over_threads) {
    held_up_.by_queued_ns += summed_over_threads.by_queued_ns * weight_;
    held_up_.by_throttled_ns += summed_over_threads.by_throttled_ns * weight_;
  }

  // For a thread that has a lane.
  [[gnu::noinline]] void draw(const Account& account, Timeline::LockSpan span);

  [[nodiscard]] Totals totals() const;
  [[nodiscard]] double asleep_share(const Totals& span) const;  // of the threads that work
  void extrapolate(const Totals& span, double times);           // as if it had come again

  // Once every account is closed. `outer` is named as the limit if the threads themselves hardly wait.
  void report(const Figures& figures, const std::optional<Limit>& outer = std::nullopt) const;

 private:
  // The time that has fallen to one thread that was there from the start.
  [[nodiscard]] double share_at(Nanos now) const {
    return share_at_recount_ + static_cast<double>(now - recounted_at_) * weight_;
  }
  [[nodiscard]] FineNanos spent(Activity activity) const;
  void recount(int change, Nanos now);
  [[gnu::noinline]] void draw(Account& account, Nanos now, int cpu);
  [[nodiscard]] std::optional<Limit> limit(const std::optional<Limit>& outer) const;

  std::string job_;
  std::deque<LockClass> locks_;
  std::vector<FineNanos> spent_ns_;
  std::vector<FineNanos> skipped_as_;  // weights
  int open_accounts_ = 0;
  double weight_ = 0;
  double share_at_recount_ = 0;
  Nanos recounted_at_ = 0;
  FineNanos memory_ns_ = 0;
  FineNanos unloaded_memory_ns_ = 0;
  HeldUp held_up_;
  Timeline* timeline_;
  std::vector<int> timeline_activities_;
};

}  // namespace pinsim
