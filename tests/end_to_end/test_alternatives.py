"""The switches of vm_start, against closed forms."""

import unittest

from guests import GIB, MIB, acquisitions, guest, host, start, used_gib
from harness import pinsim

PAGES = 2 * GIB // 4096  # of the default guest
SLABS = 2 * GIB // (2 * MIB)
UNLOCKED = {"accounting": "atomic"}  # no writer comes between the threads


class Accounting(unittest.TestCase):
    def test_write_locks(self):
        for keys, writes in [({}, SLABS), ({"locked_vm_cache": 16384}, PAGES // 16384),
                             ({"accounting": "upfront"}, 1), ({"accounting": "atomic"}, 0)]:
            with self.subTest(keys):
                job = guest(threads=4, **keys)
                self.assertEqual((acquisitions(job, "write"), job["locked_bytes"]), (writes, 2 * GIB))

    def test_without_writers_threads_scale_with_no_cache(self):
        for accounting in ("upfront", "atomic"):
            self.assertAlmostEqual(guest(threads=8, accounting=accounting)["pin_s"], 2 / 8, 4)

    def test_a_virtual_iommu_pins_and_charges_for_each_device_and_clears_once(self):
        for viommu, times in ((False, 1), (True, 3)):
            job = guest(host({"pin_page": "100ns"}), devices=3, viommu=viommu)
            self.assertEqual((job["locked_bytes"], job["memlock_needed_bytes"]), (times * 2 * GIB,) * 2)
            self.assertEqual(job["iommu"]["pages_2m"], times * SLABS)
            self.assertAlmostEqual(job["time_s"], 2 + times * PAGES * 100e-9, 4)


class Walks(unittest.TestCase):
    def test_start_up_grows_with_the_guest_only_while_kvm_sets_up_reverse_maps(self):
        for kernel, expected_s in (("linux-5.14", 0.02), ("linux-5.15", 0)):
            self.assertAlmostEqual(guest(host({"qemu_per_gib": "10ms"}, kernel=kernel))["qemu_s"], expected_s, 4)

    def test_a_folio_is_checked_once_if_it_is_huge_though_each_page_is_walked(self):
        machine = host({"walk_hugetlb": "300ns", "walk_small": "300ns", "pin_page": "100ns"})
        for pages, folios, steps in (("hugetlb", False, PAGES), ("hugetlb", True, SLABS),
                                     ("4k", True, PAGES)):
            job = guest(machine, pages=pages, folios=folios, prealloc_threads=1)
            self.assertAlmostEqual(job["pin_s"], PAGES * 300e-9 + steps * 100e-9, 6)

    def test_folios_clear_no_faster(self):
        self.assertAlmostEqual(guest(folios=True)["pin_s"], 2, 4)

    def test_lockless_pinning_spares_the_read_lock_only_for_present_pages(self):
        def reads(lockless, prealloc_threads):
            job = guest(host({"walk_hugetlb": "100ns"}), pages="hugetlb", threads=4, lockless=lockless,
                        prealloc_threads=prealloc_threads, prealloc_method="populate", **UNLOCKED)
            return acquisitions(job, "read") - prealloc_threads
        self.assertEqual([reads(mode, 1) for mode in ("off", "caller", "all")], [SLABS, SLABS * 3 // 4, 0])
        self.assertEqual(reads("all", 0), SLABS)


class Chunks(unittest.TestCase):
    def test_min_chunk_limits_the_threads(self):
        job = guest(threads=8, min_chunk="512MiB", **UNLOCKED)
        self.assertEqual((job["threads_used"], job["threads_capped_by"]), (4, "size"))
        self.assertAlmostEqual(job["pin_s"], 0.5, 4)

    def test_cuts_inside_gigantic_pages_make_smaller_mappings(self):
        # The call for 0-2 GiB is cut every 256 MiB, and that for 2-14 GiB at 3, 4.5, 6 GiB and so on.
        for align, split_pages in (("2MiB", 2 + 4), ("1GiB", 0)):
            iommu = guest(memory="14GiB", pages="gigantic", threads=2, align=align)["iommu"]
            self.assertEqual((iommu["pages_1g"], iommu["pages_2m"], iommu["pages_4k"]),
                             (14 - split_pages, split_pages * 512, 0))

    def test_the_vmms_threads_take_turns_unless_the_containers_lock_goes(self):
        serial, parallel = (guest(threads=4, threads_in="vmm", container_lock=lock, **UNLOCKED)
                            for lock in (True, False))
        self.assertAlmostEqual(serial["pin_s"], 2, 4)
        self.assertEqual(serial["limited_by"], "iommu_lock")
        self.assertAlmostEqual(parallel["pin_s"], 2 / 4, delta=0.05)  # mapping their stacks waits for batches
        self.assertEqual(parallel["locked_bytes"], 2 * GIB)


class Helpers(unittest.TestCase):
    def test_a_pool_saves_creating_and_moving_them(self):
        machine = host({"thread_create": "3ms", "cgroup_attach": "2ms"}, cgroups={"vm": {}})
        for helpers, cost in (({}, 0.003), ({"charge": "join"}, 0.005),
                              ({"charge": "join", "pool": True}, 0)):
            job = guest(machine, threads=4, cgroup="vm", helpers=helpers, **UNLOCKED)
            self.assertAlmostEqual(job["cpu_s"], 2 + 3 * cost, 4)

    def test_threads_inside_the_cgroup_are_held_to_its_quota(self):
        machine = host(cgroups={"vm": {"quota": "10ms", "period": "10ms"}})
        for keys in ({"helpers": {"charge": "join", "cap_by_quota": False}},
                     {"threads_in": "vmm", "container_lock": False}):
            job = guest(machine, threads=4, cgroup="vm", **keys, **UNLOCKED)
            self.assertAlmostEqual(job["pin_s"], 2, delta=0.05)

    def test_they_follow_a_policy_on_the_memory_and_only_on_request_one_on_the_threads(self):
        # A caller that clears remotely does two chunks of 128 MiB while each helper does three.
        for set_by, follows, expected in (("mbind", False, [0, 1.375]), ("set_mempolicy", True, [0, 1.375]),
                                          ("set_mempolicy", False, [1.125, 0.25])):
            done = start(memory="1408MiB", threads=4, numa={"policy": "bind", "nodes": 1, "set_by": set_by},
                         helpers={"follow_memory_policy": follows}, **UNLOCKED)
            self.assertEqual(used_gib(done), expected)

    def test_they_keep_to_the_cpusets_nodes_only_on_request_or_inside_it(self):
        for helpers, expected in (({}, [1.125, 0.25]), ({"follow_cpuset": True}, [0, 1.375]),
                                  ({"charge": "join"}, [0, 1.375])):
            done = start(host(cgroups={"vm": {"mems": 1}}), memory="1408MiB", threads=4, cgroup="vm",
                         helpers=helpers, **UNLOCKED)
            self.assertEqual(used_gib(done), expected)

    def test_they_escape_the_memory_limit_unless_they_are_charged(self):
        machine = host(cgroups={"vm": {"memory_limit": "1GiB"}})  # the caller's own quarter fits
        for helpers, status in (({}, "ok"), ({"charge_memory": True}, "enomem"),
                                ({"charge": "join"}, "enomem")):
            job = guest(machine, threads=4, cgroup="vm", helpers=helpers, **UNLOCKED)
            self.assertEqual(job["status"], status)


class Preallocation(unittest.TestCase):
    def test_zones_in_turn_or_together_and_from_near_or_far(self):
        for far_cpus, together, expected in (("0-7", False, 1 + 1.5), ("0-7", True, 1.5),
                                             ("8-15", False, 1 + 1), ("8-15", True, 1)):
            done = start(prealloc_threads=2, prealloc_method="populate", zones_together=together, zones=[
                {"memory": "2GiB", "numa": {"policy": "bind", "nodes": 0}},
                {"memory": "2GiB", "numa": {"policy": "bind", "nodes": 1}, "prealloc_cpus": far_cpus}])
            job = done["jobs"]["guest"]
            self.assertAlmostEqual(job["prealloc_s"], expected, 4)
            self.assertEqual((job["prealloc_threads_used"], job["locked_bytes"]),
                             (4 if together else 2, 4 * GIB))
            self.assertEqual((used_gib(done), done["nodes"]["1"]["remote_share"]),
                             ([2, 2], far_cpus == "0-7"))

    def test_its_cpus_choose_the_node_unless_a_cpuset_forbids_them(self):
        self.assertEqual(used_gib(start(prealloc_threads=2, prealloc_cpus="8-15")), [0, 2])
        done = start(host(cgroups={"vm": {"cpus": "0-7"}}), cgroup="vm", prealloc_threads=2,
                     prealloc_cpus="8-15")
        self.assertEqual(used_gib(done), [2, 0])
        self.assertIn("outside the cpuset", done["warnings"][0])

    def test_without_the_barrier_each_populate_holds_up_the_next_threads_stack(self):
        together, alone = (guest(host({"thread_create": "40us"}), prealloc_threads=4,
                                 prealloc_method="populate", prealloc_barrier=barrier)
                           for barrier in (True, False))
        self.assertAlmostEqual(together["prealloc_s"], 2 / 4, delta=0.01)
        self.assertAlmostEqual(alone["prealloc_s"], 2, delta=0.01)
        self.assertEqual(alone["limited_by"], "mmap_lock")

    def test_touching_thp_splits_it_and_every_thread_interrupts_the_others(self):
        for kernel, method, splits in (("linux-5.14", "touch", True), ("linux-5.14", "populate", False),
                                       ("linux-6.18", "touch", False)):
            job = guest(host({"fault": "1us", "tlb_interrupt": "2us"}, kernel=kernel), prealloc_threads=4,
                        prealloc_method=method)
            faults_s = PAGES * (1e-6 + 3 * 2e-6) if splits else SLABS * 1e-6
            self.assertAlmostEqual(job["prealloc_s"], (2 + faults_s) / 4, delta=0.005)
            self.assertEqual(job["iommu"]["pages_4k"], PAGES if splits else 0)


class Fragmentation(unittest.TestCase):
    def test_each_fault_may_wait_for_compaction(self):
        job = guest(host({"compaction": "3ms"}), fragmentation={"compaction_share": 1})
        self.assertAlmostEqual(job["pin_s"], 2 + SLABS * 0.003, 4)

    def test_small_pages_each_take_a_fault_and_make_short_runs(self):
        job = guest(host({"fault": "1us", "trap_share": 0, "small_page_run": 64}),
                    fragmentation={"small_page_share": 0.25})
        small = job["iommu"]["pages_4k"]
        self.assertAlmostEqual(small / PAGES, 0.25, delta=0.05)  # 3.7 standard deviations
        self.assertEqual(small + 512 * job["iommu"]["pages_2m"], PAGES)
        self.assertEqual(acquisitions(job, "write"), small // 64 + job["iommu"]["pages_2m"])
        self.assertAlmostEqual(job["pin_s"], 2 + (small + job["iommu"]["pages_2m"]) * 1e-6, 4)


class Remarks(unittest.TestCase):
    def remarks(self, machine="xeon-8167m", **keys):
        job = {"type": "vm_start", "memory": "256MiB", "threads": 2, **keys}
        return pinsim("run", "-", stdin={"machine": machine, "jobs": {"guest": job}}).stderr

    def test_what_no_table_backs_says_so(self):
        self.assertNotIn("not validated", self.remarks())
        for keys in [{"lockless": "all"}, {"accounting": "atomic"}, {"threads_in": "vmm"},
                     {"align": "1GiB"}, {"min_chunk": "1GiB"}, {"threads": 64},
                     {"devices": 2, "viommu": True}, {"fail_at": 0},
                     {"zones": [{"memory": "256MiB"}]}, {"fragmentation": {"compaction_share": 0.1}},
                     {"prealloc_threads": 2, "prealloc_barrier": False}, {"helpers": {"charge": "join"}},
                     {"instances": 2}, {"helpers": {"follow_cpuset": True}}, {"machine": "generic"}]:
            with self.subTest(keys):
                self.assertIn("not validated", self.remarks(**keys))

    def test_keys_that_contradict_each_other_are_refused(self):
        zone = {"memory": "1GiB"}
        for keys, cause in [({"zones": [zone]}, "zones add up to 1 GiB"),
                            ({"zones": [zone] * 129}, "limit is 128 zones"),
                            ({"zones": [zone] * 2, "numa": {"policy": "interleave"}}, "its own `numa`"),
                            ({"align": "3MiB"}, "multiple of 2 MiB"), ({"prealloc_cpus": 999}, "999"),
                            ({"fail_at": "2GiB"}, "past the end"),
                            ({"fail_at": 0, "devices": 0}, "nothing is pinned")]:
            with self.subTest(cause):
                scenario = {"jobs": {"guest": {"type": "vm_start", "memory": "2GiB", **keys}}}
                self.assertIn(cause, pinsim("run", "-", stdin=scenario, status=2).stderr)
