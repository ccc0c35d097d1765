// Replacing a user's file only with a whole one. Every failure is an InputError.
#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace pinsim {

// A file that appears whole on commit(), or not at all. `-` and the empty path are standard output; it and
// devices and pipes are written as they come. Make it before long work, so that a bad path is refused first.
class OutputFile {
 public:
  // It refuses a file that the command reads or otherwise writes, unless its job is to update that.
  explicit OutputFile(const std::string& path, bool may_be_input = false);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  std::ostream& stream();
  void commit();

  [[nodiscard]] bool is_regular_file() const { return !draft_.empty(); }

 private:
  void open(const std::filesystem::path& path);

  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path draft_;  // beside the target, and made only once there is something to write
  std::ofstream file_;
};

void write_file(const std::string& path, std::string_view text);

// For a name that the user did not choose: whether it is free, or holds a file that starts as ours do.
bool is_ours_to_replace(const std::string& path, std::string_view mark);

}  // namespace pinsim
