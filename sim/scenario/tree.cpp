#include "sim/scenario/tree.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "sim/io/text.hpp"

namespace pinsim {

void Place::fail(std::string_view path, std::string_view cause) const {
  std::string message;
  if (source) message = source->name + (source->has_lines && line > 0 ? fmt::format(":{}: ", line) : ": ");
  if (!path.empty()) message += excerpt(path) + ": ";
  throw InputError(message.append(cause));
}

const Node* Node::find(std::string_view key) const {
  if (is_list()) {
    std::size_t index = 0;
    const auto [end, error] = std::from_chars(key.begin(), key.end(), index);
    return error == std::errc() && end == key.end() && index < children.size() ? &children[index] : nullptr;
  }
  const auto found = std::ranges::find(children, key, &Node::name);
  return found != children.end() ? &*found : nullptr;
}

Node* Node::find(std::string_view key) { return const_cast<Node*>(std::as_const(*this).find(key)); }

std::optional<Node> Node::take(std::string_view key) {
  const auto found = std::ranges::find(children, key, &Node::name);
  if (found == children.end()) return std::nullopt;
  Node entry = std::move(*found);
  children.erase(found);
  return entry;
}

Node& Node::put(Node entry) {
  Node* old = find(entry.name);
  return (old != nullptr ? *old : children.emplace_back()) = std::move(entry);
}

void Node::fail_at(std::string_view path, std::string_view cause) const {
  const Node* deepest = this;
  for (const std::string& key : split(path, '.')) {
    const Node* next = deepest->find(key);
    if (next == nullptr) break;
    deepest = next;
  }
  deepest->place.fail(path, cause);
}

std::string join_path(std::string_view path, std::string_view key) {
  return std::string(path).append(path.empty() ? "" : ".").append(key);
}

std::string flow_text(const Node& node) {
  if (node.is_null()) return "none";
  if (node.is_scalar()) return node.text;
  std::vector<std::string> entries;
  entries.reserve(node.children.size());
  for (const Node& child : node.children) {
    entries.push_back((node.is_map() ? child.name + ": " : "") + flow_text(child));
  }
  return node.is_map() ? fmt::format("{{{}}}", fmt::join(entries, ", "))
                       : fmt::format("[{}]", fmt::join(entries, ", "));
}

void take_format(Node& document) {
  const std::optional<Node> format = document.take("format");
  if (!format || format->text == "1") return;
  format->place.fail("format", fmt::format("this release of pinsim reads format 1, not {}; a later one may",
                                           excerpt(flow_text(*format))));
}

}  // namespace pinsim
