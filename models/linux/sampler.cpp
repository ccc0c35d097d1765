#include "models/linux/sampler.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "models/linux/task.hpp"

namespace pinsim {
namespace {

// No threshold here is a fact about Linux, and none was measured by itself: each is assumed, for the reason
// beside it, unless it says otherwise. Together they are held against exact runs by
// tests/end_to_end/test_fast.py.

// A block must average out the turns that threads take at a lock, and the spread of the times to clear a
// page.
constexpr std::int64_t least_rounds_per_thread = 8;
constexpr std::int64_t least_block_rounds = 128;  // of all threads together

// The rate's standard error sets the error of a result, which is promised to within a few percent. A long
// window that has not got there never will at a fair cost, so the bar then rises with the window, up to three
// times.
constexpr double most_standard_error = 0.015;
constexpr double rounds_before_bar_rises = 2'500;
constexpr double most_rise_of_bar = 3;

// Threads that sleep for more than this share of their time queue for a lock, and each one's own rate is
// mostly luck. Their longest waits are rare, so each must have made many rounds.
constexpr double lock_bound_share = 0.05;
constexpr double least_rounds_per_lock_bound_thread = 128;

// Threads that take mmap_lock for writing in every round can fall into a convoy, which then keeps itself
// going. That may take any time to happen, so only the rate in a convoy is trusted. A weak one breaks up now
// and then, so its window is long.
constexpr double convoy_share = 0.5;  // of their time asleep
constexpr double firm_convoy_share = 0.8;
constexpr double convoy_writes_per_round = 0.5;
constexpr double least_rounds_in_weak_convoy = 30'000;

// The blocks of a drifting rate never agree, so its window has a fixed size. A ninth of the drift is
// simulated.
constexpr double rounds_in_drifting_window = 1'000;
constexpr double trusted_windows = 8;

// A thread may be in the middle of a round when a skip is planned, and needs one more to go on with. After a
// move, likewise, a round or two still find their memory on the node that it left.
constexpr std::int64_t spare_rounds = 2;
constexpr int rounds_to_settle = 2;

// These trade speed against detail.
constexpr double least_skipped_rounds = 16;       // a shorter skip saves less than it costs
constexpr std::int64_t rounds_between_plans = 2;  // of each thread, while no skip is worth it
constexpr std::int64_t rounds_after_skip = 4;     // of each thread, in which a lock's queue forms again
constexpr double rounds_per_slice = 200;          // a slice costs about as much as a round
constexpr double least_slices_per_skip = 4;
constexpr Nanos most_slice_per_sleep = 200;  // a sleep that is a smaller part of a slice is left out

struct Mean {
  double sum = 0;
  double count = 0;

