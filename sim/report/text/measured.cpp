#include "sim/report/text/measured.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "sim/io/statistics.hpp"
#include "sim/report/table.hpp"

namespace pinsim {
namespace {

using Samples = std::vector<FigureValue>;

// CSV, or a JSON object on each line.
std::string records_text(const Cells& columns, const std::vector<Samples>& rows, Format format) {
  std::string text = format == Format::csv ? csv_header(columns) : "";
  for (const Samples& row : rows) {
    Json record = {{"format", 1}};
    for (std::size_t column = 0; column < row.size(); ++column)
      record[columns[column]] = to_json(row[column]);
    text += format == Format::csv ? csv_line(row) : json_text(record) + '\n';
  }
  return text;
}

}  // namespace

std::string probes_text(const std::vector<host::Probe>& probes, const Topology& topology, Format format) {
  constexpr std::array purposes = {"local", "siblings", "remote", "all_nodes", "small_pages"};
  std::vector<Samples> records;
  std::vector<Cells> table = {{"probe", "CPU node", "memory node", "threads", "rate", "each"}};
  for (const host::Probe& probe : probes) {
    const auto id = [&](int node) { return FigureValue(std::int64_t{topology.nodes[node].id}); };
    const FigureValue from = probe.memory_node ? id(topology.cpus[probe.cpus.front()].node) : FigureValue();
    const FigureValue to = probe.memory_node ? id(*probe.memory_node) : FigureValue();
    const std::string purpose = purposes.at(static_cast<std::size_t>(probe.purpose));
    const auto threads = std::ssize(probe.cpus);
    records.push_back({purpose, from, to, threads, probe.rate});
    table.push_back({purpose, readable_figure("", from), readable_figure("", to), std::to_string(threads),
                     fmt::format("{:.2f} GB/s", probe.rate / 1e9),
                     fmt::format("{:.2f} GB/s", probe.rate / 1e9 / static_cast<double>(threads))});
  }
  if (format == Format::table) return table_text(table);
  return records_text({"probe", "cpu_node", "memory_node", "threads", "cleared_bytes_per_s"}, records,
                      format);
}

std::string pinning_probes_text(const std::vector<host::PinningProbe>& probes) {
  std::vector<Cells> table = {{"pinned by io_uring", "pages", "present", "register", "release"}};
  for (const host::PinningProbe& probe : probes) {
    table.push_back({readable_size(probe.bytes), probe.pages == PageKind::thp ? "thp" : "4k",
                     probe.present ? "yes" : "no", readable_time(probe.pin_s),
                     readable_time(probe.release_s)});
  }
  return probes.empty() ? "" : "\n" + table_text(table);
}

std::string comparison_text(const std::string& scenario, const std::vector<Trial>& real,
                            const Trial& predicted, Format format) {
  std::vector<Samples> records;
  std::vector<Cells> table = {{"figure", "measured", "min", "max", "predicted", "error"}};
  for (const Figure& figure : real.front().figures) {
    const std::string& path = figure.path;
    std::vector<double> runs;
    for (const Trial& run : real) {
      if (const std::optional<double> value = run.number(path)) runs.push_back(*value);
    }
    if (runs.size() < real.size()) continue;
    std::ranges::sort(runs);
    const double median = median_of(runs);
    const std::optional<double> prediction = predicted.number(path);
    std::optional<double> error;
    if (prediction && (median != 0 || *prediction == 0)) error = median == 0 ? 0 : *prediction / median - 1;

    records.push_back({scenario, path, median, runs.front(), runs.back(), std::ssize(runs), predicted[path],
                       error ? FigureValue(*error) : FigureValue()});
    table.push_back({path, readable_figure(path, median), readable_figure(path, runs.front()),
                     readable_figure(path, runs.back()), readable_figure(path, predicted[path]),
                     error ? fmt::format("{:+.1f} %", 100 * *error) : "-"});
  }
  if (format == Format::table) return table_text(table);
  return records_text({"scenario", "metric", "median", "min", "max", "runs", "predicted", "error"}, records,
                      format);
}

}  // namespace pinsim
