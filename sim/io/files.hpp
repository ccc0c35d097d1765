// Reading a user's file, and replacing one only with a whole one. Every failure is an InputError.
#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

namespace pinsim {

// The whole of a file, or of standard input for `-`, without a UTF-8 byte-order mark.
std::string read_text(const std::string& path, std::size_t max_bytes);

// What messages call a path: `-` is "standard input".
std::string source_name(const std::string& path);

// A file that appears whole on commit(), or not at all. `-` and the empty path are standard output; it and
// devices and pipes are written as they come. Make it before long work, so that a bad path is refused first.
class OutputFile {
 public:
  // It refuses to replace one of the command's own inputs.
  explicit OutputFile(const std::string& path, const std::vector<std::string>& inputs = {});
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

}  // namespace pinsim
