// Reads QEMU command lines, as typed, as ps shows them, or as libvirt logs them.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <span>

#include "sim/host/import/readers.hpp"
#include "sim/host/import/shell_words.hpp"
#include "sim/host/text.hpp"
#include "sim/scenario/yaml.hpp"

namespace pinsim::host {
namespace {

// The argument of an option: `first,key=value,flag`, or a JSON object.
class Properties {
 public:
  Properties(Field place, const std::string& argument, const std::string& first_key)
      : place_(std::move(place)) {
    if (argument.starts_with('{')) {
      const Source source{.name = fmt::format("{}:{}: {}", place_.file, place_.line, place_.name),
                          .has_lines = false};
      for (const Node& entry : parse_yaml(argument, source).children) {
        if (entry.is_scalar()) add(entry.name, entry.text);
        for (const Node& item : entry.children) add(entry.name, item.text);
      }
      return;
    }
    for (const std::string& part : split(argument, ',')) {
      const std::size_t equals = part.find('=');
      if (equals != std::string::npos) {
        add(part.substr(0, equals), part.substr(equals + 1));
      } else if (values_.empty()) {
        add(first_key, part);
      } else {
        add(part, "on");
      }
    }
  }

  [[nodiscard]] bool has(const std::string& key) const { return values_.contains(key); }
  [[nodiscard]] std::string operator[](const std::string& key) const {
    return has(key) ? values_.at(key) : "";
  }

  [[nodiscard]] Field field(const std::string& key) const {
    Field field{place_.file, place_.line, place_.name + " " + key};
    if (contains((*this)[key], "$")) {
      field.fail("shell variables are not expanded; give the running command, from ps or /proc/PID/cmdline");
    }
    return field;
  }

  [[nodiscard]] bool is_on(const std::string& key) const {
    const std::string value = lower_case((*this)[key]);
    if (value == "on" || value == "yes" || value == "true" || value == "y") return true;
    if (!has(key) || value == "off" || value == "no" || value == "false" || value == "n") return false;
    field(key).fail(fmt::format("'{}' is neither on nor off", excerpt(value)));
  }

  [[nodiscard]] int count(const std::string& key, int fallback) const {
    return has(key) ? static_cast<int>(field(key).whole((*this)[key], 1, 1 << 16)) : fallback;
  }

  // qemu_strtosz: every suffix is binary.
  [[nodiscard]] Bytes size(const std::string& key, Bytes bare_unit = 1) const {
    const Field place = field(key);
    const std::optional<Suffixed> size = split_suffix((*this)[key]);
    if (size && size->suffix.empty()) return place.bytes(size->number, bare_unit);
    if (size && lower_case(size->suffix) == "b") return place.bytes(size->number, 1);
    const std::optional<int> power =
        size && size->suffix.size() == 1 ? prefix_power(size->suffix[0]) : std::nullopt;
    if (!power)
      place.fail(fmt::format("QEMU takes a size such as 512M or 16G, not '{}'", excerpt((*this)[key])));
    return place.bytes(size->number, std::pow(1024, *power));
  }

 private:
  void add(const std::string& key, const std::string& value) {
    std::string& kept = values_[key];
    if (key == "host-nodes" && !kept.empty()) {
      kept += "," + value;
    } else {
      kept = value;
    }
  }

  Field place_;
  std::map<std::string, std::string> values_;
};

class CommandLine {
 public:
  CommandLine(const std::string& file, Findings& findings) : file_(file), findings_(findings) {}

  FoundGuest read(std::span<const Word> words) {
    for (std::size_t index = 0; index < words.size(); ++index) {
      const Word& word = words[index];
      if (!word.text.starts_with('-')) continue;
      const std::string option = word.text.substr(word.text.starts_with("--") ? 1 : 0);
      const bool has_argument = index + 1 < words.size() && !words[index + 1].text.starts_with('-');
      read_option({file_, word.line, option}, has_argument ? &words[++index].text : nullptr);
    }
    read_memory();
    return guest_;
  }

