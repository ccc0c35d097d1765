// pinsim fit: calibrates to measurements.
#include "sim/study/fit.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>

#include "sim/cli/study_arguments.hpp"
#include "sim/io/output_file.hpp"
#include "sim/io/text.hpp"
#include "sim/report/text/fit_report.hpp"
#include "sim/scenario/presets.hpp"

namespace pinsim {
namespace {

Study::Parameter parse_parameter(const std::string& text) {
  const Place place{std::make_shared<Source>(Source{.name = "--free", .has_lines = false})};
  const std::vector<std::string> sides = split(text, '=');
  const std::vector<std::string> bounds =
      sides.size() == 2 ? split(sides[1], ',') : std::vector<std::string>();
  if (bounds.size() != 2)
    place.fail(excerpt(text), "expected KEY=MIN,MAX, as in machine.bandwidth.node=10GB/s,200GB/s");
  return {sides[0], place, bounds[0], bounds[1]};
}

std::string shell_word(const std::string& word) {
  if (word.find_first_of(" \t*?<>!$&|;(){}[]#'\"`\\") == std::string::npos) return word;
  return fmt::format("'{}'", fmt::join(split(word, '\''), "'\\''"));
}

class FitCommand : public Command {
 public:
  void declare(Options& options) override {
    options.add("STUDY", "", arguments_.names, "A study's file or name; several are fitted together.")
        .required();
    options.add("-o,--output", "FILE", path_, "The machine file to write.");
    options.add("--format", "FORMAT", report_.format_name, "The report's form.")
        .one_of({"table", "csv", "json"});
    arguments_.declare(options);
    options.add("--only", "PATTERN", request_.only,
                "Fit only the parameters with such a name: thread, 'costs.*'.");
    options.add("--free", "KEY=MIN,MAX", free_, "Fit this key too, or within these bounds.");
    options
        .add("--starts", "N", request_.starts, "Search from the present values and N - 1 scattered points.")
        .range(1, 1000);
    options.add("--rounds", "N", request_.max_rounds, "The most Jacobians that one search takes (12).")
        .range(1, 1000);
    options.add("--quick", "", request_.quick, "Take slopes only from the study's scaled-down rows.");
  }

  int run() override {
    const std::vector<Study> studies = arguments_.studies();
    request_.selection = arguments_.selection();
    request_.pool = arguments_.pool;
    request_.say = [](const std::string& text) { tell("fit", text); };
    for (const std::string& text : free_) request_.more_parameters.push_back(parse_parameter(text));
    OutputFile file(path_, updates_machine(studies));

    const FitResult fit = fit_studies(studies, request_);
    (path_ == "-" ? std::cerr : std::cout) << fit_report(fit, report_.format());
    if (path_.empty()) return exit_ok;
    file.stream() << fitted_file(fit, studies, command());
    file.commit();
    return exit_ok;
  }

 private:
  // Of all that a fit reads, it may replace only the file of the machine that it starts from.
  [[nodiscard]] bool updates_machine(const std::vector<Study>& studies) const {
    for (const Study& study : studies) {
      for (std::size_t row = 0; row < study.table.size(); ++row) {
        const Node scenario = study.document(row, request_.selection.settings);
        if (const Node* base = machine_base(scenario);
            base != nullptr && is_file_of_preset(*base, "machine", path_))
          return true;
      }
    }
    return false;
  }

  // What reproduces the values.
  [[nodiscard]] std::string command() const {
    std::vector<std::string> words{"pinsim", "fit"};
    const auto add = [&words](const std::string& option, const std::vector<std::string>& values) {
      for (const std::string& value : values) {
        if (!value.empty()) words.push_back(option + shell_word(value));
      }
    };
    add("", arguments_.names);
    add("--table ", {arguments_.table});
    add("--machine ", {arguments_.machine});
    add("--where ", arguments_.conditions);
    add("--set ", arguments_.assignments);
    add("--only ", request_.only);
    add("--free ", free_);
    if (request_.starts > 1) words.push_back(fmt::format("--starts {}", request_.starts));
    if (request_.max_rounds != FitRequest().max_rounds)
      words.push_back(fmt::format("--rounds {}", request_.max_rounds));
    if (request_.quick) words.emplace_back("--quick");
    return fmt::format("{}", fmt::join(words, " "));
  }

  StudyArguments arguments_;
  OutputArguments report_;
  FitRequest request_;
  std::vector<std::string> free_;
  std::string path_;
};

}  // namespace

CommandType fit_command() {
  return {"fit", "Calibrate a machine to a study's fit rows",
          "pinsim fit vfio-batching\npinsim fit vfio-pinning --machine xeon-8167m -o xeon.yaml",
          make_command<FitCommand>};
}

}  // namespace pinsim
