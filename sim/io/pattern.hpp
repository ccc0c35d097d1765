// Regular expressions, in the one file that pays for compiling their library.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pinsim {

// The first match of an ECMAScript pattern, and then its groups. The matcher recurses, so it sees only the
// start of a long text.
std::optional<std::vector<std::string>> search(std::string_view text, const std::string& pattern);

std::string replace_all(std::string_view text, const std::string& pattern, const std::string& with);

}  // namespace pinsim
