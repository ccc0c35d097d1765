// One reader for each format. Those that return a flag first say whether the input is theirs at all. Each
// throws InputError for input that is its own and is wrong.
#pragma once

#include <filesystem>
#include <string>

#include "sim/host/import/findings.hpp"
#include "sim/host/text.hpp"

namespace pugi {
class xml_node;
}

namespace pinsim {
struct Node;
}

namespace pinsim::host {

inline constexpr std::size_t max_import_bytes = std::size_t{8} << 20;  // hwloc's XML; the rest end at 1 MiB

// Recognises the format of a file, of a cgroup's directory or of `-`, and reads it.
void read_path(const std::string& path, Findings& findings);
void read_pasted(const std::string& file, const std::string& text, Findings& findings);

bool read_lscpu(const std::string& file, const std::string& text, Findings& findings);
bool read_lscpu_json(const std::string& file, const Node& document, Findings& findings);
bool read_numactl(const std::string& file, const std::string& text, Findings& findings);
void read_hwloc(const std::string& file, pugi::xml_node topology, Findings& findings);
void read_this_host(Findings& findings);

void read_libvirt(const std::string& file, const LineIndex& lines, pugi::xml_node domain, Findings& findings);
bool read_qemu(const std::string& file, const std::string& text, Findings& findings);

bool read_manifest(const std::string& file, const Node& document, Findings& findings);
void read_cgroup_directory(const std::filesystem::path& directory, Findings& findings);

}  // namespace pinsim::host
