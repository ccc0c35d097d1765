// The files that this command reads and writes, so that no output replaces an input or another output,
// whichever is opened first and by whatever name. A clash is an InputError.
#pragma once

#include <filesystem>
#include <string>

namespace pinsim {

void claim_input(const std::string& path);  // `-` is standard input

// `may_be_input` is for a command whose job is to update the file.
void claim_output(const std::filesystem::path& resolved, const std::string& name, bool may_be_input);

}  // namespace pinsim
