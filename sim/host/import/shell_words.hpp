// Splits a script, a log or the output of ps into commands and words. It expands and runs nothing.
#pragma once

#include <string>
#include <vector>

namespace pinsim::host {

struct Word {
  std::string text;
  int line = 0;
};

using Words = std::vector<Word>;

// As a shell would, with what pastes need: a line that starts with an option goes on with the command above
// it, JSON may be unquoted (ps), and words may end in NUL (/proc/PID/cmdline).
std::vector<Words> split_commands(const std::string& text);

}  // namespace pinsim::host
