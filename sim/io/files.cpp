#include "sim/io/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <iostream>

#include "models/core/units.hpp"
#include "sim/io/input_error.hpp"

namespace pinsim {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const std::string& name, std::string_view verb, int error = errno) {
  throw InputError(fmt::format("{}: cannot {} it: {}", name, verb, std::strerror(error)));
}

bool is_standard_stream(const std::string& path) { return path.empty() || path == "-"; }

}  // namespace

std::string source_name(const std::string& path) { return path == "-" ? "standard input" : path; }

std::string read_text(const std::string& path, std::size_t max_bytes) {
  const std::string name = source_name(path);
  std::ifstream file;
  if (path != "-") file.open(path, std::ios::binary);
  std::istream& input = path == "-" ? std::cin : file;
  if (!input) fail(name, "read");

  std::string text;
  std::array<char, 1 << 14> block{};
  while (input.read(block.data(), block.size()).gcount() > 0) {
    text.append(block.data(), input.gcount());
    if (text.size() > max_bytes) {
      throw InputError(fmt::format("{}: it is too large; the limit is {}", name, readable_size(max_bytes)));
    }
  }
  if (input.bad()) fail(name, "read");
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

OutputFile::OutputFile(const std::string& path, const std::vector<std::string>& inputs)
    : name_(is_standard_stream(path) ? "standard output" : path) {
  if (is_standard_stream(path) || path == "/dev/stdout") return;
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    open(path);
    return;
  }
  for (const std::string& input : inputs) {
    if (fs::equivalent(input, path, error)) throw InputError(input + ": -o would replace this input");
  }
  target_ = fs::weakly_canonical(fs::absolute(path), error);  // a symbolic link stays one
  if (error) fail(name_, "write", error.value());
  if (access(target_.parent_path().c_str(), W_OK) != 0) fail(name_, "write");
  if (fs::exists(status) && access(target_.c_str(), W_OK) != 0) fail(name_, "write");
  draft_ = target_.parent_path() / fmt::format(".{:.200}.{}", target_.filename().string(), getpid());
}

OutputFile::~OutputFile() {
  if (is_regular_file() && file_.is_open()) unlink(draft_.c_str());
}

void OutputFile::open(const fs::path& path) {
  file_.open(path, std::ios::binary);
  if (!file_) fail(name_, "write");
}

std::ostream& OutputFile::stream() {
  if (is_regular_file() && !file_.is_open()) open(draft_);
  return file_.is_open() ? file_ : std::cout;
}

void OutputFile::commit() {
  if (!stream().flush()) fail(name_, "write");
  if (!is_regular_file()) return;

  // Without the sync, a power cut could leave the new name on an empty file.
  const int descriptor = ::open(draft_.c_str(), O_RDONLY);
  const bool synced = fsync(descriptor) == 0;
  close(descriptor);
  if (!synced) fail(name_, "write");

  std::error_code error;
  const fs::file_status old = fs::status(target_, error);
  if (fs::exists(old)) fs::permissions(draft_, old.permissions(), error);
  fs::rename(draft_, target_, error);
  if (error) fail(name_, "write", error.value());
  file_.close();
}

void write_file(const std::string& path, std::string_view text) {
  OutputFile file(path);
  file.stream() << text;
  file.commit();
}

}  // namespace pinsim
