#include "sim/io/text.hpp"

#include <unicode/unistr.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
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

std::string shortened(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return std::string(text);
  auto end = static_cast<int>(max_bytes) - 3;
  U8_SET_CP_START(reinterpret_cast<const std::uint8_t*>(text.data()), 0, end);
  return std::string(text.substr(0, end)) + "...";
}

std::size_t characters_in(std::string_view text) { return icu::UnicodeString::fromUTF8(text).countChar32(); }

std::string excerpt(std::string_view text) { return one_line(shortened(text, 100)); }

std::string plain_text(std::string text) {
  boost::replace_all(text, "\u00a0", " ");
  std::size_t kept = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\x1b' && text[at + 1] == '[') {
      at = std::min(text.find_first_not_of("0123456789;?", at + 2), text.size());
    } else if (text[at] == '`' && (kept == 0 || text[kept - 1] == '\n') && text.compare(at, 3, "```") == 0) {
      at = std::min(text.find('\n', at), text.size()) - 1;
    } else {
      text[kept++] = text[at];
    }
  }
  text.resize(kept);
  return text;
}

}  // namespace pinsim
