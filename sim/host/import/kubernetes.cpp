// Reads Kubernetes manifests: a pod's cgroups as the kubelet makes them, and KubeVirt's guests.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "sim/host/import/readers.hpp"
#include "sim/host/text.hpp"
#include "sim/scenario/tree.hpp"

namespace pinsim::host {
namespace {

const Node& at(const Node& node, std::string_view path) {
  static const Node absent;
  const Node* here = &node;
  for (const std::string& key : split(path, '.')) {
    here = here->find(key);
    if (!here) return absent;
  }
  return *here;
}

Field field(const Node& node, std::string_view name) {
  return {node.place.source ? node.place.source->name : "", node.place.line, std::string(name)};
}

// resource.Quantity, in which letter case matters: m is a thousandth and M a million.
std::optional<double> quantity(const Node& parent, std::string_view path) {
  const Node& node = at(parent, path);
  if (node.is_null()) return std::nullopt;
  if (const std::optional<Suffixed> value = split_suffix(stripped(node.text)); value && node.is_scalar()) {
    const std::string& suffix = value->suffix;
    if (suffix.empty()) return value->number;
    if (suffix == "m") return value->number / 1e3;
    if (suffix == "u") return value->number / 1e6;
    if (suffix == "n") return value->number / 1e9;
    if (suffix.size() == 1 && contains("kMGTPE", suffix))
      return value->number * std::pow(1000, *prefix_power(suffix[0]));
    if (suffix.size() == 2 && contains("KMGTPE", suffix.substr(0, 1)) && suffix[1] == 'i') {
      return value->number * std::pow(1024, *prefix_power(suffix[0]));
    }
  }
  field(node, path)
      .fail(fmt::format("'{}' is not a Kubernetes quantity, such as 500m, 1.5, 16G or 16Gi",
                        excerpt(flow_text(node))));
}

std::optional<std::int64_t> millicores(const Node& parent, std::string_view path) {
  const std::optional<double> cpus = quantity(parent, path);
  if (!cpus) return std::nullopt;
  if (*cpus > 1e5) field(at(parent, path), path).fail("that is over 100000 CPUs; a thousandth is a small m");
  return static_cast<std::int64_t>(std::ceil(*cpus * 1000 - 1e-7));  // 1.1 is not exactly 1100 thousandths
}

std::optional<Bytes> bytes(const Node& parent, std::string_view path) {
  const std::optional<double> size = quantity(parent, path);
  if (!size || *size == 0) return std::nullopt;
  return field(at(parent, path), path).bytes(*size, 1);
}

struct Resources {
  std::int64_t request_millicores = 0;
  std::optional<std::int64_t> limit_millicores;
  std::optional<Bytes> memory_limit_bytes;

  // A limit of 0 is none, and a missing request is the limit.
  static Resources of(const Node& owner) {
    Resources resources{.limit_millicores = millicores(owner, "resources.limits.cpu"),
                        .memory_limit_bytes = bytes(owner, "resources.limits.memory")};
    if (resources.limit_millicores == 0) resources.limit_millicores.reset();
    resources.request_millicores =
        millicores(owner, "resources.requests.cpu").value_or(resources.limit_millicores.value_or(0));
    if (resources.request_millicores > resources.limit_millicores.value_or(resources.request_millicores)) {
      field(at(owner, "resources.requests.cpu"), "resources.requests.cpu").fail("it is above the limit");
    }
    return resources;
  }

  // The whole has a limit only if both parts have one.
  template <class Combine>
  void include(const Resources& other, Combine combine) {
    const auto both = [&](std::optional<std::int64_t> mine, std::optional<std::int64_t> theirs) {
      return mine && theirs ? std::optional<std::int64_t>(combine(*mine, *theirs)) : std::nullopt;
    };
    request_millicores = combine(request_millicores, other.request_millicores);
    limit_millicores = both(limit_millicores, other.limit_millicores);
    memory_limit_bytes = both(memory_limit_bytes, other.memory_limit_bytes);
  }

