// Reads a libvirt domain: the guest's memory, its passthrough devices, and the limits that QEMU starts under.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <pugixml.hpp>
#include <set>

#include "models/machine/machine_spec.hpp"
#include "sim/host/import/readers.hpp"
#include "sim/host/text.hpp"

namespace pinsim::host {
namespace {

using Element = pugi::xml_node;

constexpr std::int64_t no_memory_limit = 9'007'199'254'740'991;  // VIR_DOMAIN_MEMORY_PARAM_UNLIMITED

std::string attribute(Element element, const char* name) { return stripped(element.attribute(name).value()); }

class LibvirtDomain {
 public:
  LibvirtDomain(const std::string& file, const LineIndex& lines, Element domain, Findings& findings)
      : file_(file), lines_(lines), domain_(domain), findings_(findings) {}

  void read() {
    guest_.name = stripped(domain_.child_value("name"));
    read_zones();
    read_backing();
    read_devices();
    read_memlock_limit();
    read_cputune();
    findings_.add(std::move(guest_));
  }

 private:
  [[nodiscard]] Element at(const char* path) const { return domain_.first_element_by_path(path); }

  [[nodiscard]] Field field(Element element) const {
    return {file_, lines_.line_at(element.offset_debug()), fmt::format("<{}>", element.name())};
  }

  void ignore(std::string_view what) const { findings_.ignore(fmt::format("{}: {}", file_, what)); }

  // KB is decimal, and K and KiB are binary (virScaleInteger).
  [[nodiscard]] Bytes size(Element element, const std::string& amount) const {
    const Field place = field(element);
    const auto number = static_cast<double>(place.whole(amount, 1, std::numeric_limits<Bytes>::max()));
    const std::string unit = lower_case(attribute(element, "unit"));
    if (unit.empty()) return place.bytes(number, KiB);
    if (unit == "b" || unit == "byte" || unit == "bytes") return place.bytes(number, 1);
    const std::optional<int> power = prefix_power(unit.front());
    const std::string rest = unit.substr(1);
    if (!power || (!rest.empty() && rest != "b" && rest != "ib")) {
      place.fail(fmt::format("libvirt has no unit '{}'; it has bytes, KB, K, KiB, MB, M, MiB and so on",
                             excerpt(attribute(element, "unit"))));
    }
    return place.bytes(number, std::pow(rest == "b" ? 1000 : 1024, *power));
  }

  // 1-4,^3: a caret takes back what came before it.
  [[nodiscard]] IndexSet set_of(Element element, const char* name) const {
    if (element.attribute(name).empty()) return {};
    const Field place = field(element);
    const std::vector<std::string> parts = split(attribute(element, name), ',');
    if (parts.size() > max_cpus) place.fail(fmt::format("the limit is {} ranges", max_cpus));
    std::vector<char> is_member(max_cpus);
    for (const std::string& part : parts) {
      const bool excludes = stripped(part).starts_with('^');
      const std::vector<std::string> ends = split(stripped(part).substr(excludes ? 1 : 0), '-');
      if (ends.size() > 2) place.fail(fmt::format("'{}' is not a range", excerpt(part)));
      const std::int64_t first = place.whole(ends.front(), 0, max_cpus - 1);
      const std::int64_t last = place.whole(ends.back(), first, max_cpus - 1);
      std::fill(is_member.begin() + first, is_member.begin() + last + 1, !excludes);
    }
    IndexSet members;
    for (int index = 0; index < max_cpus; ++index) {
      if (is_member[index]) members.push_back(index);
    }
    if (members.empty()) place.fail(fmt::format("its {} leaves nothing", name));
    return members;
  }

  [[nodiscard]] FoundPlacement placement(Element tuning) const {
    if (attribute(tuning, "placement") == "auto")
      ignore("automatic placement, which numad decides at the start.");
    FoundPlacement numa{.nodes = set_of(tuning, "nodeset")};
    if (numa.nodes.empty()) return numa;
    numa.policy = attribute(tuning, "mode");
    if (numa.policy.empty() || numa.policy == "strict" || numa.policy == "restrictive")
      numa.policy = "bind";
    else if (numa.policy != "preferred" && numa.policy != "interleave") {
      field(tuning).fail(
          fmt::format("mode '{}' is not strict, restrictive, preferred or interleave", excerpt(numa.policy)));
    }
    return numa;
  }

  // Each cell of the guest is a backend of its own, and their sum overrides a smaller <memory>.
  void read_zones() {
    const FoundPlacement overall = placement(at("numatune/memory"));
    for (const Element cell : at("cpu/numa").children("cell")) {
      if (guest_.zones.size() == 128) field(cell).fail("QEMU's limit is 128 cells");
      const std::string id =
          cell.attribute("id") ? attribute(cell, "id") : std::to_string(guest_.zones.size());
      if (attribute(cell, "memory") == "0") continue;
      const Element own = at("numatune").find_child_by_attribute("memnode", "cellid", id.c_str());
      guest_.zones.push_back({size(cell, attribute(cell, "memory")), own ? placement(own) : overall});
    }
    const Element memory = at("memory");
    if (!memory && guest_.zones.empty()) field(domain_).fail("it has no <memory>");
    const Bytes rest = memory ? size(memory, memory.child_value()) - guest_.memory_bytes() : 0;
    if (guest_.zones.empty() || (rest > 0 && at("devices/memory"))) {
      guest_.zones.push_back({rest, overall});
    } else if (rest != 0) {
      ignore("<memory>, which differs from the sum of the cells; libvirt goes by the cells.");
    }
    const Element current = at("currentMemory");
    if (current && size(current, current.child_value()) < guest_.memory_bytes()) {
      ignore("<currentMemory>: all memory is preallocated and pinned before the balloon runs.");
    }
  }