  void add(double amount, double times = 1) {
    sum += amount;
    count += times;
  }
  [[nodiscard]] double value() const { return sum / count; }
};

// A throttled thread keeps its locks, which a skip cannot show.
bool may_be_throttled(const Task& task) {
  for (const Cgroup* cgroup = task.attributes().cgroup; cgroup != nullptr; cgroup = cgroup->parent()) {
    if (const std::optional<double> cpus = cgroup->quota_cpus(); cpus && *cpus <= task.group.alive)
      return true;
  }
  return task.group.throttled.read(task.now()) > 0;
}

// Whether some threads that take mmap_lock for writing in each round sleep for less than this share of their
// time.
bool do_writers_sleep_less(const std::list<Sampler::Member>& members, const auto& jobs, double share) {
  return std::ranges::any_of(members, [&](const Sampler::Member& member) {
    const auto& job = jobs.at(&member.task.group.ledger);
    const bool writes_in_each_round = static_cast<double>(job.totals.mmap_lock_writes) >
                                      convoy_writes_per_round * static_cast<double>(job.rounds);
    return member.task.group.alive > 1 && writes_in_each_round && job.asleep_share < share;
  });
}

// Threads of one job that do the same work from the same node. If they queue for a lock, they have one rate.
using Peers = std::tuple<const ThreadGroup*, int, int>;
Peers peers_of(const Sampler::Member& member) {
  return {&member.task.group, member.kind, member.task.node()};
}

// Where a node has several caches, whether one has two threads more than another. The balancer mends that
// once it has found them running several times in a row. Among threads that queue for a lock this takes luck.
bool are_spread_unevenly(const std::list<Sampler::Member>& members) {
  const Topology& topology = members.front().task.system.topology;
  if (topology.llcs.size() <= topology.nodes.size()) return false;
  std::vector<int> threads(topology.llcs.size());
  for (const Sampler::Member& member : members) ++threads[topology.cpus[member.task.cpu()].llc];
  const auto [fewest, most] = std::ranges::minmax(threads);
  return most - fewest >= 2;
}

}  // namespace

void Sampler::disturb() {
  if (phase_ == Phase::skipping) events_.arm(skip_end_, events_.now());
  phase_ = Phase::disturbed;
}

void Sampler::note_move() {
  if (phase_ == Phase::skipping) {
    events_.arm(skip_end_, events_.now());
    phase_ = Phase::steady;
  }
  moved_ = drifts_ = true;
}

void Sampler::on_state_change(const Task& task, RunState before) {
  Member* const member = task.sampled;
  if (member == nullptr) {
    const auto is_of_same_job = [&task](const Member& other) { return &other.task.group == &task.group; };
    if (std::ranges::any_of(members_, is_of_same_job)) disturb();
    return;
  }
  // A thread that is only moved gets its next CPU at the instant at which it loses the last.
  if (before == RunState::running && task.state() == RunState::queued) {
    member->lost_cpu_at = events_.now();
    note_move();
    return;
  }
  const bool had_to_wait = member->lost_cpu_at < events_.now();
  member->lost_cpu_at = never;
  if (had_to_wait || task.state() == RunState::throttled) disturb();
}

void Sampler::count_other_flows(int change) {
  other_flows_ += change;
  disturb();
}

void Sampler::forget_leavers() {
  members_.remove_if([this](Member& member) {
    if (member.loop != nullptr) return false;
    member.task.sampled = nullptr;
    moved_ |= member.task.group.alive > 1;  // its fellows will soon leave too, so the rate drifts
    return true;
  });
  between_loops_ = 0;
  disturb();
}

// Returns whether the thread is to skip.
bool Sampler::end_round(Member& member, int kind) {
  count_round(member);
  if (between_loops_ > 0) forget_leavers();
  notice_changes(member, kind);
  if (phase_ == Phase::skipping) return true;

  if (phase_ == Phase::disturbed) {
    phase_ = Phase::warming;
    rounds_to_go_ = std::max(least_rounds_per_thread * std::ssize(members_), least_block_rounds);
  }
  --rounds_to_go_;
  const bool is_last_skip_over = !skip_end_.armed();
  if (rounds_to_go_ <= 0 && is_last_skip_over) decide();
  return phase_ == Phase::skipping;
}

void Sampler::count_round(Member& member) {
  ++simulated_rounds_;
  ++member.lead;
  ++member.rounds;
  member.rounds_ns += events_.now() - member.last_round_at;
  member.last_round_at = events_.now();
}

void Sampler::notice_changes(Member& member, int kind) {
  if (member.cpu != member.task.cpu()) {
    member.cpu = member.task.cpu();
    member.rounds_since_move = 0;
    note_move();
  }
  const bool has_settled = member.rounds_since_move > rounds_to_settle;
  const bool does_other_work = has_settled && member.kind != kind;
  const bool is_clock_rising = member.task.clock_slowdown() > 1;
  ++member.rounds_since_move;
  member.kind = kind;
  if (does_other_work || is_clock_rising) disturb();
}

// The rounds that the phase was to wait for have passed.
void Sampler::decide() {
  const bool is_rate_stale = phase_ == Phase::steady && drifts_ && events_.now() >= trusted_until_;
  if (phase_ == Phase::warming || is_rate_stale) return begin_window();
  if (phase_ == Phase::measuring) end_block();
  if (phase_ == Phase::steady) plan_skip();
}

std::int64_t Sampler::block_rounds() const {
  std::int64_t rounds = 0;
  for (const Member& member : members_)
    rounds += std::max(member.loop->rounds_.cycle, least_rounds_per_thread);
  return std::max(rounds, least_block_rounds);
}

void Sampler::begin_window() {
  jobs_.clear();
  for (Member& member : members_) {
    member.rounds = member.rounds_ns = 0;
    Ledger& ledger = member.task.group.ledger;
    if (!jobs_.contains(&ledger)) jobs_[&ledger].at_start = ledger.totals();
  }
  blocks_ns_.clear();
  drifts_ = std::exchange(moved_, false);
  phase_ = Phase::measuring;
  rounds_to_go_ = block_rounds();
  block_began_at_ = events_.now();
}

void Sampler::end_block() {
  blocks_ns_.push_back(static_cast<double>(events_.now() - std::exchange(block_began_at_, events_.now())));
  rounds_to_go_ = block_rounds();
  sum_up_window();
  if (may_rate_jump()) return begin_window();
  if (!is_rate_known()) return;
  settle_rates();
  trusted_until_ =
      events_.now() + round_to_nanos(trusted_windows * std::reduce(blocks_ns_.begin(), blocks_ns_.end()));
  phase_ = Phase::steady;
}

void Sampler::sum_up_window() {
  for (auto& [ledger, job] : jobs_) {
    job.totals = ledger->totals().since(job.at_start);
    job.asleep_share = ledger->asleep_share(job.totals);
    job.rounds = 0;
  }
  for (const Member& member : members_) jobs_[&member.task.group.ledger].rounds += member.rounds;
}

// Some states last for seconds, and are then left for good. No window shows that coming, so all of such a
// state is simulated.
bool Sampler::may_rate_jump() const {
  return do_writers_sleep_less(members_, jobs_, convoy_share) ||
         (any_queues_for_lock() && are_spread_unevenly(members_));
}

bool Sampler::is_rate_known() const {
  const auto is_unfit = [](const Member& member) {
    return member.rounds < least_rounds_per_thread || member.lost_cpu_at != never ||
           may_be_throttled(member.task);
  };
  if (other_flows_ > 0 || std::ranges::any_of(members_, is_unfit)) return false;

  const double rounds = static_cast<double>(blocks_ns_.size()) * static_cast<double>(block_rounds());
  const bool has_seen_long_waits =
      rounds >= least_rounds_per_lock_bound_thread * static_cast<double>(members_.size());
  if (!has_seen_long_waits && any_queues_for_lock()) return false;
  if (rounds < least_rounds_in_weak_convoy && do_writers_sleep_less(members_, jobs_, firm_convoy_share))
    return false;
  return drifts_ ? rounds >= rounds_in_drifting_window : do_blocks_agree(rounds);
}

// The method of batch means.
bool Sampler::do_blocks_agree(double rounds) const {
  const auto count = static_cast<double>(blocks_ns_.size());
  if (count < 2) return false;
  const double mean = std::reduce(blocks_ns_.begin(), blocks_ns_.end()) / count;
  double squares = 0;
  for (const double block_ns : blocks_ns_) squares += (block_ns - mean) * (block_ns - mean);
  const double standard_error = std::sqrt(squares / (count - 1) / count) / mean;
  const double doubt_of_few_blocks = 1 + 2 / (count - 1);  // their variance is itself unsure
  const double rise_of_bar = std::clamp(rounds / rounds_before_bar_rises, 1.0, most_rise_of_bar);
  return standard_error * doubt_of_few_blocks < most_standard_error * rise_of_bar;
}

bool Sampler::queues_for_lock(const Member& member) const {
  return jobs_.at(&member.task.group.ledger).asleep_share > lock_bound_share;
}

bool Sampler::any_queues_for_lock() const {
  return std::ranges::any_of(members_, [this](const Member& member) { return queues_for_lock(member); });
}

void Sampler::settle_rates() {
  std::map<Peers, Mean> round_ns;
  for (const Member& member : members_) {
    round_ns[peers_of(member)].add(static_cast<double>(member.rounds_ns), static_cast<double>(member.rounds));
  }
  for (Member& member : members_) {
    member.round_ns = queues_for_lock(member)
                          ? round_ns[peers_of(member)].value()
                          : static_cast<double>(member.rounds_ns) / static_cast<double>(member.rounds);
  }
}

// What luck with a lock gave a thread since the last skip must not be multiplied by the next.
void Sampler::take_back_luck() {
  std::map<Peers, Mean> leads;
  for (const Member& member : members_) leads[peers_of(member)].add(member.lead);
  for (Member& member : members_) {
    if (queues_for_lock(member)) member.credit -= member.lead - leads[peers_of(member)].value();
    member.lead = 0;
  }
}

void Sampler::plan_skip() {
  rounds_to_go_ = rounds_between_plans * std::ssize(members_);
  take_back_luck();
  const Nanos latest_end = std::min(run_ends_at_ - 1, drifts_ ? trusted_until_ : never);
  auto length_ns = static_cast<FineNanos>(latest_end - events_.now());
  FineNanos longest_round_ns = 0;
  for (const Member& member : members_) {
    const auto room =
        static_cast<double>(member.loop->rounds_.room(static_cast<int>(members_.size())) - spare_rounds);
    if (room < least_skipped_rounds) length_ns = 0;
    length_ns = std::min({length_ns, (room - member.credit) * member.round_ns,
                          static_cast<FineNanos>(member.task.group.signal_at - events_.now())});
    longest_round_ns = std::max(longest_round_ns, member.round_ns);
  }
  if (length_ns < least_skipped_rounds * longest_round_ns) return;
  phase_ = Phase::skipping;
  slice_ns_ =
      round_to_nanos(std::min(rounds_per_slice * longest_round_ns, length_ns / least_slices_per_skip));
  events_.arm_after(skip_end_, round_to_nanos(length_ns));
}

void Sampler::end_skip() {
  const bool is_rate_good = phase_ == Phase::skipping || phase_ == Phase::steady;
  phase_ = is_rate_good ? Phase::steady : Phase::disturbed;
  rounds_to_go_ = rounds_after_skip * std::ssize(members_);
  for (Member& member : members_) {
    if (member.parked != Member::Parked::no) catch_up(member);
  }
}

// Gives a thread the rounds that it would have made while it was parked, and lets it go on.
void Sampler::catch_up(Member& member) {
  member.credit += static_cast<double>(events_.now() - member.last_round_at) / member.round_ns;
  member.last_round_at = events_.now();
  const std::int64_t rounds =
      std::min(static_cast<std::int64_t>(std::max(member.credit, 0.0)), member.loop->rounds_.room(1));
  if (rounds > 0) member.loop->rounds_.take(rounds);
  member.credit = std::min(member.credit - static_cast<double>(rounds), 1.0);
  skipped_rounds_ += rounds;
  Ledger& ledger = member.task.group.ledger;
  const JobSample& job = jobs_[&ledger];
  ledger.extrapolate(job.totals, static_cast<double>(rounds) / static_cast<double>(job.rounds));

  const Member::Parked parked = std::exchange(member.parked, Member::Parked::no);
  if (parked == Member::Parked::spinning) member.task.stop_spinning();
  if (parked == Member::Parked::asleep) member.task.cut_sleep_short();
}

SampledLoop::SampledLoop(Task& task, bool can_skip, Rounds rounds)
    : sampler_(task.system.sampler), rounds_(std::move(rounds)) {
  if (!task.system.options.fast || !can_skip) return;
  if (task.sampled == nullptr) {
    task.sampled =
        &sampler_.members_.emplace_back(Sampler::Member{.task = task, .last_round_at = task.now()});
    sampler_.disturb();
  } else {
    --sampler_.between_loops_;
  }
  member_ = task.sampled;
  member_->loop = this;
}

SampledLoop::~SampledLoop() {
  if (member_ == nullptr) return;
  member_->loop = nullptr;
  ++sampler_.between_loops_;
}

bool SampledLoop::end_round(int kind) { return sampler_.end_round(*member_, kind); }

// Threads that queue for a lock sleep in convoys. If some slept throughout, the balancer would see a lasting
// imbalance where there is none. So in each slice all sleep, and then all run.
Stretch SampledLoop::skip() {
  using Parked = Sampler::Member::Parked;
  Task& task = member_->task;
  const Nanos slice_ns = sampler_.slice_ns_;
  const Nanos asleep_ns =
      round_to_nanos(sampler_.jobs_[&task.group.ledger].asleep_share * static_cast<double>(slice_ns));
  do {
    const Nanos left_ns = slice_ns - (task.now() % slice_ns);
    const bool sleeps = left_ns <= asleep_ns;
    member_->parked = sleeps ? Parked::asleep : Parked::spinning;
    if (sleeps) {
      co_await task.sleep_for(left_ns, Activity::skipped);
    } else if (asleep_ns * most_slice_per_sleep < slice_ns) {
      co_await task.spin(Activity::skipped);
    } else {
      co_await task.spin_until(task.now() + left_ns - asleep_ns, Activity::skipped);
    }
  } while (member_->parked != Parked::no);
}

}  // namespace pinsim