 private:
  void ignore(std::string_view what) const { findings_.ignore(fmt::format("{}: {}", file_, what)); }
  void assume(std::string_view what) const { findings_.assume(fmt::format("{}: {}", file_, what)); }

  void read_option(const Field& place, const std::string* argument) {
    const auto properties = [&](const std::string& first_key) {
      if (!argument) place.fail("its value is missing; is the command whole?");
      return Properties(place, *argument, first_key);
    };
    const std::string& option = place.name;
    if (option == "-m") {
      const Properties memory = properties("size");
      if (memory.has("size")) memory_bytes_ = memory.size("size", MiB);
    } else if (option == "-smp") {
      read_smp(properties("cpus"));
    } else if (option == "-name") {
      guest_.name = properties("guest")["guest"];
    } else if (option == "-mem-prealloc") {
      preallocates_all_ = true;
    } else if (option == "-mem-path") {
      memory_path_ = properties("path")["path"];
    } else if (option == "-object") {
      read_object(properties("qom-type"));
    } else if (option == "-device") {
      read_device(properties("driver"));
    } else if (option == "-numa") {
      use_backend(properties("type"), "memdev");
    } else if (option == "-machine" || option == "-M") {
      const Properties machine = properties("type");
      use_backend(machine, "memory-backend");
      guest_.viommu |= machine["iommu"] == "smmuv3";
    } else if (option == "-overcommit" && argument && contains(*argument, "mem-lock=on")) {
      ignore("mem-lock: the time that mlockall takes.");
    } else if (option == "-readconfig" || option == "-set" || option == "-incoming") {
      ignore(fmt::format("{}, which may change the memory or the devices.", option));
    }
  }

  void read_smp(const Properties& smp) {
    double product = 1;
    for (const char* level : {"sockets", "dies", "clusters", "modules", "cores", "threads"}) {
      product *= smp.count(level, 1);
    }
    vcpus_ = smp.count("cpus", smp.count("maxcpus", static_cast<int>(std::min(product, 65536.0))));
  }

  void read_object(const Properties& object) {
    const std::string type = object["qom-type"];
    if (type == "memory-backend-ram" || type == "memory-backend-file" || type == "memory-backend-memfd") {
      if (backends_.size() == 512) object.field("id").fail("the limit is 512 memory backends");
      backends_.push_back(object);
    } else if (type == "iommufd") {
      ignore("iommufd: the guest is pinned as by VFIO type1. The example `iommufd` has the differences.");
    } else if (type == "thread-context") {
      ignore("the affinity of thread contexts.");
    }
  }

  void read_device(const Properties& device) {
    const std::string driver = device["driver"];
    if (driver.starts_with("vfio-pci")) {
      ++guest_.devices;
    } else if (driver == "intel-iommu" || driver == "amd-iommu" || driver.starts_with("virtio-iommu")) {
      guest_.viommu = true;
    } else if (driver == "pc-dimm") {
      use_backend(device, "memdev");
      dimms_.insert(device["memdev"]);
    } else if (driver.starts_with("vfio-")) {
      ignore("VFIO devices other than vfio-pci.");
    }
  }

  void use_backend(const Properties& user, const std::string& key) {
    if (user.has(key)) used_.emplace(user[key], user.field(key));
  }

  [[nodiscard]] std::string pages_of_path(const std::string& path) const {
    const std::string lower = lower_case(path);
    const bool is_huge = contains(lower, "huge");
    const bool is_gigantic = is_huge && (contains(lower, "1g") || contains(lower, "1048576"));
    assume(fmt::format("{} has pages of {}, going by its name; the command line does not say.", excerpt(path),
                       is_gigantic ? "1 GiB"
                       : is_huge   ? "2 MiB"
                                   : "4 KiB"));
    return is_gigantic ? "gigantic" : is_huge ? "hugetlb" : "4k";
  }

