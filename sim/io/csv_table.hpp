// A user's table, as spreadsheets and people save it: commas, semicolons or tabs, either decimal mark, a
// title above the header, empty rows, and headers in any case. Every failure is an InputError with its line.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pinsim {

inline constexpr std::size_t max_table_bytes = std::size_t{4} << 20;
inline constexpr std::size_t max_rows_above_header = 100;

struct TableLimits {
  std::size_t rows = 20'000;
  std::size_t columns = 200;
};

// What a heading is known by: "Time (s)" is time_s.
std::string column_name(std::string_view heading);

class CsvTable {
 public:
  CsvTable() = default;

  // The header is the row that has the `needed` columns. `source` is what messages call the text.
  CsvTable(std::string_view text, std::string source, const std::vector<std::string>& needed,
           TableLimits limits = {});

  [[nodiscard]] const std::string& source() const { return source_; }
  [[nodiscard]] const std::vector<std::string>& columns() const { return columns_; }
  [[nodiscard]] const std::vector<std::string>& headings() const { return headings_; }  // as written
  [[nodiscard]] bool has(std::string_view column) const;
  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  [[nodiscard]] int line(std::size_t row) const { return rows_[row].line; }

  // As it was written. Empty if there is no such column.
  [[nodiscard]] const std::string& cell(std::size_t row, std::string_view column) const;

  // The same, but a number has a decimal point.
  [[nodiscard]] std::string value(std::size_t row, std::string_view column) const {
    return value(row, index(column));
  }
  [[nodiscard]] std::string value(std::size_t row, std::size_t column) const;

  [[nodiscard]] double number(std::size_t row, std::string_view column) const;

  // Adds the column if it is new. A number in `value` has a decimal point.
  void put(std::size_t row, const std::string& column, std::string value);

  [[noreturn]] void fail(std::size_t row, std::string_view cause) const;

  struct CsvRow {
    int line;
    std::vector<std::string> cells;
  };

 private:
  void find_decimal_marks();
  [[nodiscard]] std::size_t index(std::string_view column) const;

  std::string source_;
  std::vector<std::string> headings_;
  std::vector<std::string> columns_;
  std::vector<CsvRow> rows_;
  char separator_ = ',';
  bool has_decimal_points_ = false;  // in numbers that can be read in no other way
  bool has_decimal_commas_ = false;
};

// The whole text as a finite number with a decimal point, or nothing.
std::optional<double> plain_number(std::string_view text);

}  // namespace pinsim
