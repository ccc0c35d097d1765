#include "sim/report/text/observed_fit_view.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sim/experiment/platform.hpp"
#include "sim/report/table.hpp"
#include "sim/scenario/document.hpp"

namespace pinsim {
namespace {

std::string observed_fit_csv(const ObservedFit& fit) {
  std::string csv = csv_header({"figure", "observed", "simulated", "reproduced"});
  for (const ObservedFit::Row& row : fit.rows)
    csv += csv_line({row.figure, row.observed, row.simulated, row.reproduced ? "true" : "false"});
  return csv;
}

Json observed_fit_json(const ObservedFit& fit) {
  Json json{{"format", 1},
            {"job", fit.job},
            {"found", fit.found},
            {"reproduced", fit.reproduced()},
            {"undecided", fit.undecided},
            {"figures", Json::object()},
            {"warnings", fit.remarks.warnings},
            {"notes", fit.remarks.notes}};
  for (const ObservedFit::Row& row : fit.rows) {
    json["figures"][row.figure] = {
        {"observed", row.observed}, {"simulated", row.simulated}, {"reproduced", row.reproduced}};
  }
  return json;
}

}  // namespace

std::string observed_fit_table(const ObservedFit& fit) {
  std::vector<Cells> rows{{"", "observed", "simulated"}};
  for (const ObservedFit::Row& row : fit.rows) {
    rows.push_back({row.name, readable_figure(row.figure, row.observed),
                    readable_figure(row.figure, row.simulated), row.reproduced ? "" : "NOT REPRODUCED"});
  }
  const std::string undecided =
      fit.undecided.empty()
          ? ""
          : fmt::format("The files do not decide its latency under another limit. Collect {}.\n",
                        fmt::join(fit.undecided, "; and "));
  return fmt::format("job {}\n  {}\n\n{}\n{}", fit.job, fmt::join(fit.found, "\n  "), table_text(rows),
                     undecided);
}

std::string observed_fit_text(const ObservedFit& fit, Format format) {
  if (format == Format::table) return observed_fit_table(fit) + simulated_on(resolve(fit.document)) + ".\n";
  return format == Format::csv ? observed_fit_csv(fit) : json_text(observed_fit_json(fit)) + "\n";
}

}  // namespace pinsim
