// A file of lines that only grows and is read back by offset, so that what it holds takes no memory.
#pragma once

#include <cstdint>
#include <string>

namespace pinsim {

class LineStore {
 public:
  using Offset = std::int64_t;

  // Opens or makes the file, and refuses one that another process has open this way. With no path the
  // lines go to a temporary file that has no name.
  explicit LineStore(const std::string& path = "");
  LineStore(const LineStore&) = delete;
  LineStore& operator=(const LineStore&) = delete;
  ~LineStore();

  [[nodiscard]] Offset size() const { return size_; }

  // The line is in the file, whatever then happens to this process.
  Offset append(std::string line);

  // Without its newline.
  [[nodiscard]] std::string read(Offset offset) const;

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  int descriptor_ = -1;
  Offset size_ = 0;
  bool ends_in_torn_line_ = false;
};

}  // namespace pinsim
