#include "sim/analyses/sweep/sweep.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "sim/experiment/summary.hpp"
#include "sim/io/text.hpp"
#include "sim/scenario/values.hpp"

namespace pinsim {
namespace {

constexpr std::size_t max_axes = 32;

bool is_about_many_runs(const std::string& path) {
  return std::ranges::count(document_keys, path.substr(0, path.find('.')), &DocumentKey::name) > 0;
}

void check_labels(const Node& entry) {
  const std::string path = "sweep." + entry.name;
  for (const std::string_view column : {"status", "reason", "repeat", "shard", "verdict"}) {
    if (entry.name == column) entry.place.fail(path, "results have a column of this name: choose another");
  }
  if (!is_name(entry.name)) entry.place.fail(path, "a name may have only letters, digits, _ and -");
  for (const Node& label : entry.children) {
    const std::string label_path = join_path(path, label.name);
    if (!is_name(label.name)) label.place.fail(label_path, "a label may have only letters, digits, _ and -");
    read_overrides(label, label_path);
  }
}

}  // namespace

Sweep::Sweep(Node document, std::vector<Override> sets) {
  std::vector<Override> to_blocks;
  for (Override& set : sets) (is_about_many_runs(set.path) ? to_blocks : sets_).push_back(std::move(set));
  document_ = with_overrides(std::move(document), std::move(to_blocks));
  block_ = document_.take("sweep").value_or(Node());
  for (const Node& entry : block_.children) {
    if (Axis::has_labels(entry)) labels_.children.push_back(entry);
  }
}

Sweep Sweep::single(Node document, std::vector<Override> sets) {
  return {std::move(document), std::move(sets)};
}

Sweep::Sweep(Node document, std::vector<Override> sets, std::vector<Axis> varied)
    : Sweep(std::move(document), std::move(sets)) {
  if (!block_.is_map() && !block_.is_null()) {
    block_.place.fail("sweep",
                      "expected dotted keys with their values, such as {jobs.guest.threads: [1, 8]}");
  }
  for (const Node& entry : labels_.children) check_labels(entry);
  const auto is_set = [this](const std::string& name) {
    return std::ranges::count(sets_, name, &Override::path) > 0;
  };
  for (const Axis& axis : varied) {
    if (is_set(axis.name())) axis.place().fail(axis.name(), "--set gives this key too; leave one out");
    if (std::ranges::count(varied, axis.name(), &Axis::name) > 1) {
      axis.place().fail(axis.name(), "it is varied twice; give all its values at once");
    }
  }
  for (const Node& entry : block_.children) {
    const auto replacement = std::ranges::find(varied, entry.name, &Axis::name);
    if (replacement != varied.end()) {
      add_axis(std::move(*replacement));
      varied.erase(replacement);
    } else if (!is_set(entry.name)) {
      add_axis(Axis(entry));
    }
  }
  for (Axis& axis : varied) add_axis(std::move(axis));
  if (const std::optional<Node> baseline = document_.take("baseline")) {
    baseline_ = read_overrides(*baseline, "baseline");
  }
}

void Sweep::add_axis(Axis axis) {
  if (is_about_many_runs(axis.name()) && labels_.find(axis.name()) == nullptr) {
    axis.place().fail(axis.name(), "this key is no part of a run, so it cannot be swept");
  }
  for (const Axis& earlier : axes_) {
    if (!figure_matches(axis.name(), earlier.name()) || labels_.find(earlier.name()) != nullptr) continue;
    axis.place().fail(axis.name(), fmt::format("it would override every value of the axis {}; leave one out",
                                               excerpt(earlier.name())));
  }
  size_ *= axis.size();
  if (size_ > max_points) {
    axis.place().fail(axis.name(), fmt::format("this makes {} points; the limit is {}", size_, max_points));
  }
  if (axes_.size() == max_axes) axis.place().fail(axis.name(), fmt::format("the limit is {} axes", max_axes));
  axes_.push_back(std::move(axis));
}

std::vector<std::size_t> Sweep::coordinates(std::size_t point) const {
  std::vector<std::size_t> indexes(axes_.size());
  for (std::size_t axis = axes_.size(); axis-- > 0; point /= axes_[axis].size()) {
    indexes[axis] = point % axes_[axis].size();
  }
  return indexes;
}

std::string Sweep::describe(std::size_t point) const {
  std::vector<std::string> parts;
  for (const std::size_t index : coordinates(point)) {
    const Axis& axis = axes_[parts.size()];
    parts.push_back(excerpt(axis.name()) + "=" + excerpt(axis.label(index)));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

bool Sweep::is_label_choice(const Override& change) const { return labels_.find(change.path) != nullptr; }

std::vector<Override> Sweep::overrides_of_label(const Override& choice) const {
  const Node& axis = *labels_.find(choice.path);
  const std::string label = flow_text(choice.value);
  if (const Node* overrides = axis.find(label)) return read_overrides(*overrides, choice.path + "." + label);
  std::vector<std::string> labels;
  std::ranges::transform(axis.children, std::back_inserter(labels), &Node::name);
  choice.value.place.fail(choice.path,
                          fmt::format("there is no label `{}`{}; the labels are {}", excerpt(label),
                                      did_you_mean(label, labels), fmt::join(labels, ", ")));
}

Node Sweep::document_at(std::size_t point, Side side) const {
  // From the weakest to the strongest: labels, --set, swept keys, the baseline.
  std::vector<Override> choices = sets_;
  const std::vector<std::size_t> indexes = coordinates(point);
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) choices.push_back(axes_[axis].at(indexes[axis]));
  std::ranges::stable_partition(choices, [this](const Override& choice) { return is_label_choice(choice); });
  if (side == Side::baseline) choices.insert(choices.end(), baseline_.begin(), baseline_.end());

  std::vector<Override> overrides;
  for (auto choice = choices.begin(); choice != choices.end(); ++choice) {
    if (!is_label_choice(*choice)) {
      overrides.push_back(std::move(*choice));
    } else if (std::ranges::count(choice + 1, choices.end(), choice->path, &Override::path) == 0) {
      std::ranges::move(overrides_of_label(*choice), std::back_inserter(overrides));
    }
  }
  return with_overrides(document_, std::move(overrides));
}

}  // namespace pinsim