  [[nodiscard]] std::string pages_of(const Properties& backend) const {
    if (backend["qom-type"] == "memory-backend-file") return pages_of_path(backend["mem-path"]);
    if (backend.is_on("hugetlb")) {
      if (backend.has("hugetlbsize")) return pages_of_size(backend.size("hugetlbsize"), findings_);
      assume("the host's default huge page is 2 MiB.");
      return "hugetlb";
    }
    if (backend["qom-type"] == "memory-backend-ram" && !backend.is_on("share")) return "thp";
    assume("shared memory has small pages, as by default (shmem_enabled).");
    return "4k";
  }

  static FoundPlacement placement(const Properties& backend) {
    const std::string policy = backend["policy"];
    if (policy.empty() || policy == "default") {
      if (backend.has("host-nodes")) backend.field("host-nodes").fail("QEMU needs a policy with it");
      return {};
    }
    if (policy != "bind" && policy != "preferred" && policy != "interleave") {
      backend.field("policy").fail(
          fmt::format("'{}' is not default, bind, preferred or interleave", excerpt(policy)));
    }
    FoundPlacement numa{policy, backend.field("host-nodes").indices(backend["host-nodes"])};
    if (numa.nodes.empty()) backend.field("policy").fail("QEMU needs host-nodes with it");
    return numa;
  }

  // A guest has one kind of page and one number of threads: those of its largest zone.
  void add_zone(Bytes bytes, const FoundPlacement& numa, const std::string& pages, int prealloc_threads) {
    if (!guest_.zones.empty() && (pages != guest_.pages || prealloc_threads != guest_.prealloc_threads)) {
      assume("all memory has the pages and the preallocation of the largest backend.");
    }
    if (std::ranges::all_of(guest_.zones,
                            [bytes](const GuestZone& zone) { return zone.memory_bytes < bytes; })) {
      guest_.pages = pages;
      guest_.prealloc_threads = prealloc_threads;
    }
    guest_.zones.push_back({bytes, numa});
  }

  void read_memory() {
    for (const auto& [id, user] : used_) {
      if (std::ranges::count(backends_, id, [](const Properties& backend) { return backend["id"]; }) == 0) {
        user.fail(fmt::format("no memory backend has the id '{}'", excerpt(id)));
      }
    }
    Bytes all_bytes = 0;
    for (const Properties& backend : backends_) all_bytes += backend.has("size") ? backend.size("size") : 0;
    const bool uses_all = used_.empty() && all_bytes > 0 && all_bytes == memory_bytes_.value_or(all_bytes);
    if (uses_all) assume("its memory backends are the guest's memory, though no option refers to them.");

    if (!uses_all && used_.size() == dimms_.size()) {
      if (!memory_bytes_) assume("with no -m, the guest has QEMU's default of 128 MiB.");
      add_zone(memory_bytes_.value_or(128 * MiB), {}, memory_path_ ? pages_of_path(*memory_path_) : "thp",
               preallocates_all_ ? vcpus_ : 0);
    }
    for (const Properties& backend : backends_) {
      if (!uses_all && !used_.contains(backend["id"])) {
        ignore(fmt::format("the backend '{}', which is not the guest's RAM.", excerpt(backend["id"])));
        continue;
      }
      const bool preallocates = preallocates_all_ || backend.is_on("prealloc");
      add_zone(backend.size("size"), placement(backend), pages_of(backend),
               preallocates ? backend.count("prealloc-threads", vcpus_) : 0);
      guest_.zones_together |= backend.has("prealloc-context");
    }
  }

