#include "models/linux/ledger.hpp"

#include <array>
#include <cmath>
#include <numeric>
#include <stdexcept>

namespace pinsim {
namespace {

struct Part {
  std::string_view name;
  std::string_view help;
};

constexpr std::array<Part, static_cast<int>(Activity::skipped)> parts{{
    {"computing",
     "The part of time_s that the average thread spent computing. The parts of the breakdown add up to "
     "time_s."},
    {"memory_local", "Clearing or reading its own node's memory."},
    {"memory_remote", "Clearing or reading another node's memory."},
    {"waiting_for_cpu", "Runnable, while another thread had the CPU."},
    {"throttled", "Runnable, but stopped by a quota."},
    {"io", "Waiting for a disk or a link."},
    {"asleep", "Asleep on a timer, or with no request to serve."},
    {"idle", "Waiting for the job's other threads, at a barrier or after finishing its own work."},
}};

// Useful work is named as the limit only when no kind of waiting takes this share of the time.
constexpr double notable_loss = 0.15;

auto sums_of(auto& lock) {
  return std::array{&lock.read.holds, &lock.read.waits, &lock.write.holds, &lock.write.waits,
                    &lock.sleeps,     &lock.steals,     &lock.handoffs,    &lock.crowding};
}

int place_of(const std::string& name, std::vector<std::string>& known) {
  const auto place = std::ranges::find(known, name) - known.begin();
  if (place == std::ssize(known)) known.push_back(name);
  return static_cast<int>(place);
}

void report_side(const Figures& figures, const LockClass::Side& side) {
  figures.add("acquisitions", side.holds.count, "Times that it was taken and released.");
  figures.add("contentions", side.waits.count, "Times that a thread had to wait for it.");
  figures.add("wait_s", to_seconds(side.waits.total), "Those waits, summed over threads.");
  figures.add("wait_max_s", to_seconds(side.waits.longest), "The longest wait.");
  figures.add("hold_s", to_seconds(side.holds.total), "The time that it was held, summed over threads.");
  figures.add("hold_max_s", to_seconds(side.holds.longest), "The longest hold.");
}

}  // namespace

Ledger::Ledger(std::string job, const std::vector<std::string>& lock_names, Timeline* timeline)
    : job_(std::move(job)), timeline_(timeline) {
  std::vector<std::string> activities;
  activities.reserve(parts.size());
  for (const Part& part : parts) activities.emplace_back(part.name);
  activities.emplace_back("skipped");
  const auto add_lock = [&](const std::string& name) {
    if (std::ranges::find(locks_, name, &LockClass::name) != locks_.end()) return;
    const int index = static_cast<int>(activities.size());
    locks_.push_back({name, static_cast<Activity>(index), static_cast<Activity>(index + 1)});
    activities.insert(activities.end(), {"spinning." + name, "sleeping." + name});
  };
  add_lock("mmap_lock");
  std::ranges::for_each(lock_names, add_lock);
  spent_ns_.resize(activities.size());
  skipped_as_.resize(activities.size());

  if (timeline == nullptr) return;
  for (const std::string& activity : activities)
    timeline_activities_.push_back(place_of(activity, timeline->activities));
  for (LockClass& lock : locks_) lock.in_timeline = place_of(lock.name, timeline->locks);
}

LockClass& Ledger::lock_class(std::string_view name) {
  const auto found = std::ranges::find(locks_, name, &LockClass::name);
  if (found == locks_.end()) throw std::logic_error("the job did not declare the lock " + std::string(name));
  return *found;
}

FineNanos Ledger::spent(Activity activity) const {
  const FineNanos weight = skipped_as_[static_cast<int>(activity)];
  const FineNanos skipped_ns = spent_ns_[static_cast<int>(Activity::skipped)];
  return spent_ns_[static_cast<int>(activity)] +
         (weight > 0 ? skipped_ns * weight / std::reduce(skipped_as_.begin(), skipped_as_.end()) : 0);
}

Ledger::Totals Ledger::totals() const {
  Totals now{spent_ns_, {}, memory_ns_, unloaded_memory_ns_, held_up_, locks_.front().write.holds.count};
  now.spent_ns[static_cast<int>(Activity::idle)] = now.spent_ns[static_cast<int>(Activity::skipped)] = 0;
  for (const LockClass& lock : locks_) {
    for (const LockClass::Times* sums : sums_of(lock)) now.locks.push_back(*sums);
  }
  return now;
}

Ledger::Totals Ledger::Totals::since(const Totals& earlier) const {
  Totals span{spent_ns,
              locks,
              memory_ns - earlier.memory_ns,
              unloaded_memory_ns - earlier.unloaded_memory_ns,
              {held_up.by_queued_ns - earlier.held_up.by_queued_ns,
               held_up.by_throttled_ns - earlier.held_up.by_throttled_ns},
              mmap_lock_writes - earlier.mmap_lock_writes};
  std::ranges::transform(spent_ns, earlier.spent_ns, span.spent_ns.begin(), std::minus());
  for (std::size_t index = 0; index < locks.size(); ++index) {
    span.locks[index].count -= earlier.locks[index].count;
    span.locks[index].total -= earlier.locks[index].total;
  }
  return span;
}

double Ledger::asleep_share(const Totals& span) const {
  FineNanos asleep_ns = 0;
  for (const LockClass& lock : locks_) asleep_ns += span.spent_ns[static_cast<int>(lock.sleeping)];
  return asleep_ns > 0 ? asleep_ns / std::reduce(span.spent_ns.begin(), span.spent_ns.end()) : 0;
}

void Ledger::extrapolate(const Totals& span, double times) {
  // A thread that did one thing all through the span has booked nothing.
  const bool is_blank = std::reduce(span.spent_ns.begin(), span.spent_ns.end()) == 0;
  skipped_as_[static_cast<int>(Activity::computing)] += is_blank ? 1 : 0;
  for (std::size_t index = 0; index < skipped_as_.size(); ++index)
    skipped_as_[index] += times * span.spent_ns[index];
  memory_ns_ += times * span.memory_ns;
  unloaded_memory_ns_ += times * span.unloaded_memory_ns;
  held_up_.by_queued_ns += times * span.held_up.by_queued_ns;
  held_up_.by_throttled_ns += times * span.held_up.by_throttled_ns;
  const LockClass::Times* more = span.locks.data();
  for (LockClass& lock : locks_) {
    for (LockClass::Times* sums : sums_of(lock)) {
      sums->count += std::llround(times * static_cast<double>(more->count));
      sums->total += static_cast<NanosSum>(times * static_cast<double>((more++)->total));
    }
  }
}

void Ledger::recount(int change, Nanos now) {
  share_at_recount_ = share_at(now);
  recounted_at_ = now;
  open_accounts_ += change;
  weight_ = open_accounts_ > 0 ? 1.0 / open_accounts_ : 0;
}

void Ledger::open(Account& account, const std::string& thread, Nanos now) {
  recount(+1, now);
  account.open = true;
  account.since = now;
  account.since_share = share_at(now);
  if (timeline_ == nullptr || now > timeline_->to) return;
  // A thread that comes back under the same name, as helpers do for each call, carries on in its lane.
  std::vector<Timeline::Lane>& lanes = timeline_->lanes;
  const auto lane = std::ranges::find_if(
      lanes, [&](const auto& each) { return each.thread == thread && each.job == job_; });
  account.lane = static_cast<int>(lane - lanes.begin());
  if (lane == lanes.end()) lanes.push_back({job_, thread, {}});
}

void Ledger::close(Account& account, Nanos now, int cpu) {
  if (!account.open) return;
  turn_to(account.activity, account, now, cpu);
  account.open = false;
  recount(-1, now);
}

void Ledger::draw(Account& account, Nanos now, int cpu) {
  if (account.lane < 0) return;
  const int activity = timeline_activities_[static_cast<int>(account.activity)];
  timeline_->add_span(account.lane, {std::exchange(account.since, now), now, activity, cpu});
}

void Ledger::draw(const Account& account, Timeline::LockSpan span) {
  timeline_->add_lock_span(account.lane, span);
}

// Each cause is given the time that would go if it were relieved, which includes the waiting that it leads
// to.
std::optional<Limit> Ledger::limit(const std::optional<Limit>& outer) const {
  using Cause = std::pair<FineNanos, std::string>;
  const FineNanos memory = spent(Activity::memory_local) + spent(Activity::memory_remote);
  const double unloaded_share = memory_ns_ > 0 ? std::min(1.0, unloaded_memory_ns_ / memory_ns_) : 1;
  FineNanos on_cpu = spent(Activity::computing) + memory;
  FineNanos for_others = spent(Activity::idle);
  for (const LockClass& lock : locks_) {
    on_cpu += spent(lock.spinning);
    for_others += spent(lock.sleeping);
  }

  // To wait for a thread that has no CPU is to wait for that CPU.
  const FineNanos held_up = held_up_.by_queued_ns + held_up_.by_throttled_ns;
  const double passed_on = held_up > 0 ? std::min(1.0, for_others / held_up) : 0;
  const double kept = for_others > 0 ? 1 - passed_on * held_up / for_others : 1;
  const FineNanos throttled = spent(Activity::throttled) + passed_on * held_up_.by_throttled_ns;
  const FineNanos queued = spent(Activity::waiting_for_cpu) + passed_on * held_up_.by_queued_ns;
  // Time that is lost on a CPU also uses up the quota, or the job's share of that CPU.
  const double with_stalls = on_cpu > 0 ? 1 + (throttled + queued) / on_cpu : 1;
  const FineNanos short_of_bandwidth = memory * (1 - unloaded_share);

  std::vector<Cause> losses{{throttled, "CPU quota"},
                            {queued, "waiting for a CPU"},
                            {short_of_bandwidth * with_stalls, "memory bandwidth"},
                            {spent(Activity::idle) * kept, "uneven work"}};
  for (const LockClass& lock : locks_) {
    const double crowded_share = memory_ns_ > 0 ? static_cast<double>(lock.crowding.total) / memory_ns_ : 0;
    const FineNanos crowded = std::clamp(memory * crowded_share, 0.0, short_of_bandwidth);
    losses.emplace_back((spent(lock.spinning) + crowded) * with_stalls + spent(lock.sleeping) * kept,
                        lock.name);
  }
  const std::vector<Cause> work{{spent(Activity::computing), "computing"},
                                {memory * unloaded_share, "each thread's memory speed"},
                                {spent(Activity::io), "I/O"}};

  // A thread that has nothing to do is limited by nothing.
  const FineNanos active = std::accumulate(spent_ns_.begin(), spent_ns_.end(), 0.0) - spent(Activity::asleep);
  Cause cause = std::ranges::max(losses, {}, &Cause::first);
  if (cause.first < notable_loss * active) {
    if (outer && outer->share >= notable_loss) return outer;
    cause = std::max(cause, std::ranges::max(work, {}, &Cause::first));
  }
  return cause.first > 0 ? std::optional(Limit{cause.second, cause.first / active}) : std::nullopt;
}

void Ledger::report(const Figures& figures, const std::optional<Limit>& outer) const {
  const std::optional<Limit> found = limit(outer);
  figures.add(
      "limited_by", found ? FigureValue(found->cause) : FigureValue(),
      "What it would help most to relieve. This is the largest kind of waiting, with the waiting that "
      "it causes in turn, if that takes 15 % of the threads' time awake or of a request's latency. "
      "Otherwise it is the largest kind of work.",
      Rank::headline);
  figures.add("limited_by_share", found ? FigureValue(found->share) : FigureValue(),
              "The share of that time that `limited_by` takes.");
  const Figures breakdown = figures.under("breakdown");
  for (std::size_t index = 0; index < parts.size(); ++index) {
    breakdown.add(std::string(parts[index].name) + "_s", spent(static_cast<Activity>(index)) / second,
                  parts[index].help);
  }
  for (const LockClass& lock : locks_) {
    breakdown.add("spinning." + lock.name + "_s", spent(lock.spinning) / second, "Spinning for the lock.");
    breakdown.add("sleeping." + lock.name + "_s", spent(lock.sleeping) / second, "Asleep on the lock.");
  }
  for (const LockClass& lock : locks_) {
    const Figures own = figures.under("locks").under(lock.name);
    report_side(own.under("read"), lock.read);
    report_side(own.under("write"), lock.write);
    own.add("sleeps", lock.sleeps.count, "Times that a thread went to sleep on it.");
    own.add("steals", lock.steals.count, "Times that a thread took it ahead of those that slept on it.");
    own.add("handoffs", lock.handoffs.count, "Times that the first waiter forbade stealing.");
  }
}

}  // namespace pinsim
