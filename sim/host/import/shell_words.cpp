#include "sim/host/import/shell_words.hpp"

#include <algorithm>
#include <string_view>

#include "sim/host/text.hpp"

namespace pinsim::host {
namespace {

bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }

// Each take_ moves the start of `rest` past what it returns.
std::string take_json(std::string_view& rest) {
  std::size_t end = 0;
  int depth = 0;
  for (bool in_string = false; end < rest.size() && (end == 0 || depth > 0); ++end) {
    if (rest[end] == '"') in_string = !in_string;
    if (in_string && rest[end] == '\\') ++end;
    if (!in_string) depth += static_cast<int>(rest[end] == '{') - static_cast<int>(rest[end] == '}');
  }
  std::string json(rest.substr(0, end));
  rest.remove_prefix(json.size());
  return json;
}

// A quote that its line does not close is an apostrophe.
std::string take_quoted(std::string_view& rest) {
  const char quote = rest.front();
  rest.remove_prefix(1);
  std::string inside;
  for (std::size_t at = 0; at < rest.size() && rest[at] != '\n'; ++at) {
    if (rest[at] == quote) {
      rest.remove_prefix(at + 1);
      return inside;
    }
    if (quote == '"' && rest[at] == '\\' && at + 1 < rest.size()) ++at;
    inside += rest[at];
  }
  return {quote};
}

std::string take_word(std::string_view& rest) {
  if (rest.starts_with("{\"")) return take_json(rest);
  std::string word;
  while (!rest.empty() && !is_blank(rest.front())) {
    if (rest.front() == '\'' || rest.front() == '"') {
      word += take_quoted(rest);
      continue;
    }
    if (rest.front() == '\\' && rest.size() > 1) rest.remove_prefix(1);
    word += rest.front();
    rest.remove_prefix(1);
  }
  return word;
}

}  // namespace

std::vector<Words> split_commands(const std::string& text) {
  std::vector<Words> commands(1);
  if (contains(text, std::string(1, '\0'))) {
    for (std::string& word : split(text, '\0')) commands.back().push_back({std::move(word)});
    return commands;
  }
  const std::vector<std::string> lines = split(text, '\n');
  bool goes_on = false;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const int number = static_cast<int>(index) + 1;
    std::string line = stripped(lines[index]);
    while (line.ends_with(",\\") && index + 1 < lines.size()) {  // broken within an option's list
      line.pop_back();
      line += stripped(lines[++index]);
    }
    if (line.empty() || line.starts_with('#')) continue;
    if (!goes_on && !line.starts_with('-') && !commands.back().empty()) commands.emplace_back();
    goes_on = line.ends_with('\\');
    std::string_view rest = std::string_view(line).substr(0, line.size() - (goes_on ? 1 : 0));
    while (!rest.empty() && rest.front() != '#') {
      const bool is_operator = contains("|&;", rest.substr(0, 1));
      std::string word = take_word(rest);
      if (is_operator) {
        commands.emplace_back();
      } else {
        commands.back().push_back({std::move(word), number});
      }
      rest.remove_prefix(std::ranges::find_if_not(rest, is_blank) - rest.begin());
    }
  }
  return commands;
}

}  // namespace pinsim::host
