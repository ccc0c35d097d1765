#include "sim/io/pattern.hpp"

#include <map>
#include <regex>

namespace pinsim {
namespace {

constexpr std::size_t most_matched_bytes = 1000;

const std::regex& compiled(const std::string& pattern) {
  static std::map<std::string, std::regex> known;
  return known.try_emplace(pattern, pattern).first->second;
}

}  // namespace

std::optional<std::vector<std::string>> search(std::string_view text, const std::string& pattern) {
  const std::string start(text.substr(0, most_matched_bytes));
  std::smatch match;
  if (!std::regex_search(start, match, compiled(pattern))) return std::nullopt;
  return std::vector<std::string>(match.begin(), match.end());
}

std::string replace_all(std::string_view text, const std::string& pattern, const std::string& with) {
  return std::regex_replace(std::string(text.substr(0, most_matched_bytes)), compiled(pattern), with);
}

}  // namespace pinsim
