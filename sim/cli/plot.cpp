// pinsim plot: a chart or a report of saved results.
#include <algorithm>
#include <cmath>
#include <filesystem>

#include "sim/cli/arguments.hpp"
#include "sim/engine/scenario.hpp"
#include "sim/experiment/summary.hpp"
#include "sim/io/input_error.hpp"
#include "sim/io/output_file.hpp"
#include "sim/io/text.hpp"
#include "sim/io/text_file.hpp"
#include "sim/report/charts/html_report.hpp"

namespace pinsim {
namespace {

class PlotCommand : public Command {
 public:
  void declare(Options& options) override {
    options.add("RESULTS", "", input_, "The CSV or JSON of a sweep or a run, or - for standard input.")
        .required();
    options.add("-o,--output", "FILE", output_,
                "A chart (.svg, .png) or a report (.html); by default RESULTS.svg");
    options.add("--figure", "PATH", figures_,
                "A figure to draw, such as jobs.guest.time_s; by default the leading ones");
    options.add("--x", "KEY", chart_.x, "The swept key for the horizontal axis");
    options.add("--breakdown", "JOB", breakdown_, "Draw where this job's time goes, at each point");
    options.add("--title", "TEXT", chart_.title, "The heading; by default the file's name");
  }

  int run() override {
    const bool is_named = !output_.empty();
    if (!is_named) {
      output_ = input_ == "-" ? "-" : std::filesystem::path(input_).replace_extension(".svg").string();
      if (!is_ours_to_replace(output_, svg_mark))
        throw InputError(output_ + ": pinsim did not draw this; name the chart with -o");
    }
    const std::string extension = lower_case(std::filesystem::path(output_).extension().string());
    const bool is_report = extension == ".html" || extension == ".htm";
    if (!is_report && extension != ".svg" && extension != ".png" && output_ != "-") {
      throw InputError(output_ + ": the name must end in .svg, .png or .html");
    }
    if (is_report && !breakdown_.empty())
      throw InputError("--breakdown is for a chart; a report has every job's");
    require_gnuplot();
    OutputFile file(output_);
    const SavedResults results = load_results(input_);
    if (chart_.title.empty()) chart_.title = results.name.empty() ? "Predictions" : results.name;
    if (is_report) {
      file.stream() << html_report(results, figures(results, 6), chart_);
    } else {
      Picture chart = picture(results);
      chart.add_footnote(simulated_on(results.platforms));
      file.stream() << chart.render(extension == ".png" ? ImageType::png : ImageType::svg);
    }
    file.commit();
    if (!is_named && output_ != "-") tell("note", "the chart is in " + output_);
    return exit_ok;
  }

 private:
  // The end of a path will do, if only one figure has it. A * may stand for several.
  static std::vector<std::string> full_paths(const SavedResults& results, const std::string& name) {
    std::vector<std::string> paths;
    std::vector<std::string> matches;
    for (const SavedResults::Column& column : results.figures) {
      if (column.path.starts_with("min.") || column.path.starts_with("max.") ||
          column.path.starts_with("range."))
        continue;
      paths.push_back(column.path);
      if (figure_matches(name, column.path) || column.path.ends_with("." + name))
        matches.push_back(column.path);
    }
    if (matches.empty())
      throw InputError("--figure: the results have no " + name + did_you_mean(name, paths));
    if (matches.size() > 1 && name.find('*') == std::string::npos)
      throw InputError("--figure: " + name + " could be " + matches[0] + " or " + matches[1]);
    std::erase_if(matches, [&results](const std::string& path) {
      return std::ranges::all_of(results.numbers(path), [](double number) { return std::isnan(number); });
    });
    if (matches.empty()) throw InputError("--figure: " + name + " is not a number at any point");
    return matches;
  }

  [[nodiscard]] std::vector<std::string> figures(const SavedResults& results, std::size_t by_default) const {
    std::vector<std::string> paths;
    for (const std::string& name : figures_)
      std::ranges::copy(full_paths(results, name), std::back_inserter(paths));
    if (!paths.empty()) return paths;
    paths = results.leading_figures();
    paths.resize(std::min(paths.size(), by_default));
    return paths;
  }

  [[nodiscard]] Picture picture(const SavedResults& results) const {
    const std::size_t keys = varying_keys(results);
    if (keys > 0 && breakdown_.empty())
      return sweep_chart(results, figures(results, keys > 2 ? 1 : 4), chart_);
    if (!figures_.empty() || !chart_.x.empty()) {
      throw InputError(keys > 0 ? "--breakdown takes neither --figure nor --x"
                                : "--figure and --x need results in which a key varies");
    }
    if (!breakdown_.empty() && std::ranges::count(results.jobs(), breakdown_) == 0) {
      throw InputError("--breakdown: there is no job " + breakdown_ +
                       did_you_mean(breakdown_, results.jobs()));
    }
    std::optional<Picture> chart = breakdown_chart(results, breakdown_, chart_.title);
    if (!chart) throw InputError(source_name(input_) + ": there is no breakdown of a job that ran to draw");
    return std::move(*chart);
  }

  std::string input_;
  std::string output_;
  std::vector<std::string> figures_;
  std::string breakdown_;
  ChartOptions chart_;
};

}  // namespace

CommandType plot_command() {
  return {"plot", "Draw a sweep's results as a chart or a one-file report",
          "pinsim plot sweep.csv -o chart.svg\npinsim plot sweep.json -o report.html",
          make_command<PlotCommand>};
}

}  // namespace pinsim
