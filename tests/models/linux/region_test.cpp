#include "models/linux/region.hpp"

#include <doctest/doctest.h>

#include "tests/models/linux/task_rig.hpp"

namespace pinsim {
namespace {

using Policy = NumaSpec::Policy;

// Two nodes of 1 GiB; CPU 0 is on node 0.
struct RegionRig : TaskRig {
  using TaskRig::TaskRig;

  void fill(Region& region) {
    spawn([&region](Task& task) { return region.populate(task, {0, region.size()}); });
    run();
  }
  [[nodiscard]] Bytes used(int node) const { return GiB - system.memory.free_bytes(node); }
};

TEST_CASE("each policy fills its nodes in order") {
  struct Case {
    NumaSpec numa;
    Bytes on_node_0;
    Bytes on_node_1;
    bool fits;
  };
  for (const Case& expected : {Case{{}, GiB, 512 * MiB, true},
                               {{Policy::preferred, IndexSet{1}}, 512 * MiB, GiB, true},
                               {{Policy::interleave}, 768 * MiB, 768 * MiB, true},
                               {{Policy::bind, IndexSet{1}}, 0, GiB, false}}) {
    RegionRig rig;
    Region region(rig.process, {.size = 1536 * MiB, .numa = expected.numa});
    rig.fill(region);
    CHECK(rig.used(0) == expected.on_node_0);
    CHECK(rig.used(1) == expected.on_node_1);
    CHECK(region.shortage().empty() == expected.fits);
    region.release();
    CHECK(rig.used(0) + rig.used(1) == 0);
  }
}

TEST_CASE("a full node spills to the nearest one") {
  const Topology topology({.nodes = 3, .distances = {{10, 30, 20}, {30, 10, 20}, {20, 20, 10}}});
  CHECK(Zonelists(topology, {}, std::nullopt).order(0, 0) == std::vector{0, 2, 1});
  CHECK(Zonelists(topology, {}, IndexSet{1}).order(0, 0) == std::vector{1});
}

TEST_CASE_FIXTURE(RegionRig, "two threads that fault on one gigantic page clear it once") {
  Region region(process, {.size = GiB, .pages = PageKind::gigantic});
  std::vector<Nanos> ends;
  for (const Bytes start : {Bytes{0}, 512 * MiB}) {
    spawn([&, start](Task& task) -> Stretch {
      co_await region.populate(task, {start, start + slab_bytes});
      ends.push_back(task.now());
    });
  }
  run();
  CHECK(ends == std::vector<Nanos>{GiB, GiB});  // a byte a nanosecond
  CHECK(used(0) == GiB);
}

TEST_CASE("runs of small pages have the machine's mean length") {
  for (const double pages : {1.0, 7.3, 64.0, 400.0}) {
    MachineSpec machine = round_machine();
    machine.costs.own(&SoftwareCosts::small_page_run) = pages;
    RegionRig rig(machine);
    Region region(rig.process, {.size = GiB, .pages = PageKind::small});
    rig.fill(region);
    int runs = 0;
    for (Bytes at = 0; at < GiB; at = region.run_end(at)) ++runs;
    CHECK(runs == doctest::Approx(262'144 / pages).epsilon(0.002));
  }
}

TEST_CASE("reading before writing splits a transparent huge page, on kernels that do so") {
  for (const bool splits : {true, false}) {
    RegionRig rig;
    rig.kernel.zero_page_write_splits = splits;
    Region region(rig.process, {.size = slab_bytes});
    rig.spawn(
        [&](Task& task) { return region.touch(task, {0, slab_bytes}, Region::Access::read_then_write); });
    rig.run();
    CHECK(region.present(0));
    CHECK(region.huge_at(0) != splits);
  }
}

}  // namespace
}  // namespace pinsim