  // MilliCPUToShares and MilliCPUToQuota.
  [[nodiscard]] LimitGroup group(std::string name) const {
    LimitGroup group{.name = std::move(name), .memory_limit_bytes = memory_limit_bytes};
    group.shares = std::clamp<std::int64_t>(request_millicores * 1024 / 1000, 2, 262'144);
    if (limit_millicores)
      group.quota_us = std::max<std::int64_t>(*limit_millicores * group.period_us / 1000, 1000);
    return group;
  }
};

void read_pod(const std::string& file, const std::string& name, const Node& spec, Findings& findings) {
  const auto larger = [](std::int64_t left, std::int64_t right) { return std::max(left, right); };
  const Node& containers = at(spec, "containers");
  if (!containers.is_list() || containers.children.empty())
    field(containers, "containers").fail("must list some");
  if (containers.children.size() + at(spec, "initContainers").children.size() > max_imported_groups) {
    field(containers, "containers").fail(fmt::format("the limit is {}", max_imported_groups));
  }

  // Init containers run one by one, beside the sidecars before them, and then the others all run together.
  std::vector<const Node*> running;
  Resources together{0, 0, 0};
  Resources pod = together;
  for (const Node& container : at(spec, "initContainers").children) {
    Resources peak = together;
    peak.include(Resources::of(container), std::plus());
    pod.include(peak, larger);
    if (at(container, "restartPolicy").text == "Always") {
      together = peak;
      running.push_back(&container);
    } else {
      findings.ignore(file + ": init containers, except that they count towards their pod's limits.");
    }
  }
  for (const Node& container : containers.children) {
    together.include(Resources::of(container), std::plus());
    running.push_back(&container);
  }
  pod.include(together, larger);

  const Resources own = Resources::of(spec);
  if (own.request_millicores > 0) pod.request_millicores = own.request_millicores;
  if (own.limit_millicores) pod.limit_millicores = own.limit_millicores;
  if (own.memory_limit_bytes) pod.memory_limit_bytes = own.memory_limit_bytes;
  const std::int64_t overhead = millicores(spec, "overhead.cpu").value_or(0);
  pod.include({overhead, overhead, bytes(spec, "overhead.memory").value_or(0)}, std::plus());

  const std::size_t parent = findings.add(pod.group(name));
  for (const Node* container : running) {
    LimitGroup group = Resources::of(*container).group(name + "-" + at(*container, "name").text);
    group.parent = parent;
    group.takes_guests = running.size() == 1;
    findings.add(std::move(group));
  }
  findings.assume(
      "The kubelet has its defaults: quotas on, a period of 100 ms, and no exclusive CPUs. Pods are "
      "siblings, without the cgroups of their QoS classes.");
}

void read_kubevirt(const std::string& file, const std::string& name, const Node& document, const Node& spec,
                   Findings& findings) {
  const Node& domain = at(spec, "domain");
  std::optional<Bytes> memory;
  for (const char* path : {"memory.guest", "resources.requests.memory", "resources.limits.memory"}) {
    if (!memory) memory = bytes(domain, path);
  }
  if (!memory) {
    field(document, "domain.memory.guest")
        .fail("is missing; if an instancetype sets it, import the running VirtualMachineInstance");
  }
  FoundGuest guest{.name = name, .zones = {{*memory}}};

  std::int64_t vcpus = 1;
  for (const char* path : {"cpu.sockets", "cpu.cores", "cpu.threads"}) {
    const Node& count = at(domain, path);
    if (!count.is_null()) vcpus *= std::max<std::int64_t>(1, field(count, path).whole(count.text, 0, 1024));
  }
  Resources resources = Resources::of(domain);
  if (vcpus == 1 && at(domain, "cpu.cores").is_null()) {
    vcpus = std::max(vcpus,
                     div_round_up(resources.limit_millicores.value_or(resources.request_millicores), 1000));
  }
  if (const std::optional<Bytes> page = bytes(domain, "memory.hugepages.pageSize")) {
    guest.pages = pages_of_size(*page, findings);
    guest.prealloc_threads = static_cast<int>(vcpus);
  }

  const auto is_sriov = [](const Node& interface) { return interface.find("sriov") != nullptr; };
  guest.devices = static_cast<int>(
      at(domain, "devices.gpus").children.size() + at(domain, "devices.hostDevices").children.size() +
      std::ranges::count_if(at(domain, "devices.interfaces").children, is_sriov));

  if (lower_case(at(domain, "cpu.dedicatedCpuPlacement").text) == "true") {
    resources.limit_millicores = resources.request_millicores = vcpus * 1000;
    findings.assume(
        file + ": dedicated CPUs act as a limit of as many, since only the kubelet knows which they are.");
  }
  if (resources.memory_limit_bytes)
    findings.ignore(file + ": the memory limit, which KubeVirt raises to fit the guest.");
  resources.memory_limit_bytes.reset();
  if (resources.request_millicores > 0 || resources.limit_millicores)
    guest.group = findings.add(resources.group(name));
  findings.add(std::move(guest));
  findings.read_as(file, "a KubeVirt guest");
}

}  // namespace

bool read_manifest(const std::string& file, const Node& document, Findings& findings) {
  const std::string kind = at(document, "kind").text;
  if (kind.ends_with("List")) {
    for (const Node& item : at(document, "items").children) {
      if (!read_manifest(file, item, findings)) findings.ignore(file + ": items with no `kind`.");
    }
    return true;
  }
  if (kind.empty()) return false;

  std::string name = at(document, "metadata.name").text;
  if (name.empty()) name = lower_case(kind);
  for (const char* path : {"spec", "spec.template.spec", "spec.jobTemplate.spec.template.spec",
                           "spec.virtualMachineTemplate.spec.template.spec", "template.spec"}) {
    const Node& spec = at(document, path);
    if (spec.find("containers")) {
      read_pod(file, name, spec, findings);
      findings.read_as(file, "a Kubernetes manifest");
    } else if (spec.find("domain") && lower_case(kind).starts_with("virtualmachine")) {
      read_kubevirt(file, name, document, spec, findings);
    } else {
      continue;
    }
    if (const Node& replicas = at(document, "spec.replicas"); !replicas.is_null() && replicas.text != "1") {
      findings.assume(fmt::format("{}: one replica of {} runs on this machine.", file, excerpt(name)));
    }
    return true;
  }
  findings.ignore(fmt::format("{}: every {}, which has no pod or guest.", file, excerpt(kind)));
  return true;
}

}  // namespace pinsim::host