  const std::string& file_;
  Findings& findings_;
  FoundGuest guest_;
  int vcpus_ = 1;
  std::optional<Bytes> memory_bytes_;
  std::optional<std::string> memory_path_;
  bool preallocates_all_ = false;
  std::vector<Properties> backends_;
  std::map<std::string, Field> used_;  // the ids of the backends that are RAM
  std::set<std::string> dimms_;        // those of them that come on top of -m
};

bool is_qemu(const Word& word) {
  const std::string program = word.text.substr(word.text.find_last_of("/=") + 1);
  return program.starts_with("qemu-system-") || program == "qemu-kvm" || program == "kvm" ||
         program == "qemu";
}

bool is_telling(const Word& word) {
  static const std::set<std::string_view> options = {"-smp",   "-object",     "-device",      "-machine",
                                                     "-accel", "-enable-kvm", "-mem-prealloc"};
  return options.contains(std::string_view(word.text).substr(word.text.starts_with("--") ? 1 : 0));
}

// Where QEMU's own options start in a command, if it is QEMU's. The program may be left out, or a variable.
std::optional<std::size_t> first_option(const Words& words) {
  const auto is_memory = [](const Word& word) { return word.text == "-m" || word.text == "--m"; };
  const auto telling = std::ranges::find_if(words, is_telling);
  const auto last_memory = std::find_if(words.rbegin(), words.rend(), is_memory);
  if (telling == words.end() && last_memory == words.rend()) return std::nullopt;
  const auto known = telling != words.end() ? telling : last_memory.base();
  const auto program = std::find_if(std::make_reverse_iterator(known), words.rend(),
                                    [](const Word& word) { return is_qemu(word) && word.text != "kvm"; });
  if (program != words.rend()) return program.base() - words.begin();
  if (const auto kvm = std::find_if(words.begin(), known, is_qemu); kvm != known) return kvm - words.begin();
  return telling != words.end() && last_memory != words.rend() ? std::optional<std::size_t>(0) : std::nullopt;
}

bool read_commands(const std::string& file, const std::string& text, Findings& findings) {
  std::vector<FoundGuest> guests;
  for (const Words& words : split_commands(text)) {
    const std::optional<std::size_t> first = first_option(words);
    if (!first) {
      if (const auto stray = std::ranges::find_if(words, is_telling);
          stray != words.end() && !guests.empty()) {
        Field{file, stray->line, stray->text}.fail(
            "this is in no QEMU command; end the line above with a \\");
      }
      continue;
    }
    for (const Word& word : std::span(words).first(*first)) {
      if (word.text.ends_with("numactl") || word.text.ends_with("taskset") || word.text == "systemd-run") {
        findings.ignore(
            fmt::format("{}: {} before QEMU; give the job `cpus`, `numa` or a cgroup in its place.", file,
                        excerpt(word.text)));
      }
    }
    FoundGuest guest = CommandLine(file, findings).read(std::span(words).subspan(*first));
    const auto is_earlier_start = [&](const FoundGuest& other) {
      return !guest.name.empty() && other.name == guest.name;
    };
    if (std::erase_if(guests, is_earlier_start) > 0)
      findings.ignore(file + ": earlier starts of the same guest.");
    guests.push_back(std::move(guest));
    if (guests.size() > max_imported_guests) break;  // which add() refuses
  }
  for (const FoundGuest& guest : guests) findings.add(guest);
  if (!guests.empty()) findings.read_as(file, "a QEMU command line");
  return !guests.empty();
}

// Lines that start with root's prompt look like comments.
std::string without_root_prompts(const std::string& text) {
  std::string bare;
  for (const std::string& line : split(text, '\n')) {
    const std::size_t mark = line.find("# ");
    bare += (mark == std::string::npos ? line : line.substr(mark + 2)) + '\n';
  }
  return bare;
}

}  // namespace

bool read_qemu(const std::string& file, const std::string& text, Findings& findings) {
  const bool names_qemu = std::ranges::any_of(
      split_commands(text), [](const Words& words) { return std::ranges::any_of(words, is_qemu); });
  return read_commands(file, names_qemu ? text : without_root_prompts(text), findings);
}

}  // namespace pinsim::host
