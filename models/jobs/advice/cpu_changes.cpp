// The changes that bear on any job: its limit, weight, CPUs and kernel.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "models/core/invariant.hpp"
#include "models/jobs/advice/adviser.hpp"

namespace pinsim {
namespace {

std::string path_of(const CgroupSpec& cgroup, std::string_view key) {
  return fmt::format("cgroups.{}.{}", cgroup.name, key);
}

std::string time_value(Nanos time) {
  if (time % millisecond == 0) return fmt::format("{}ms", time / millisecond);
  return time % microsecond == 0 ? fmt::format("{}us", time / microsecond) : fmt::format("{}ns", time);
}

std::string cpus_text(double cpus) { return fmt::format("{:.4g} CPU{}", cpus, cpus == 1 ? "" : "s"); }

std::optional<double> limit_in(const CgroupSpec& cgroup) {
  if (!cgroup.quota.quota_ns) return cgroup.quota.limit_cpus;
  return static_cast<double>(*cgroup.quota.quota_ns) / static_cast<double>(cgroup.period_ns);
}

std::vector<const CgroupSpec*> limited_groups(const Situation& situation) {
  std::vector<const CgroupSpec*> groups = situation.lineage(situation.self);
  std::erase_if(groups, [](const CgroupSpec* cgroup) { return !limit_in(*cgroup); });
  return groups;
}

const CgroupSpec* tightest_group(const Situation& situation) {
  const std::vector<const CgroupSpec*> groups = limited_groups(situation);
  return groups.empty() ? nullptr
                        : std::ranges::min(groups, {}, [](auto* group) { return *limit_in(*group); });
}

std::map<std::string, std::string> quota_facts(double cpus, Nanos period_ns) {
  return {{"cpus", fmt::format("{:.6g}", cpus)},
          {"percent", fmt::format("{:.0f}", std::ceil(100 * cpus - 1e-6))},
          {"quota_us", fmt::format("{:.0f}", cpus * static_cast<double>(period_ns) / microsecond)},
          {"period_us", std::to_string(period_ns / microsecond)}};
}

bool spends_time(const Situation& situation, std::string_view activity) {
  return situation.figure(situation.own(fmt::format("breakdown.{}_s", activity))) > 0;
}

Value value_below(const Key& section, std::string_view path) {
  const std::size_t dot = path.find('.');
  const std::deque<Key> keys = section.entries();
  const auto key = std::ranges::find(keys, path.substr(0, dot), &Key::name);
  invariant(key != keys.end(), "an adviser reads only keys that its job declares");
  return dot == std::string_view::npos ? key->get() : value_below(*key, path.substr(dot + 1));
}

// Whether another job's time is weighed against this group's, in their common parent.
bool has_rival(const Situation& situation, const CgroupSpec& group) {
  return std::ranges::any_of(situation.all_jobs, [&](const PlacedJob& other) {
    const std::vector<const CgroupSpec*> line = situation.lineage(other);
    return std::ranges::count(line, &group) == 0 &&
           (!group.parent || std::ranges::count(line, *group.parent, &CgroupSpec::name) > 0);
  });
}

}  // namespace

std::vector<const CgroupSpec*> Situation::lineage(const PlacedJob& of) const {
  std::vector<const CgroupSpec*> line;
  for (const std::optional<std::string>* name = &of.cgroup; *name; name = &line.back()->parent)
    line.push_back(&*std::ranges::find(cgroups, **name, &CgroupSpec::name));
  return line;
}

std::optional<double> Situation::limit_cpus() const {
  const CgroupSpec* tightest = tightest_group(*this);
  return tightest != nullptr ? limit_in(*tightest) : std::nullopt;
}

Value value_of_key(Job& job, std::string_view path) { return value_below(Keys::section_of("", job), path); }

void offer(std::vector<Candidate>& candidates, const std::vector<Change>& changes) {
  for (const Change& change : changes) candidates.push_back({change});
}

// An enclosing limit that would bind grows by as much, as a pod's does with its container's.
std::optional<Change> limit_of(const Situation& situation, std::optional<double> cpus) {
  const CgroupSpec* tightest = tightest_group(situation);
  if (tightest == nullptr || (cpus && *cpus <= *limit_in(*tightest))) return std::nullopt;
  Change change{.lever = "limit",
                .words = "remove the CPU limit",
                .price = "only its weight then holds it back",
                .edit = "no_limit",
                .facts = quota_facts(cpus.value_or(0), tightest->period_ns)};
  if (cpus) {
    change.words = "raise the CPU limit to " + cpus_text(*cpus);
    change.price = "it may take up to " + cpus_text(*cpus);
    change.edit = "limit";
  }
  for (const CgroupSpec* group : limited_groups(situation)) {
    const double own = *limit_in(*group);
    if (cpus && own >= *cpus && situation.figure(path_of(*group, "nr_throttled")) == 0) continue;
    change.set.push_back(
        {path_of(*group, "limit"), cpus ? fmt::format("{:.6g}", own + *cpus - *limit_in(*tightest)) : "max"});
  }
  return change;
}

std::vector<Change> higher_limits(const Situation& situation) {
  const std::optional<double> limit = situation.limit_cpus();
  if (!limit || !spends_time(situation, "throttled")) return {};
  std::vector<Change> changes;
  for (const double factor : {1.5, 2.0, 4.0, 8.0}) {
    if (factor * *limit >= static_cast<double>(situation.self.cpus.size())) break;
    changes.push_back(*limit_of(situation, factor * *limit));
  }
  changes.push_back(*limit_of(situation, std::nullopt));
  return changes;
}

std::vector<Change> other_bursts_and_periods(const Situation& situation) {
  const CgroupSpec* tightest = tightest_group(situation);
  if (tightest == nullptr || !spends_time(situation, "throttled")) return {};
  std::vector<Change> changes;
  const Nanos quota_ns = *tightest->quota.in_period(tightest->period_ns);
  if (tightest->burst_ns < quota_ns && situation.kernel_version >= KernelVersion(5, 14)) {
    Change& change =
        changes.emplace_back(Change{.lever = "burst",
                                    .words = "allow a burst of " + readable_time(to_seconds(quota_ns)),
                                    .price = "it may use twice its limit for one period",
                                    .edit = "burst",
                                    .facts = {{"burst_us", std::to_string(quota_ns / microsecond)}}});
    for (const CgroupSpec* group : limited_groups(situation))
      change.set.push_back({path_of(*group, "burst"), time_value(*group->quota.in_period(group->period_ns))});
  }
  for (const Nanos period_ns : {250 * millisecond, 20 * millisecond, second, 5 * millisecond}) {
    if (period_ns == tightest->period_ns) continue;
    Change& change = changes.emplace_back(Change{
        .lever = "period",
        .words = fmt::format("keep the limit, in a period of {}", readable_time(to_seconds(period_ns))),
        .price = period_ns > tightest->period_ns ? "a stall, when one comes, is longer"
                                                 : "stalls are shorter, but come more often",
        .edit = "period",
        .facts = quota_facts(*limit_in(*tightest), period_ns)});
    for (const CgroupSpec* group : limited_groups(situation)) {
      change.set.push_back({path_of(*group, "period"), time_value(period_ns)});
      if (group->quota.quota_ns)
        change.set.push_back({path_of(*group, "limit"), fmt::format("{}", *limit_in(*group))});
      const auto new_quota_ns = static_cast<Nanos>(*limit_in(*group) * static_cast<double>(period_ns));
      if (group->burst_ns > new_quota_ns)
        change.set.push_back({path_of(*group, "burst"), time_value(new_quota_ns)});
    }
  }
  return changes;
}

// Enclosing groups gain as much as the innermost, as a pod and its class do from a container's request.
std::vector<Change> higher_weights(const Situation& situation) {
  constexpr int most_weight = 10'000;
  constexpr int most_shares = 262'144;
  if (!spends_time(situation, "waiting_for_cpu") || situation.all_jobs.size() < 2) return {};
  std::vector<const CgroupSpec*> groups = situation.lineage(situation.self);
  std::erase_if(groups, [&](const CgroupSpec* group) { return !has_rival(situation, *group); });
  std::vector<Change> changes;
  if (const auto idle = std::ranges::find_if(groups, &CgroupSpec::idle); idle != groups.end()) {
    return {{.lever = "weight",
             .words = "clear cpu.idle in cgroup " + (*idle)->name,
             .set = {{path_of(**idle, "idle"), "false"}},
             .price = "it no longer makes way for its neighbours"}};
  }
  for (const int nice : {0, -10}) {
    if (nice >= situation.self.nice || !groups.empty()) continue;
    changes.push_back({.lever = "weight",
                       .words = fmt::format("run it at nice {}", nice),
                       .set = {{situation.own("nice"), std::to_string(nice)}},
                       .edit = "nice",
                       .facts = {{"nice", std::to_string(nice)}}});
  }
  for (const int factor : {4, 16, 64}) {
    if (groups.empty()) break;
    const int more_shares = (factor - 1) * groups.front()->effective_shares();
    const auto shares_of = [&](const CgroupSpec* group) {
      return std::min(group->effective_shares() + more_shares, most_shares);
    };
    const auto weight_of = [&](const CgroupSpec* group) {
      return std::to_string(std::clamp((shares_of(group) * 100 + 512) / 1024, 1, most_weight));
    };
    // The kubelet maps shares onto weights linearly, end to end.
    const double kubelet_shares = groups.front()->shares ? shares_of(groups.front())
                                                         : 2 + (std::stod(weight_of(groups.front())) - 1) *
                                                                   (most_shares - 2) / (most_weight - 1);
    Change& change = changes.emplace_back(Change{
        .lever = "weight",
        .words = groups.front()->shares ? fmt::format("raise its CPU shares to {}", shares_of(groups.front()))
                                        : "raise its CPU weight to " + weight_of(groups.front()),
        .price = "neighbours yield to it on a busy host",
        .edit = "weight",
        .facts = {{"weight", weight_of(groups.front())},
                  {"shares", std::to_string(shares_of(groups.front()))},
                  {"millicores", fmt::format("{:.0f}", std::ceil(kubelet_shares * 1000 / 1024))}}});
    for (const CgroupSpec* group : groups) {
      change.set.push_back(group->shares
                               ? Setting{path_of(*group, "shares"), std::to_string(shares_of(group))}
                               : Setting{path_of(*group, "weight"), weight_of(group)});
    }
  }
  return changes;
}

std::optional<Change> all_cpus(const Situation& situation) {
  if (situation.self.cpus == situation.topology.online) return std::nullopt;
  Change change{.lever = "CPUs",
                .words = "let it run on every CPU",
                .price = "it shares CPUs that were kept for others",
                .edit = "cpus",
                .facts = {{"list", to_ranges(situation.topology.online)}}};
  if (situation.self.has_affinity) change.set.push_back({situation.own("cpus"), "none"});
  for (const CgroupSpec* group : situation.lineage(situation.self)) {
    if (group->cpus) change.set.push_back({path_of(*group, "cpus"), "none"});
  }
  return change;
}

// Whole cores from the end of the machine, siblings included, as the kubelet's static policy packs them.
std::vector<Change> own_cpus(const Situation& situation) {
  const PlacedJob& self = situation.self;
  if (self.instances > 1 ||
      !(spends_time(situation, "throttled") || spends_time(situation, "waiting_for_cpu")))
    return {};
  const double used = situation.figure(situation.own("cpu_s")) / situation.figure(situation.own("time_s"));
  const auto least = static_cast<std::size_t>(std::ceil(situation.limit_cpus().value_or(used)));
  IndexSet by_core = self.cpus;
  std::ranges::stable_sort(by_core, std::greater(),
                           [&](int cpu) { return situation.topology.cpus[cpu].core; });

  std::vector<Change> changes;
  for (const std::size_t count : {least, 2 * least, 4 * least}) {
    if (count == 0 || count >= by_core.size()) break;
    IndexSet kept(by_core.begin(), by_core.begin() + static_cast<std::ptrdiff_t>(count));
    std::ranges::sort(kept);
    const std::optional<Change> unlimited = limit_of(situation, std::nullopt);
    Change change{
        .lever = "cpuset",
        .words = fmt::format("give it {} of its own{}", cpus_text(static_cast<double>(count)),
                             unlimited ? ", in place of the limit" : ""),
        .set = unlimited ? unlimited->set : Settings(),
        .price = fmt::format("no other job may use CPU{} {}", count > 1 ? "s" : "", to_ranges(kept)),
        .edit = "own_cpus",
        .facts = {{"list", to_ranges(kept)}, {"cpus", std::to_string(count)}},
        .undone_by = "CPUs"};
    for (const PlacedJob& job : situation.all_jobs) {
      IndexSet left;
      std::ranges::set_difference(job.cpus, kept, std::back_inserter(left));
      if (&job == &self || (self.cgroup && job.cgroup == self.cgroup)) left = kept;
      if (left.empty()) return changes;
      if (left != job.cpus) change.set.push_back({"jobs." + job.name + ".cpus", to_ranges(left)});
    }
    changes.push_back(std::move(change));
  }
  return changes;
}

// What a distribution configures is kept, so that only the version changes.
std::vector<Change> newer_kernels(const Situation& situation) {
  const KernelSpec& kernel = situation.kernel;
  const KernelSpec plain;
  Settings kept;
  if (kernel.hz != plain.hz) kept.push_back({"kernel.hz", std::to_string(kernel.hz)});
  if (kernel.thp != plain.thp)
    kept.push_back({"kernel.thp", kernel.thp == ThpMode::off ? "never" : "madvise"});
  if (kernel.init_on_alloc) kept.push_back({"kernel.init_on_alloc", "true"});
  if (kernel.bandwidth_slice_ns != plain.bandwidth_slice_ns)
    kept.push_back({"kernel.bandwidth_slice", time_value(kernel.bandwidth_slice_ns)});
  std::vector<Change> changes;
  for (const std::string& name : situation.newer_kernels) {
    Change& change = changes.emplace_back(Change{.lever = "kernel",
                                                 .words = "upgrade the host's kernel to " + name,
                                                 .set = {{"kernel", name}},
                                                 .price = "a reboot"});
    change.set.insert(change.set.end(), kept.begin(), kept.end());
  }
  return changes;
}

const Adviser general_adviser{[](Job& /*job*/) { return Goal(); },
                              [](const Situation& situation) {
                                std::vector<Candidate> candidates;
                                for (const auto changes : {higher_limits, higher_weights, newer_kernels})
                                  offer(candidates, changes(situation));
                                if (const auto wider = all_cpus(situation)) candidates.push_back({*wider});
                                return candidates;
                              }};

}  // namespace pinsim
