#include "sim/io/configs.hpp"

#include <algorithm>
#include <map>

#include "sim/io/text.hpp"
#include "sim/io/text_file.hpp"

namespace pinsim {

namespace fs = std::filesystem;

const fs::path& configs_folder() {
  static const fs::path folder = [] {
    const fs::path beside_program = fs::read_symlink("/proc/self/exe").parent_path();
    const fs::path in_build_tree = beside_program / "share/pinsim/configs";
    return fs::exists(in_build_tree) ? fs::canonical(in_build_tree)
                                     : beside_program.parent_path() / "share/pinsim/configs";
  }();
  return folder;
}

const CsvTable& catalogue(std::string_view table) {
  const std::string name(table);
  static std::map<std::string, CsvTable> known;
  if (const auto found = known.find(name); found != known.end()) return found->second;
  const std::string path = configs_folder() / "catalogue" / (name + ".csv");
  const std::string text = read_text(path, max_table_bytes);
  return known[name] = CsvTable(text, path, split(text.substr(0, text.find('\n')), ','));
}

std::vector<std::string> config_names(std::string_view shelf) {
  std::vector<std::string> names;
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::directory_iterator(configs_folder() / shelf, missing)) {
    if (entry.path().extension() == ".yaml") names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

fs::path config_path(std::string_view shelf, std::string_view name) {
  return configs_folder() / shelf / (std::string(name) + ".yaml");
}

}  // namespace pinsim
