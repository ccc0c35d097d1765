#include "sim/io/csv_table.hpp"

#include <csv.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <utility>

#include "sim/io/input_error.hpp"
#include "sim/io/text.hpp"

namespace pinsim {
namespace {

using CsvRow = CsvTable::CsvRow;

// The rows that are not empty, without their empty cells at the end.
struct Split {
  std::vector<CsvRow> rows;
  std::string problem;  // why it stops early, as "LINE: cause"

  Split(std::string_view text, char separator, TableLimits limits) : limits_(limits) {
    csv_parser parser{};
    csv_init(&parser, 0);
    csv_set_delim(&parser, separator);
    csv_set_blk_size(&parser, text.size() + 1);
    // One line at a time, so that each row knows where it starts.
    for (int line = 1; !text.empty() && problem.empty(); ++line) {
      const std::size_t length = std::min(text.find('\n'), text.size() - 1) + 1;
      const std::string_view piece = text.substr(0, length);
      text.remove_prefix(length);
      if (row_.line == 0) {
        if (trimmed(piece).empty()) continue;
        row_.line = line;
      }
      csv_parse(&parser, piece.data(), piece.size(), add_cell, end_row, this);
    }
    // A stray quotation mark is text, but not an open one.
    csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
    if (csv_fini(&parser, add_cell, end_row, this) != 0) stop("a quotation mark is never closed");
    csv_free(&parser);
  }

 private:
  void stop(std::string_view cause) {
    if (problem.empty()) problem = fmt::format("{}: {}", row_.line, cause);
  }

  static void add_cell(void* bytes, std::size_t size, void* self) {
    Split& split = *static_cast<Split*>(self);
    if (!split.problem.empty()) return;
    std::string cell(trimmed({static_cast<const char*>(bytes), size}));
    if (split.row_.cells.size() < split.limits_.columns) {
      split.row_.cells.push_back(std::move(cell));
    } else if (!cell.empty()) {
      split.stop(fmt::format("the limit is {} columns", split.limits_.columns));
    }
  }

  static void end_row(int /*terminator*/, void* self) {
    Split& split = *static_cast<Split*>(self);
    if (split.rows.size() > split.limits_.rows)
      split.stop(fmt::format("the limit is {} rows", split.limits_.rows));
    CsvRow row = std::exchange(split.row_, {});
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    row.cells.shrink_to_fit();
    if (!row.cells.empty()) split.rows.push_back(std::move(row));
  }

  TableLimits limits_;
  CsvRow row_{};
};

std::vector<std::string> column_names(const CsvRow& row) {
  std::vector<std::string> names;
  std::ranges::transform(row.cells, std::back_inserter(names), column_name);
  return names;
}

struct Header {
  char separator = ',';
  std::size_t row = 0;
  std::pair<std::ptrdiff_t, std::size_t> merit{-1, 0};  // needed columns found, then cells
};

Header find_header(std::string_view text, const std::vector<std::string>& needed, TableLimits limits) {
  Header best;
  for (const char separator : {',', ';', '\t', '|'}) {
    if (separator != ',' && text.find(separator) == std::string_view::npos) continue;
    const Split split(text.substr(0, 1 << 18), separator, {max_rows_above_header, limits.columns});
    for (std::size_t row = 0; row < std::min(split.rows.size(), max_rows_above_header); ++row) {
      const std::vector<std::string> names = column_names(split.rows[row]);
      const auto is_there = [&](const std::string& name) { return std::ranges::count(names, name) > 0; };
      const std::pair merit{std::ranges::count_if(needed, is_there), names.size()};
      if (merit > best.merit) best = {separator, row, merit};
    }
  }
  return best;
}

std::string with_point(std::string text) {
  std::ranges::replace(text, ',', '.');
  return text;
}

// 1,234 and 1.234: the mark may set off thousands.
bool is_ambiguous(std::string_view number) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  const std::size_t mark = number.find_first_of(".,");
  return mark >= 1 && mark <= 3 && number.size() == mark + 4 && number.front() != '0' &&
         number.find_first_of("eE") == std::string_view::npos;
}

}  // namespace

std::optional<double> plain_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number)) return std::nullopt;
  return number;
}