  void read_pages(Element hugepages) {
    std::set<Bytes> sizes;
    for (const Element page : hugepages.children("page")) {
      if (page.attribute("nodeset") && guest_.zones.size() > 1) {
        findings_.assume(
            fmt::format("{}: all cells have the same pages, the smallest that it names.", file_));
      }
      sizes.insert(size(page, attribute(page, "size")));
      if (sizes.size() > 8) field(page).fail("no machine has this many page sizes");
    }
    if (sizes.empty()) findings_.assume(fmt::format("{}: the host's default huge page is 2 MiB.", file_));
    guest_.pages = pages_of_size(sizes.empty() ? 2 * MiB : *sizes.begin(), findings_);
  }

  void read_backing() {
    const Element hugepages = at("memoryBacking/hugepages");
    const Element allocation = at("memoryBacking/allocation");
    const std::string source = attribute(at("memoryBacking/source"), "type");
    if (hugepages) {
      read_pages(hugepages);
    } else if (source == "file" || source == "memfd" ||
               attribute(at("memoryBacking/access"), "mode") == "shared") {
      guest_.pages = "4k";
      findings_.assume(
          fmt::format("{}: shared memory has small pages, as by default (shmem_enabled).", file_));
    }
    if (at("memoryBacking/locked")) ignore("<locked>: the time that mlockall takes.");
    if (!hugepages && attribute(allocation, "mode") != "immediate") return;

    const Element vcpu = at("vcpu");
    if (allocation.attribute("threads")) {
      guest_.prealloc_threads = field(allocation).whole(attribute(allocation, "threads"), 1, 1 << 20);
    } else if (vcpu) {
      const std::string count = vcpu.attribute("current") ? attribute(vcpu, "current") : vcpu.child_value();
      guest_.prealloc_threads = field(vcpu).whole(count, 1, 1 << 20);
    } else {
      guest_.prealloc_threads = 1;
    }
  }

  void read_devices() {
    std::set<std::string> others;
    for (const Element device : at("devices").children()) {
      const std::string name = device.name();
      const std::string type = attribute(device, "type");
      if ((name == "hostdev" && type == "pci") || (name == "interface" && type == "hostdev")) {
        ++guest_.devices;
      } else if (name == "iommu") {
        guest_.viommu = true;
      } else if (name == "hostdev" || (name == "interface" && type == "vdpa")) {
        others.insert(fmt::format("<{} type='{}'>", name, excerpt(type)));
      }
    }
    if (!others.empty())
      ignore(fmt::format("{}: not PCI passthrough through VFIO.", fmt::join(others, ", ")));
    if (at("qemu:commandline")) ignore("<qemu:commandline>; import QEMU's own command line to include it.");
  }

  // qemuDomainGetMemLockLimitBytes
  void read_memlock_limit() {
    const Element hard = at("memtune/hard_limit");
    if (hard && stripped(hard.child_value()) != std::to_string(no_memory_limit)) {
      guest_.memlock_limit_bytes = size(hard, hard.child_value());
    } else if (guest_.devices > 0 && !at("memoryBacking/locked")) {
      const double copies = guest_.viommu ? guest_.devices : 1;
      guest_.memlock_limit_bytes = field(domain_).bytes(copies, guest_.memory_bytes()) + GiB;
    }
  }

  // 0 leaves a setting alone, and a negative quota is none.
  [[nodiscard]] std::optional<std::int64_t> tuned(const char* name) const {
    const Element element = at("cputune").child(name);
    if (!element) return std::nullopt;
    constexpr std::int64_t most = (std::int64_t{1} << 44) - 1;
    const std::int64_t value = field(element).whole(element.child_value(), -most, most);
    return value > 0 && value < most ? std::optional(value) : std::nullopt;
  }

  void read_cputune() {
    const Element pin = at("cputune/emulatorpin");
    guest_.cpus = set_of(pin ? pin : at("vcpu"), "cpuset");
    for (const char* late : {"quota", "global_quota", "iothread_quota"}) {
      if (tuned(late)) ignore(fmt::format("<{}>: libvirt applies it only after QEMU has started.", late));
    }
    if (at("cputune/vcpupin")) ignore("<vcpupin>: no vCPU runs during the start.");
    LimitGroup group{.name = guest_.name.empty() ? "guest" : guest_.name,
                     .quota_us = tuned("emulator_quota"),
                     .period_us = tuned("emulator_period").value_or(100'000),
                     .shares = tuned("shares")};
    if (group.quota_us || group.shares) guest_.group = findings_.add(std::move(group));
  }

  const std::string& file_;
  const LineIndex& lines_;
  Element domain_;
  Findings& findings_;
  FoundGuest guest_;
};

}  // namespace

void read_libvirt(const std::string& file, const LineIndex& lines, pugi::xml_node domain,
                  Findings& findings) {
  LibvirtDomain(file, lines, domain, findings).read();
  findings.read_as(file, "a libvirt domain");
}

}  // namespace pinsim::host
