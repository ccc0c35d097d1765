// The steps that users describe their own work with, and what can be said of them before they run.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "models/jobs/job.hpp"

namespace pinsim {

// Exactly one of the optional actions is given.
struct Step {
  std::optional<FineNanos> compute_ns;
  std::optional<Bytes> clear_bytes;
  std::optional<Bytes> read_bytes;
  std::optional<std::string> read_lock;
  std::optional<std::string> write_lock;
  std::optional<std::string> unlock;
  std::optional<Nanos> sleep_ns;
  std::optional<Bytes> disk_bytes;
  std::optional<Bytes> receive_bytes;
  std::optional<std::string> from;
  std::optional<std::string> call;
  std::int64_t every = 1;

  void declare(Keys& keys);

  [[nodiscard]] Bytes memory_bytes() const { return clear_bytes.value_or(read_bytes.value_or(0)); }

  // It neither waits nor makes another thread wait, so it can be merged with the same step of the next unit.
  [[nodiscard]] bool is_quiet() const { return compute_ns || clear_bytes || read_bytes; }

  // In every unit, so that an endless loop of it cannot stop the clock.
  [[nodiscard]] bool takes_time() const {
    return every == 1 && (compute_ns >= 100 || sleep_ns >= 100 || memory_bytes() > 0 || from || call);
  }
};

using Steps = std::vector<Step>;

// The keys that all of a job's lists of steps share.
struct StepSetting {
  std::vector<std::string> locks;
  std::optional<IndexSet> memory_nodes;
  Nanos merge_up_to_ns = 100 * microsecond;

  void declare(Keys& keys);

  // How many units that have only quiet steps are taken in one go.
  [[nodiscard]] std::int64_t batch_units(const Steps& steps, const MachineSpec& machine,
                                         bool interruptible) const;
};

// Follows one thread through its lists of steps, in the order in which it runs them. Throws BadKey.
class StepCheck {
 public:
  enum class Calls { refused, allowed };
  StepCheck(const StepSetting& setting, const CheckContext& context, Calls calls = Calls::refused);

  // A list that is run once, and may leave locks held for a later one.
  void once(const std::string& key, const Steps& steps, double times = 1);

  // A list that is run for each unit, and must leave the locks as it found them.
  void loop(const std::string& key, const Steps& steps, double units, bool interruptible = false);

  void finish() const;  // nothing may be held

  [[nodiscard]] std::vector<std::string> held() const;
  [[nodiscard]] bool has_taken(const std::string& lock) const { return taken_.contains(lock); }

 private:
  struct Hold {
    std::string lock;
    std::string path;  // of the step that took it
    std::int64_t every;
  };

  void follow(const std::string& key, const Steps& steps, std::size_t holds_from_outside);
  void check_action(const Step& step) const;
  void check_device(const Step& step) const;
  void check_declared(const std::string& lock, const std::string& path) const;
  void take(Hold hold);
  void release(const Step& step, const std::string& path, std::size_t holds_from_outside);
  void refuse_holds_beyond(std::size_t count) const;
  void count(const std::string& key, double steps, double transfers);

  const StepSetting& setting_;
  const CheckContext& context_;
  Calls calls_;
  std::vector<Hold> holds_;
  std::set<std::string> taken_;
  std::set<std::pair<std::string, std::string>> orders_;  // the second was taken inside the first
  double steps_ = 0;
  double transfers_ = 0;
};

}  // namespace pinsim
