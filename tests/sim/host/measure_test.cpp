// The parts of `measure` that need no real host: planning, calibration, and finding one's cgroup.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "sim/host/measure/clearing.hpp"
#include "sim/host/measure/this_host.hpp"

namespace pinsim::host {
namespace {

using Purpose = Probe::Purpose;

const MemoryBudget roomy = {{0, GiB}, {1, GiB}};

// The smooth minimum at a softness of 0.2.
double smooth(double demand, double limit) {
  return std::pow(std::pow(demand, -5) + std::pow(limit, -5), -0.2);
}

TEST_CASE("probes climb each node by doubling, on cores of their own first") {
  const Topology topology(MachineSpec{.nodes = 2, .cores_per_node = 3, .threads_per_core = 2});
  std::vector<IndexSet> ladder;
  for (const Probe& probe : plan_probes(topology, topology.online, roomy)) {
    if (probe.purpose == Purpose::local && probe.memory_node == 1) ladder.push_back(probe.cpus);
    if (probe.purpose == Purpose::siblings) CHECK(probe.cpus == IndexSet{0, 6});
  }
  CHECK(ladder == std::vector<IndexSet>{{3}, {3, 4}, {3, 4, 5, 9}, {3, 4, 5, 9, 10, 11}});
}

TEST_CASE("probes keep to the allowed CPUs, and to as many threads as the memory can serve") {
  const Topology topology(MachineSpec{});
  const IndexSet allowed = {1, 2, 3, 4, 5, 20};
  for (const Probe& probe : plan_probes(topology, allowed, {{0, 24 * MiB}, {1, 16 * MiB}})) {
    CHECK(std::ranges::includes(allowed, probe.cpus));
    if (probe.memory_node) CHECK(probe.cpus.size() <= (probe.memory_node == 0 ? 3 : 2));
  }
  CHECK_THROWS_WITH(plan_probes(topology, allowed, {}), doctest::Contains("--memory-share"));
}

TEST_CASE("calibration recovers the limits that made the rates") {
  MachineSpec machine;  // 2 nodes of 16 cores with 2 threads, at a distance of 21
  const Topology topology(machine);
  std::vector<Probe> probes = plan_probes(topology, topology.online, roomy);
  for (Probe& probe : probes) {
    const auto threads = static_cast<double>(probe.cpus.size());
    const double each = probe.purpose == Purpose::remote ? 6e9 / (1 + 0.5 * 1.1) : 6e9;
    const double demand = threads <= 16 ? threads * each : threads / 2 * std::min(2 * each, 7e9);
    switch (probe.purpose) {
      case Purpose::local: probe.rate = smooth(demand, 40e9); break;
      case Purpose::siblings: probe.rate = 7e9; break;
      case Purpose::remote: probe.rate = smooth(demand, 15e9); break;
      case Purpose::all_nodes: probe.rate = smooth(demand, 60e9); break;
      case Purpose::small_pages: probe.rate = 4096 / (4096 / 6e9 + 900e-9); break;
    }
  }
  Remarks remarks;
  calibrate(machine, probes, remarks);
  const auto near = [](double value) { return doctest::Approx(value).epsilon(0.01).scale(0); };
  CHECK(machine.bandwidth.thread == near(6e9));
  CHECK(*machine.bandwidth.core == near(7e9));
  CHECK(machine.bandwidth.node == near(40e9));
  CHECK(machine.bandwidth.softness == near(0.2));
  CHECK(machine.bandwidth.link == near(15e9));
  CHECK(machine.bandwidth.remote_penalty == near(0.5));
  CHECK(*machine.bandwidth.machine == near(60e9));
  CHECK(*machine.costs.own(&SoftwareCosts::fault_ns) == near(900));
  CHECK(remarks.notes.empty());
}

TEST_CASE("what the probes cannot tell is called a guess") {
  MachineSpec machine{.nodes = 1, .cores_per_node = 2, .threads_per_core = 1};
  const Topology topology(machine);
  std::vector<Probe> probes = plan_probes(topology, topology.online, {{0, GiB}});
  for (Probe& probe : probes) probe.rate = 30e9 * static_cast<double>(probe.cpus.size());
  Remarks remarks;
  calibrate(machine, probes, remarks);
  CHECK(machine.bandwidth.node > 60e9);
  CHECK_FALSE(machine.costs.own(&SoftwareCosts::fault_ns));  // small pages were as fast as huge ones
  CHECK(remarks.notes.size() == 2);
}

TEST_CASE("a controller is found in version 1 if it is mounted there, and otherwise in version 2") {
  const std::string mounts =
      "30 24 0:26 / /sys/fs/cgroup/unified rw shared:5 - cgroup2 cgroup2 rw\n"
      "31 24 0:27 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
      "32 24 0:28 /docker/a /sys/fs/cgroup/cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n";
  const std::string memberships = "3:cpuset:/\n2:cpu,cpuacct:/docker/a/job\n0::/user.slice/a:b.scope\n";
  CHECK(find_cgroup("cpu", mounts, memberships)->directory == "/sys/fs/cgroup/cpu,cpuacct/job");
  CHECK(find_cgroup("memory", mounts, memberships)->directory ==
        "/sys/fs/cgroup/unified/user.slice/a:b.scope");
  CHECK(find_cgroup("memory", mounts, memberships)->is_version_2);
  CHECK_FALSE(find_cgroup("cpu", mounts, "2:cpu,cpuacct:/elsewhere\n"));
}

TEST_CASE("a release picks the kernel's switches") {
  CHECK(kernel_keys("5.3.18-150300", 250)["base"] == "linux-4.19");
  CHECK(kernel_keys("6.1.0-13-amd64", 250)["base"] == "linux-5.14");
  CHECK(kernel_keys("6.16.4", 1000) ==
        Json{{"base", "linux-6.18"}, {"hz", 1000}, {"throttle_on_user_return", false}});
  CHECK_FALSE(kernel_keys("7.0", 100).contains("throttle_on_user_return"));
}

}  // namespace
}  // namespace pinsim::host
