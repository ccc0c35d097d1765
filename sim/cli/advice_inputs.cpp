#include "sim/cli/advice_inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "sim/adapters/patch/patcher.hpp"
#include "sim/analyses/sweep/sweep.hpp"
#include "sim/io/claims.hpp"
#include "sim/io/pattern.hpp"
#include "sim/io/scratch_file.hpp"
#include "sim/io/text_file.hpp"
#include "sim/report/text/observed_fit_view.hpp"
#include "sim/scenario/yaml.hpp"

namespace pinsim {
namespace {

constexpr std::size_t max_piped_bytes = std::size_t{256} << 20;
constexpr int lines_of_a_paste = 200;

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

bool can_be_reread(const std::string& path) {
  std::error_code error;
  return std::filesystem::is_regular_file(path, error);
}

// A broken scenario is still one, so that its own reader says what is wrong.
bool is_scenario(const std::string& path) {
  std::error_code error;
  const bool is_file = path == "-" || can_be_reread(path);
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
  std::fseek(stdin, 0, SEEK_SET);
  return is_one;
}

// A paste can have a cgroup's settings beside its counters.
bool has_settings(const std::string& path) {
  TextFile file(path, max_yaml_bytes);
  for (std::string line; file.line_number() < lines_of_a_paste && file.read_line(line);) {
    if (search(line, R"(cpu\.(max|cfs_quota_us|weight|shares)\b|^(max|\d+) \d+$)")) return true;
  }
  return false;
}

// The job of the only container with this name; or none.
std::string job_of_container(const std::string& name, const host::Imported& imported) {
  const std::vector<host::LimitGroup>& groups = imported.findings.groups;
  std::vector<std::string> jobs;
  for (const host::ImportedJob& job : imported.jobs) {
    const std::string& cgroup = host::at(imported.document, figure_of(job.name, "cgroup")).text;
    const auto group = std::ranges::find(groups, cgroup, &host::LimitGroup::name);
    if (job.is_placeholder && !name.empty() && group->origin.name == name) jobs.push_back(job.name);
  }
  return jobs.size() == 1 ? jobs.front() : "";
}

AdviceRequest read_descriptions(const std::vector<std::string>& paths, const std::vector<Override>& sets,
                                ObservedArguments& arguments) {
  if (paths.size() == 1 && is_scenario(paths.front())) return {.document = load_scenario(paths.front())};
  const auto patcher = std::make_shared<const patch::Patcher>(paths, sets);
  const host::Imported& imported = patcher->imported();
  if (imported.jobs.empty())
    throw InputError("these files describe only a host; add a guest's or a container's own file");
  if (arguments.job.empty()) arguments.job = job_of_container(arguments.reading.container, imported);
  return {.document = imported.document,
          .editing = [patcher](const KeyValues& wanted) { return patcher->edit(wanted); }};
}

void fit_load(AdviceRequest& request, const ObservedArguments& arguments, const std::vector<Override>& sets,
              Runner& runner) {
  ObservedFit fit = arguments.fit(request.document, runner);
  request.fit = observed_fit_table(fit);
  request.warnings = fit.remarks.warnings;

  // The fit replaces the job's keys, and a question such as `load=2` comes after it.
  std::vector<Override> later = sets;
  std::erase_if(later, [](const Override& set) { return !set.path.starts_with("jobs."); });
  request.document = with_overrides(std::move(fit.document), std::move(later));
}

// What `import` and the fit, now or earlier, have recorded in each job. A load that was guessed gets its
// figures with their intervals.
void read_records(AdviceRequest& request) {
  for (const Node& job : host::at(request.document, "jobs").children) {
    if (host::at(job, "placeholder").text == "true") request.placeholders.push_back(job.name);
    const FitRecord record = fit_record_of(request.document, job.name);
    request.rests_on.insert(request.rests_on.end(), record.guesses.begin(), record.guesses.end());
    request.with_intervals |= record.guesses.size() > (record.guessed_threads ? 1 : 0);
    if (record.guessed_threads) request.guessed.push_back(figure_of(job.name, "threads"));
    if (!record.background.empty()) request.backgrounds.push_back(record.background);
    if (!record.not_reproduced.empty())
      request.doubt =
          fmt::format("the load that was fitted for {} does not reproduce what was observed", job.name);
    if (record.saturated) {
      request.doubt = fmt::format(
          "{} was throttled in every period, so its counters show the limit and not the demand. Raise the "
          "limit, and observe it again",
          job.name);
    }
  }
}

}  // namespace

AdviceRequest read_advice_inputs(const std::vector<std::string>& paths, const std::vector<Override>& sets,
                                 ObservedArguments arguments, Runner& runner) {
  std::ranges::for_each(paths, make_rereadable);
  std::vector<std::string> descriptions;
  bool is_only_pasted = !arguments.is_given();
  for (const std::string& path : paths) {
    const bool is_seen = observed::is_recording(path);
    if (is_seen) arguments.paths.push_back(path);
    if (!is_seen || has_settings(path)) {
      descriptions.push_back(path);
    } else {
      is_only_pasted = false;
    }
  }
  if (descriptions.empty())
    throw InputError(
        "counters and logs have no limit in them; add the manifest, the cgroup's directory or a scenario");
  AdviceRequest request = read_descriptions(descriptions, sets, arguments);
  request.document = Sweep::single(std::move(request.document), sets).document_at(0);
  try {
    if (arguments.is_given()) fit_load(request, arguments, sets, runner);
  } catch (const InputError& error) {
    if (!is_only_pasted) throw;
    request.warnings.push_back(std::string("the counters could not be fitted: ") + error.what());
  }
  read_records(request);
  return request;
}

}  // namespace pinsim
