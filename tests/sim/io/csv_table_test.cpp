#include "sim/io/csv_table.hpp"

#include <doctest/doctest.h>

#include "sim/io/input_error.hpp"

namespace pinsim {
namespace {

CsvTable read(std::string_view text) { return {std::string(text), "t.csv", {"threads", "time_s"}}; }

std::string complaint(std::string_view text) {
  try {
    const CsvTable table = read(text);
    for (std::size_t row = 0; row < table.size(); ++row) static_cast<void>(table.number(row, "time_s"));
  } catch (const InputError& error) {
    return error.what();
  }
  return "none";
}

TEST_CASE("a table reads the same however it was saved") {
  for (const std::string text : {
           "threads,time_s\n1,2.5\n8,1.125\n",
           "threads,time_s\r\n1,2.5\r\n8,1.125",
           "threads,time_s\r1,2.5\r8,1.125\r",
           "threads;time_s\n1;2,5\n8;1,125\n",
           "threads;time_s\n1;2.5\n8;1.125\n",
           "threads\ttime_s\n1\t2,5\n8\t1,125\n",
           "threads,time_s\n1,\"2,5\"\n8,\"1,125\"\n",
           "sep=;\nBoot times, March\n\nThreads;Time (s);;\n;;\n1; 2,5 ;;\n\n8;1,125\n",
           "note,TIME_S,THREADS\n\"two\nlines, quoted\",2.5,1\n# a comment\n,1125e-3,8\n",
           "threads,time_s\n1,2.5\nthreads,time_s\n8,1.125\n",
       }) {
    CAPTURE(text);
    const CsvTable table = read(text);
    REQUIRE(table.size() == 2);
    CHECK(table.number(0, "threads") == 1);
    CHECK(table.value(0, "time_s") == "2.5");
    CHECK(table.number(1, "threads") == 8);
    CHECK(table.number(1, "time_s") == 1.125);
  }
}

TEST_CASE("a row knows the line of the file on which it starts") {
  const CsvTable table = read("Title\r\n\r\nthreads,time_s,note\r\n1,2,\"a\r\nb\"\r\n,,\r\n\r\n2,3\r\n");
  CHECK(table.line(0) == 4);
  CHECK(table.line(1) == 8);
}

TEST_CASE("what cannot be read is named with its line") {
  const std::pair<std::string, std::string> cases[] = {
      {"", "t.csv: the table is empty"},
      {"Title\nthreads,seconds\n1,2\n", "t.csv:2: there is no column time_s"},
      {"threads,time_s,Time_s\n1,2,3\n", "t.csv:1: two columns are called time_s"},
      {"threads,time_s\n", "t.csv:1: the table has no rows"},
      {"threads,time_s\n1,2\n\n2,n/a\n", "t.csv:4: time_s: 'n/a' is not a number"},
      {"threads,time_s\n1,nan\n", "t.csv:2: time_s: 'nan' is not a number"},
      {"threads,time_s\n1,1e999\n", "t.csv:2: time_s: '1e999' is not a number"},
      {"threads,time_s\n1,2,5\n", "t.csv:2: this row has 3 cells"},
      {"threads,time_s\n1,\"2\n2,3\n", "t.csv:2: a quotation mark is never closed"},
      {"threads,time_s\n1,\"1,250\"\n", "t.csv:2: time_s: the mark in '1,250'"},
      {"threads;time_s\n1;2,5\n2;1.250\n", "t.csv:3: time_s: the mark in '1.250'"},
      {"threads;time_s\n1;1.250\n", "t.csv:2: time_s: the mark in '1.250'"},
      {"threads,time_s\n1,2\nTotal,2\n", "t.csv:3: 'Total' sums up"},
  };
  for (const auto& [text, expected] : cases)
    CHECK_MESSAGE(complaint(text).find(expected) != std::string::npos, complaint(text));
}

TEST_CASE("a table may reach its limits and not pass them") {
  const TableLimits limits{.rows = 2, .columns = 2};
  CHECK(CsvTable("a,b\n1,2\n3,4,,\n", "t", {"a"}, limits).size() == 2);
  CHECK_THROWS_WITH(CsvTable("a,b\n1,2\n3,4\n5,6\n", "t", {"a"}, limits), "t:4: the limit is 2 rows");
  CHECK_THROWS_WITH(CsvTable("a,b,c\n1,2,3\n", "t", {"a"}, limits), "t:1: the limit is 2 columns");
}

TEST_CASE("a list of CPUs is not taken for a decimal") {
  CHECK(read("threads,time_s,cpus\n1,2.5,\"0,1\"\n").value(0, "cpus") == "0,1");
}

}  // namespace
}  // namespace pinsim
