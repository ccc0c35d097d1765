// The lines that make a change in a user's own file, from configs/catalogue/edits.yaml.
#pragma once

#include <string>

#include "models/jobs/advice/adviser.hpp"

namespace pinsim {

inline constexpr const char* host_format = "host";  // commands and boot options, whatever the file

// Empty if the format has no lines for any of the changes.
std::string edit_text(const Candidate& candidate, const std::string& format);

}  // namespace pinsim
