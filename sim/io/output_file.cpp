#include "sim/io/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <iostream>

#include "sim/io/claims.hpp"
#include "sim/io/input_error.hpp"

namespace pinsim {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_unwritable(const std::string& name, int error = errno) {
  throw InputError(fmt::format("{}: cannot write it: {}", name, std::strerror(error)));
}

bool is_standard_stream(const std::string& path) { return path.empty() || path == "-"; }

// A signal that ends the program takes the draft with it. Outputs are written one after another.
const char* volatile open_draft = nullptr;

void remove_draft_and_die(int signal) {
  if (open_draft != nullptr) unlink(open_draft);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void remove_on_signals(const fs::path& draft) {
  open_draft = draft.c_str();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXCPU, SIGXFSZ}) {
    if (std::signal(signal, remove_draft_and_die) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

}  // namespace

OutputFile::OutputFile(const std::string& path, bool may_be_input)
    : name_(is_standard_stream(path) ? "standard output" : path) {
  if (is_standard_stream(path) || path == "/dev/stdout") return;
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    open(path);
    return;
  }
  target_ = fs::weakly_canonical(fs::absolute(path), error);  // a symbolic link stays one
  if (error) refuse_unwritable(name_, error.value());
  claim_output(target_, path, may_be_input);
  if (access(target_.parent_path().c_str(), W_OK) != 0) refuse_unwritable(name_);
  if (fs::exists(status) && access(target_.c_str(), W_OK) != 0) refuse_unwritable(name_);
  draft_ = target_.parent_path() / fmt::format(".{:.200}.{}", target_.filename().string(), getpid());
}

OutputFile::~OutputFile() {
  if (is_regular_file() && file_.is_open()) unlink(draft_.c_str());
  if (open_draft == draft_.c_str()) open_draft = nullptr;
}

void OutputFile::open(const fs::path& path) {
  file_.open(path, std::ios::binary);
  if (!file_) refuse_unwritable(name_);
}

std::ostream& OutputFile::stream() {
  if (is_regular_file() && !file_.is_open()) {
    remove_on_signals(draft_);
    open(draft_);
  }
  return file_.is_open() ? file_ : std::cout;
}

void OutputFile::commit() {
  if (!stream().flush()) refuse_unwritable(name_);
  if (!is_regular_file()) return;

  // Without the sync, a power cut could leave the new name on an empty file.
  const int descriptor = ::open(draft_.c_str(), O_RDONLY);
  const bool synced = fsync(descriptor) == 0;
  close(descriptor);
  if (!synced) refuse_unwritable(name_);

  std::error_code error;
  const fs::file_status old = fs::status(target_, error);
  if (fs::exists(old)) fs::permissions(draft_, old.permissions(), error);
  fs::rename(draft_, target_, error);
  if (error) refuse_unwritable(name_, error.value());
  file_.close();
}

bool is_ours_to_replace(const std::string& path, std::string_view mark) {
  std::array<char, 512> start{};
  std::ifstream(path).read(start.data(), start.size() - 1);
  std::error_code error;
  return !fs::exists(path, error) || std::string_view(start.data()).find(mark) != std::string_view::npos;
}

void write_file(const std::string& path, std::string_view text) {
  OutputFile file(path);
  file.stream() << text;
  file.commit();
}

}  // namespace pinsim
