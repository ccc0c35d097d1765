// Any bytes are a table or an InputError, and so is any cell as a number.
#include "sim/io/csv_table.hpp"

#include <cstdint>

#include "sim/io/input_error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    pinsim::CsvTable table({reinterpret_cast<const char*>(data), size}, "fuzz", {"time_s"});
    for (std::size_t row = 0; row < table.size(); ++row) {
      table.put(row, "added", table.value(row, table.columns().size() - 1));
      static_cast<void>(table.number(row, "time_s"));
    }
  } catch (const pinsim::InputError&) {
    return 0;
  }
  return 0;
}