std::string column_name(std::string_view heading) {
  std::string name;
  for (const unsigned char letter : heading) {
    if (std::isalnum(letter) != 0 || letter >= 0x80) {
      name += static_cast<char>(std::tolower(letter));
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();
  return name;
}

CsvTable::CsvTable(std::string_view text, std::string source, const std::vector<std::string>& needed,
                   TableLimits limits)
    : source_(std::move(source)) {
  const Header header = find_header(text, needed, limits);
  separator_ = header.separator;
  Split split(text, separator_, limits);
  if (!split.problem.empty()) throw InputError(source_ + ":" + split.problem);
  if (split.rows.size() <= header.row) throw InputError(source_ + ": the table is empty");

  headings_ = split.rows[header.row].cells;
  columns_ = column_names(split.rows[header.row]);
  const std::string place = fmt::format("{}:{}", source_, split.rows[header.row].line);
  for (const std::string& name : needed) {
    const auto count = std::ranges::count(columns_, name);
    if (count > 1) throw InputError(fmt::format("{}: two columns are called {}", place, name));
    if (count == 0) {
      throw InputError(fmt::format("{}: there is no column {}; the header has {}", place, name,
                                   fmt::join(columns_, ", ")));
    }
  }
  for (std::size_t at = header.row + 1; at < split.rows.size(); ++at) {
    CsvRow& row = split.rows[at];
    if (row.cells.front().starts_with("# ") || row.cells == headings_) continue;
    rows_.push_back(std::move(row));
    if (rows_.back().cells.size() > columns_.size()) {
      fail(size() - 1,
           fmt::format("this row has {} cells and the header {}; quote any cell that holds a '{}'",
                       rows_.back().cells.size(), columns_.size(), separator_));
    }
  }
  if (rows_.empty()) throw InputError(place + ": the table has no rows below its header");
  const std::string& label = rows_.back().cells.front();
  for (const std::string_view word : {"total", "grand_total", "sum", "average"}) {
    if (size() > 1 && column_name(label) == word)
      fail(size() - 1, fmt::format("'{}' sums up the other rows; remove it", label));
  }
  find_decimal_marks();
}

void CsvTable::find_decimal_marks() {
  for (const CsvRow& row : rows_) {
    for (const std::string& cell : row.cells) {
      if (is_ambiguous(cell) || !plain_number(with_point(cell))) continue;
      has_decimal_points_ |= cell.find('.') != std::string::npos;
      has_decimal_commas_ |= cell.find(',') != std::string::npos;
    }
  }
}

std::size_t CsvTable::index(std::string_view column) const {
  return std::ranges::find(columns_, column) - columns_.begin();
}

bool CsvTable::has(std::string_view column) const { return index(column) < columns_.size(); }

const std::string& CsvTable::cell(std::size_t row, std::string_view column) const {
  static const std::string none;
  const std::size_t at = index(column);
  return at < rows_[row].cells.size() ? rows_[row].cells[at] : none;
}

std::string CsvTable::value(std::size_t row, std::size_t column) const {
  if (column >= rows_[row].cells.size()) return "";
  const std::string& text = rows_[row].cells[column];
  std::string number = with_point(text);
  if (!plain_number(number)) return text;
  const bool has_comma = number != text;
  if (!is_ambiguous(text)) {
    const bool is_list = has_comma && separator_ == ',' && has_decimal_points_;  // such as the CPUs "0,1"
    return is_list ? text : number;
  }
  // The table's other numbers decide; if they are all whole, the separator does.
  bool is_decimal = has_comma == (separator_ == ';');
  if (has_decimal_points_ != has_decimal_commas_) is_decimal = has_comma == has_decimal_commas_;
  if (has_decimal_points_ && has_decimal_commas_) is_decimal = !has_comma && separator_ == ',';
  if (!is_decimal) {
    fail(row, fmt::format("{}: the mark in '{}' may set off thousands or decimals; write the table's numbers "
                          "with one decimal mark and no thousands separator",
                          columns_[column], text));
  }
  return number;
}

double CsvTable::number(std::size_t row, std::string_view column) const {
  const std::string text = value(row, column);
  if (const std::optional<double> number = plain_number(text)) return *number;
  if (text.empty()) fail(row, fmt::format("{}: the cell is empty, and needs a number", column));
  fail(row, fmt::format("{}: '{}' is not a number; write it with no unit and no thousands separator", column,
                        excerpt(text)));
}

void CsvTable::put(std::size_t row, const std::string& column, std::string value) {
  if (!has(column)) columns_.push_back(column);
  if (plain_number(value) && is_ambiguous(value)) value += '0';
  rows_[row].cells.resize(columns_.size());
  rows_[row].cells[index(column)] = std::move(value);
}

void CsvTable::fail(std::size_t row, std::string_view cause) const {
  throw InputError(fmt::format("{}:{}: {}", source_, line(row), cause));
}

}  // namespace pinsim
