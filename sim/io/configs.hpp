// Finds the shipped presets, examples and studies, from any working directory.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "sim/io/csv_table.hpp"

namespace pinsim {

// PREFIX/share/pinsim/configs beside an installed program, and the checkout's configs/ otherwise.
const std::filesystem::path& configs_folder();

// A table of configs/catalogue, which is read once.
const CsvTable& catalogue(std::string_view table);

// The YAML files in machines, examples or studies: sorted, and without the extension.
std::vector<std::string> config_names(std::string_view shelf);

std::filesystem::path config_path(std::string_view shelf, std::string_view name);

}  // namespace pinsim
