// Small things done to users' text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pinsim {

std::string lower_case(std::string_view text);  // ASCII only
std::string_view trimmed(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);

// With a space for each control character, so that it can neither break a line nor drive a terminal.
std::string one_line(std::string_view text);

// Cut between characters, with ... in place of the rest.
std::string shortened(std::string_view text, std::size_t max_bytes);

std::size_t characters_in(std::string_view text);

// On one line, and short enough to quote in a message.
std::string excerpt(std::string_view text);

// Undoes what terminals and web pages do to text: no-break spaces, colours and Markdown fences. Lines keep
// their numbers.
std::string plain_text(std::string text);

}  // namespace pinsim
