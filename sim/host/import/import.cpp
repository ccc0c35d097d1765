#include "sim/host/import/import.hpp"

#include "sim/host/import/compose.hpp"
#include "sim/host/import/readers.hpp"
#include "sim/scenario/yaml.hpp"

namespace pinsim::host {

Imported import_files(const std::vector<std::string>& paths) {
  Findings findings;
  std::map<std::string, ImportedJob> origins;
  for (const std::string& path : paths) {
    read_path(path, findings);
    const std::string kind = findings.sources.empty() ? "" : findings.sources.back();
    const std::string format = kind.ends_with("libvirt domain")        ? "libvirt"
                               : kind.ends_with("command line")        ? "qemu"
                               : kind.ends_with("KubeVirt guest")      ? "kubevirt"
                               : kind.ends_with("Kubernetes manifest") ? "kubernetes"
                                                                       : "cgroup";
    for (const FoundGuest& guest : findings.guests) origins.insert({guest.name, {guest.name, format, path}});
    for (const LimitGroup& group : findings.groups)
      origins.insert({group.name, {group.name, format, path, true}});
  }
  Json scenario = compose(findings);
  if (scenario.contains("jobs")) scenario["assumptions"] = findings.assumed;
  check_composed(scenario);
  Imported imported{parse_yaml(to_yaml(scenario), {.name = "the imported scenario", .has_lines = false})};
  if (const Node* jobs = imported.document.find("jobs")) {
    for (const Node& job : jobs->children) imported.jobs.push_back(origins[job.name]);
  }
  return imported;
}

}  // namespace pinsim::host
