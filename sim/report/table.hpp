// Rows of text as an aligned table for people, or as CSV for programs.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "models/core/figures.hpp"

namespace pinsim {

using Cells = std::vector<std::string>;

// The first `header_rows` rows are headings. A column of numbers is aligned on the right.
std::string table_text(const std::vector<Cells>& rows, std::size_t header_rows = 1);

// Breaks each line that is too long at a space, or else within a word. What runs over is indented as its line
// is, and by `hang` more.
std::string wrapped(std::string_view text, std::size_t width, std::size_t hang = 0);

// The first row has the headings, and the cells are Markdown already.
std::string markdown_table(std::vector<Cells> rows);

// A figure for people, in the unit that the end of its path implies: "24.1 s", "360 GiB", "12.3x", "-".
std::string readable_figure(std::string_view path, const FigureValue& value);

// One line, with its newline. Numbers keep every digit and null is empty. Text stays on the line, and gets an
// apostrophe in front if a spreadsheet would take it for a formula.
std::string csv_line(const std::vector<FigureValue>& cells);
std::string csv_header(const Cells& names);

}  // namespace pinsim
