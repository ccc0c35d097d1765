#include "sim/io/text.hpp"

#include <algorithm>
#include <cctype>

namespace pinsim {

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return lower;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t start = 0; start <= text.size(); start += parts.back().size() + 1) {
    parts.emplace_back(text.substr(start, text.find(separator, start) - start));
  }
  return parts;
}

std::string one_line(std::string_view text) {
  std::string line(text);
  std::ranges::replace_if(line, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, ' ');
  return line;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t most = 100;
  std::size_t length = std::min(text.size(), most);
  while (length > 0 && length < text.size() && (text[length] & 0xC0) == 0x80) --length;  // a whole character
  return one_line(text.substr(0, length)) + (length < text.size() ? "..." : "");
}

}  // namespace pinsim
