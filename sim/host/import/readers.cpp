// Tells the formats apart by their content, since pastes have any name.
#include "sim/host/import/readers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <pugixml.hpp>

#include "sim/host/text.hpp"
#include "sim/io/text_file.hpp"
#include "sim/scenario/yaml.hpp"

namespace pinsim::host {
namespace {

constexpr int most_lines_or_tags = 100'000;  // hwloc writes about 50,000 for 8,192 CPUs

// The offset of the first line that starts with one of these, after any indentation.
std::optional<std::size_t> find_line(const std::string& text,
                                     std::initializer_list<std::string_view> starts) {
  for (std::size_t at = text.find_first_not_of(" \t\n"); at != std::string::npos;
       at = text.find_first_not_of(" \t\n", text.find('\n', at))) {
    const auto is_here = [&](std::string_view start) { return text.compare(at, start.size(), start) == 0; };
    if (std::ranges::any_of(starts, is_here)) return at;
  }
  return std::nullopt;
}

// Text around the root element is skipped by the parser.
void read_xml(const std::string& file, const std::string& text, Findings& findings) {
  const LineIndex lines(text);
  pugi::xml_document document;
  const pugi::xml_parse_result parsed = document.load_buffer(
      text.data(), text.size(), pugi::parse_default | pugi::parse_fragment, pugi::encoding_utf8);
  if (!parsed) {
    Field{file, lines.line_at(parsed.offset)}.fail(
        fmt::format("the XML is broken or cut short: {}", lower_case(parsed.description())));
  }
  for (const pugi::xml_node root : document.children()) {
    const std::string_view name = root.name();
    if (name == "topology") {
      read_hwloc(file, root, findings);
    } else if (name == "domain" || name == "domstatus") {
      read_libvirt(file, lines, name == "domain" ? root : root.child("domain"), findings);
    } else if (root.type() == pugi::node_element) {
      Field{file, lines.line_at(root.offset_debug())}.fail(
          fmt::format("<{}> is neither hwloc's <topology> nor libvirt's <domain>", excerpt(name)));
    }
  }
}

bool read_documents(const std::string& file, const std::string& text, Findings& findings) {
  bool is_known = false;
  for (const Node& document : parse_yaml_documents(text, {.name = file})) {
    if (read_lscpu_json(file, document, findings) || read_manifest(file, document, findings)) {
      is_known = true;
    } else {
      findings.ignore(fmt::format("{}:{}: a document with no `kind`.", file, document.place.line));
    }
  }
  return is_known;
}

bool read_known(const std::string& file, const std::string& pasted, Findings& findings) {
  const std::string text = without_prompts(pasted);
  const bool is_manifest = find_line(text, {"kind:", "apiVersion:"}).has_value();
  const bool is_xml = !is_manifest && find_line(text, {"<?xml", "<topology", "<domain", "<domstatus"});
  if (is_xml) {
    const std::size_t before = findings.machines.size() + findings.guests.size();
    read_xml(file, text, findings);
    return findings.machines.size() + findings.guests.size() > before;
  }
  if (text.size() > max_yaml_bytes) return false;
  const bool is_json = find_line(text, {"{"}) && (contains(text, "\"kind\"") || contains(text, "\"lscpu\"") ||
                                                  contains(text, "\"cpus\": ["));
  if (is_manifest || is_json) return read_documents(file, text, findings);

  // One paste may hold the output of several commands.
  const bool has_lscpu = read_lscpu(file, text, findings);
  const bool has_numactl = read_numactl(file, text, findings);
  return read_qemu(file, pasted, findings) || has_lscpu || has_numactl;
}

}  // namespace

void read_pasted(const std::string& file, const std::string& text, Findings& findings) {
  if (text.size() > max_yaml_bytes && !contains(text, "<topology")) {
    Field{file}.fail(fmt::format("the limit is {}, except for hwloc XML", readable_size(max_yaml_bytes)));
  }
  if (std::ranges::count(text, '\n') > most_lines_or_tags ||
      std::ranges::count(text, '<') > most_lines_or_tags) {
    Field{file}.fail(fmt::format("the limit is {0} lines and {0} XML tags", most_lines_or_tags));
  }
  if (read_known(file, text, findings)) return;
  if (trimmed(text).empty()) Field{file}.fail("it is empty");
  refuse_unless_text(file, text);
  Field{file}.fail(
      "this is none of what import reads: the output of lscpu (in English: LC_ALL=C lscpu) or numactl -H, "
      "hwloc XML, libvirt domain XML, a QEMU command line, a Kubernetes or KubeVirt manifest, or a cgroup's "
      "directory");
}

void read_path(const std::string& path, Findings& findings) {
  std::error_code unreadable;  // read_text_or_words() says why
  if (std::filesystem::is_directory(path, unreadable)) {
    read_cgroup_directory(path, findings);
  } else {
    read_pasted(source_name(path), read_text(path, max_import_bytes), findings);
  }
}

}  // namespace pinsim::host
