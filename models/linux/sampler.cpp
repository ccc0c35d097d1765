#include "models/linux/sampler.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/linux/task.hpp"

namespace pinsim {
namespace {

constexpr std::int64_t least_cycle = 8;           // rounds of each thread in a block
constexpr std::int64_t least_block_rounds = 128;  // of all threads
constexpr double most_standard_error = 0.015;     // of the rate, by the means of blocks
constexpr double patient_rounds = 2'500;          // in a longer window, so much more error is put up with
constexpr double lock_bound_share = 0.05;  // asleep for more than this, a thread's own rate is mostly luck
constexpr double rounds_for_luck = 128;    // of each such thread, before the longest waits have been seen
constexpr double rounds_in_drift = 1'000;  // a window's least
constexpr double skip_per_window = 8;      // in a drift, in lengths of the window
constexpr double rounds_per_slice = 200;
constexpr int least_asleep_part = 200;
constexpr double least_skipped_rounds = 16;
constexpr std::int64_t spare_rounds = 2;  // a thread may be in the middle of one when the plan is made

// A throttled thread keeps its locks, which a skip cannot show.
bool may_be_throttled(const Task& task) {
  for (const Cgroup* cgroup = task.attributes().cgroup; cgroup != nullptr; cgroup = cgroup->parent()) {
    if (const std::optional<double> cpus = cgroup->quota_cpus(); cpus && *cpus <= task.group.alive)
      return true;
  }
  return task.group.throttled.read(task.now()) > 0;
}

}  // namespace

void Sampler::disturb() {
  if (phase_ == Phase::skipping) events_.arm(skip_end_, events_.now());
  phase_ = Phase::warming;
  rounds_to_go_ = 0;
}

void Sampler::note_move() {
  if (phase_ == Phase::skipping) {
    events_.arm(skip_end_, events_.now());
    phase_ = Phase::steady;
  }
  moved_ = drifts_ = true;
}

// A thread that is moved loses its CPU for no time at all.
void Sampler::on_state_change(const Task& task, RunState before) {
  Member* const member = task.sampled;
  if (member == nullptr) {
    if (std::ranges::any_of(members_,
                            [&task](const Member& other) { return &other.task.group == &task.group; }))
      disturb();
  } else if (before == RunState::running && task.state() == RunState::queued) {
    member->lost_cpu_at = events_.now();
    note_move();
  } else if (std::exchange(member->lost_cpu_at, never) < events_.now() ||
             task.state() == RunState::throttled) {
    disturb();
  }
}

void Sampler::count_other_flows(int change) {
  other_flows_ += change;
  disturb();
}

void Sampler::forget_leavers() {
  members_.remove_if([](Member& member) {
    if (member.loop == nullptr) member.task.sampled = nullptr;
    return member.loop == nullptr;
  });
  between_loops_ = 0;
  disturb();
}

bool Sampler::end_round(Member& member, int kind) {
  ++simulated_rounds_;
  ++member.lead;
  ++member.rounds;
  member.rounds_ns += events_.now() - std::exchange(member.last_round_at, events_.now());
  if (between_loops_ > 0) forget_leavers();
  if (std::exchange(member.cpu, member.task.cpu()) != member.task.cpu()) {
    member.rounds_since_move = 0;
    note_move();
  }
  // After a move, a round or two find their memory on another node.
  const bool has_settled = member.rounds_since_move++ > spare_rounds;
  if ((std::exchange(member.kind, kind) != kind && has_settled) || member.task.clock_slowdown() > 1)
    disturb();
  if (phase_ == Phase::skipping) return true;
  if (phase_ == Phase::warming && rounds_to_go_ == 0)
    rounds_to_go_ = std::max(least_cycle * std::ssize(members_), least_block_rounds);
  if (--rounds_to_go_ > 0 || skip_end_.armed()) return false;

  if (phase_ == Phase::warming || (phase_ == Phase::steady && drifts_ && events_.now() >= trusted_until_)) {
    begin_window();
  } else if (phase_ == Phase::measuring) {
    end_block();
  }
  if (phase_ == Phase::steady) plan_skip();
  return phase_ == Phase::skipping;
}

std::int64_t Sampler::block_rounds() const {
  std::int64_t rounds = 0;
  for (const Member& member : members_) rounds += std::max(member.loop->rounds_.cycle, least_cycle);
  return std::max(rounds, least_block_rounds);
}

void Sampler::begin_window() {
  jobs_.clear();
  for (Member& member : members_) {
    member.rounds = member.rounds_ns = 0;
    Ledger& ledger = member.task.group.ledger;
    if (!jobs_.contains(&ledger)) jobs_[&ledger].totals = ledger.totals();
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
  if (!is_rate_known()) return;
  settle_rates();
  trusted_until_ =
      events_.now() + round_to_nanos(skip_per_window * std::reduce(blocks_ns_.begin(), blocks_ns_.end()));
  phase_ = Phase::steady;
}

bool Sampler::is_rate_known() const {
  const auto count = static_cast<double>(blocks_ns_.size());
  const double rounds = count * static_cast<double>(block_rounds());
  const auto is_unfit = [](const Member& member) {
    return member.rounds < least_cycle || member.lost_cpu_at != never || may_be_throttled(member.task);
  };
  const auto sleeps = [](const auto& job) {
    return job.first->asleep_share(job.first->totals().since(job.second.totals)) > lock_bound_share;
  };
  if (other_flows_ > 0 || std::ranges::any_of(members_, is_unfit) ||
      (rounds < rounds_for_luck * static_cast<double>(members_.size()) && std::ranges::any_of(jobs_, sleeps)))
    return false;
  if (drifts_) return rounds >= rounds_in_drift;
  if (count < 2) return false;

  const double mean = std::reduce(blocks_ns_.begin(), blocks_ns_.end()) / count;
  double squares = 0;
  for (const double block_ns : blocks_ns_) squares += (block_ns - mean) * (block_ns - mean);
  const double standard_error = std::sqrt(squares / (count - 1) / count) / mean;
  // With few blocks their variance is itself unsure, so they must agree the more closely.
  return standard_error * (1 + 2 / (count - 1)) <
         most_standard_error * std::clamp(rounds / patient_rounds, 1.0, 3.0);
}

void Sampler::settle_rates() {
  for (auto& [ledger, job] : jobs_) {
    job.totals = ledger->totals().since(job.totals);
    job.asleep_share = ledger->asleep_share(job.totals);
  }
  // Threads that queue for one lock have one rate.
  std::map<const ThreadGroup*, std::pair<double, double>> pooled;
  for (const Member& member : members_) {
    jobs_[&member.task.group.ledger].rounds += member.rounds;
    pooled[&member.task.group].first += static_cast<double>(member.rounds_ns);
    pooled[&member.task.group].second += static_cast<double>(member.rounds);
  }
  for (Member& member : members_) {
    const auto [all_ns, all_rounds] = pooled[&member.task.group];
    member.round_ns = jobs_[&member.task.group.ledger].asleep_share > lock_bound_share
                          ? all_ns / all_rounds
                          : static_cast<double>(member.rounds_ns) / static_cast<double>(member.rounds);
  }
}

void Sampler::plan_skip() {
  rounds_to_go_ = 2 * std::ssize(members_);
  // What luck with a lock gave a thread since the last skip is taken back, so that it is not multiplied.
  std::map<const ThreadGroup*, std::pair<double, double>> leads;
  for (const Member& member : members_) {
    leads[&member.task.group].first += member.lead;
    ++leads[&member.task.group].second;
  }
  auto length_ns =
      static_cast<FineNanos>(std::min(run_ends_at_ - 1, drifts_ ? trusted_until_ : never) - events_.now());
  FineNanos longest_round_ns = 0;
  for (Member& member : members_) {
    const auto [all_leads, threads] = leads[&member.task.group];
    const double lead = std::exchange(member.lead, 0);
    if (jobs_[&member.task.group.ledger].asleep_share > lock_bound_share)
      member.credit -= lead - all_leads / threads;
    const auto room =
        static_cast<double>(member.loop->rounds_.room(static_cast<int>(members_.size())) - spare_rounds);
    if (room < least_skipped_rounds) length_ns = 0;
    length_ns = std::min({length_ns, (room - member.credit) * member.round_ns,
                          static_cast<FineNanos>(member.task.group.signal_at - events_.now())});
    longest_round_ns = std::max(longest_round_ns, member.round_ns);
  }
  if (length_ns < least_skipped_rounds * longest_round_ns) return;
  phase_ = Phase::skipping;
  slice_ns_ = round_to_nanos(std::min(rounds_per_slice * longest_round_ns, length_ns / 4));
  events_.arm_after(skip_end_, round_to_nanos(length_ns));
}

void Sampler::end_skip() {
  if (phase_ == Phase::skipping) phase_ = Phase::steady;
  rounds_to_go_ = phase_ == Phase::steady ? 4 * std::ssize(members_) : 0;
  for (Member& member : members_) {
    if (member.parked == Member::Parked::no) continue;
    const Member::Parked parked = std::exchange(member.parked, Member::Parked::no);
    member.credit += static_cast<double>(events_.now() - std::exchange(member.last_round_at, events_.now())) /
                     member.round_ns;
    const std::int64_t rounds =
        std::min(static_cast<std::int64_t>(std::max(member.credit, 0.0)), member.loop->rounds_.room(1));
    if (rounds > 0) member.loop->rounds_.take(rounds);
    member.credit = std::min(member.credit - static_cast<double>(rounds), 1.0);
    skipped_rounds_ += rounds;
    Ledger& ledger = member.task.group.ledger;
    ledger.extrapolate(jobs_[&ledger].totals,
                       static_cast<double>(rounds) / static_cast<double>(jobs_[&ledger].rounds));
    if (parked == Member::Parked::spinning) member.task.stop_spinning();
    if (parked == Member::Parked::asleep) member.task.cut_sleep_short();
  }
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
    } else if (asleep_ns * least_asleep_part < slice_ns) {
      co_await task.spin(Activity::skipped);
    } else {
      co_await task.spin_until(task.now() + left_ns - asleep_ns, Activity::skipped);
    }
  } while (member_->parked != Parked::no);
}

}  // namespace pinsim
