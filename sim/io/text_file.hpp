// The one way in which a user's file becomes text. Every failure is an InputError.
#pragma once

#include <cstddef>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

struct UConverter;

namespace pinsim {

// A file, or standard input for `-`, a line at a time. It is UTF-8 unless a byte-order mark says otherwise.
class TextFile {
 public:
  TextFile(const std::string& path, std::size_t max_line_bytes);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] int line_number() const { return line_number_; }

  // Without its end, which may be any system's. False when there is no more.
  bool read_line(std::string& line);

 private:
  struct Close {
    void operator()(std::FILE* file) const;
    void operator()(UConverter* converter) const;
  };

  bool decode_more();

  std::string name_;
  std::size_t max_line_bytes_;
  std::unique_ptr<std::FILE, Close> file_;
  std::unique_ptr<UConverter, Close> converter_;
  std::string decoded_;
  std::size_t next_ = 0;
  bool after_return_ = false;
  int line_number_ = 0;
};

// The whole of it, as plain_text().
std::string read_text(const std::string& path, std::size_t max_bytes);

// The same, but it may be words with a NUL after each, as /proc/PID/cmdline is.
std::string read_text_or_words(const std::string& path, std::size_t max_bytes);
void refuse_unless_text(const std::string& name, std::string_view text);

// What messages call a path: `-` is "standard input".
std::string source_name(const std::string& path);

}  // namespace pinsim
