// A temporary file with no name, which child processes inherit.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

#include "sim/io/input_error.hpp"

namespace pinsim {

class ScratchFile {
 public:
  ScratchFile() {
    if (!file_) throw InputError("cannot make a temporary file");
  }

  [[nodiscard]] int descriptor() const { return fileno(file_.get()); }

  // Leaves the file ready to be read from its start.
  void write(std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), file_.get()) != text.size() ||
        std::fseek(file_.get(), 0, SEEK_SET) != 0) {
      throw InputError("cannot write a temporary file");
    }
  }

  [[nodiscard]] std::string read() const {
    std::string text(std::max<off_t>(lseek(descriptor(), 0, SEEK_END), 0), '\0');
    text.resize(std::max<ssize_t>(pread(descriptor(), text.data(), text.size(), 0), 0));
    return text;
  }

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  std::unique_ptr<std::FILE, Close> file_{std::tmpfile()};
};

}  // namespace pinsim
