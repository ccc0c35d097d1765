#include "sim/advice/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "sim/host/import/import.hpp"
#include "sim/io/claims.hpp"
#include "sim/io/pattern.hpp"
#include "sim/io/scratch_file.hpp"
#include "sim/io/text_file.hpp"
#include "sim/scenario/yaml.hpp"
#include "sim/sweep/sweep.hpp"

namespace pinsim {
namespace {

constexpr std::size_t max_piped_bytes = std::size_t{256} << 20;

// A file is read once to tell what it is, and then again. So a pipe's descriptor is given a copy of its
// content.
void make_rereadable(const std::string& path) {
  const auto number = search(path, R"(^/(?:dev|proc/self)/fd/(\d{1,6})$)");
  if (!number && path != "-" && path != "/dev/stdin") return;
  const int descriptor = number ? std::stoi((*number)[1]) : STDIN_FILENO;
  claim_input(path);
  std::string bytes;
  std::array<char, 1 << 16> block;
  for (ssize_t size = 0; (size = read(descriptor, block.data(), block.size())) != 0;) {
    if (size < 0) return;  // its reader will say why
    bytes.append(block.data(), size);
    if (bytes.size() > max_piped_bytes)
      throw InputError(source_name(path) + ": it is too large; the limit for a pipe is " +
                       readable_size(max_piped_bytes));
  }
  ScratchFile copy;
  copy.write(bytes);
  dup2(copy.descriptor(), descriptor);
}

// A broken scenario is still one, so that its own reader says what is wrong.
bool is_scenario(const std::string& path) {
  std::error_code error;
  const bool is_file = path == "-" || std::filesystem::is_regular_file(path, error);
  if (!is_file) return !std::filesystem::exists(path, error);  // perhaps the name of an example
  std::string text;
  bool is_one = false;
  try {
    text = read_text(path, max_yaml_bytes);
    const Node document = parse_yaml(text, {});
    is_one = document.is_map() && document.find("kind") == nullptr &&
             (document.find("jobs") != nullptr || document.find("scenario") != nullptr);
  } catch (const InputError&) {
    is_one = text.starts_with("jobs:") || text.find("\njobs:") != std::string::npos;
  }
  std::rewind(stdin);
  return is_one;
}

}  // namespace

AdviceRequest read_advice_inputs(const std::vector<std::string>& paths, const std::vector<Override>& sets) {
  std::ranges::for_each(paths, make_rereadable);
  AdviceRequest request;
  if (const auto scenario = std::ranges::find_if(paths, is_scenario); scenario != paths.end()) {
    request.document = load_scenario(*scenario);
    if (paths.size() > 1)
      throw InputError(source_name(*scenario) +
                       ": a scenario has its own machine and limits, so give it alone");
  } else {
    host::Imported imported = host::import_files(paths);
    if (imported.jobs.empty())
      throw InputError("these files describe only a host; add a guest's or a container's own file");
    request.document = std::move(imported.document);
    for (const host::ImportedJob& job : imported.jobs) {
      request.files[job.name] = {job.file, job.format};
      if (job.is_placeholder) request.placeholders.push_back(job.name);
    }
  }
  request.document = Sweep::single(std::move(request.document), sets).document_at(0);
  return request;
}

}  // namespace pinsim
