"""Clearing, faults, the allocator, pools, VMMs and teardown, against closed forms."""

import unittest

from guests import GIB, MIB, guest, host, start, used_gib
from harness import run

PAGES = GIB // 4096


def changed(on, **keys):
    on["machine"] |= {**keys, "bandwidth": on["machine"]["bandwidth"] | keys.get("bandwidth", {})}
    return on


def touched(on, **keys):
    return run(on | {"jobs": {"fill": {"type": "touch_memory", "memory": "1GiB", "cpus": "0-7",
                                       **keys}}})["jobs"]["fill"]


def instant(costs=None, **scenario):
    """A host on which clearing takes no time to speak of."""
    return changed(host(costs, **scenario), bandwidth={"thread": "900TiB/s", "node": "900TiB/s"})


class Clearing(unittest.TestCase):
    def test_the_kernel_and_the_page_size_choose_the_speed(self):
        gains = {"ascending_gain": 2, "extent_gain": 4, "long_extent_gain": 8}
        for kernel, pages, seconds in [("6.6", "hugetlb", 1), ("4.9", "hugetlb", 1 / 2), ("6.6", "gigantic", 1 / 2),
                                       ("7.0", "thp", 1 / 4), ("7.0", "gigantic", 1 / 8), ("7.0", "4k", 1),
                                       ("debian-12", "thp", 1 / 2 + 512e-4), ("ubuntu-26.04", "thp", 1 / 2),
                                       ("7.2.0-1-generic", "thp", 1 / 4), ("debian-12", "hugetlb", 1)]:
            with self.subTest(kernel=kernel, pages=pages):
                on = changed(host({"clear_again": "100us"}, kernel=kernel), bandwidth=gains)
                self.assertAlmostEqual(touched(on, pages=pages)["time_s"], seconds, 3)

    def test_threads_on_one_die_share_its_limit(self):
        for cpus, pages, seconds in [("0-1", "thp", 2 / 1.25), ("0,4", "thp", 1), ("0-1", "gigantic", 1)]:
            on = changed(host(kernel="7.0"), llcs_per_node=2,
                         bandwidth={"die": "1.25GiB/s", "extent_gain": 1, "long_extent_gain": 1})
            self.assertAlmostEqual(touched(on, threads=2, cpus=cpus, pages=pages)["time_s"], seconds, 2)

    def test_the_nodes_of_a_socket_share_its_link(self):
        on = changed(host(), nodes=4, nodes_per_socket=2, distances=[], bandwidth={"link": "0.5GiB/s"})
        jobs = {f"fill{node}": {"type": "touch_memory", "memory": "1GiB", "cpus": 8 * node,
                                "numa": {"policy": "bind", "nodes": node + 2}} for node in (0, 1)}
        self.assertAlmostEqual(run(on | {"jobs": jobs})["jobs"]["fill1"]["time_s"], 4, 2)

    def test_clears_vary_about_their_mean(self):
        job = guest(host({"clear_spread": 0.1}))
        self.assertAlmostEqual(job["time_s"], 2, delta=4 * 0.1 * 2 / 1024 ** 0.5)
        self.assertGreater(job["locks"]["mmap_lock"]["read"]["hold_max_s"], 1.15 / 512)

    def test_consecutive_seeds_start_a_job_on_each_node(self):
        times = [guest(host(seed=seed), cpus="0-15", numa={"policy": "bind", "nodes": 0})["time_s"]
                 for seed in (1, 2, 3)]
        self.assertEqual([round(time, 2) for time in times], [2, 3, 2])


class Faults(unittest.TestCase):
    COSTS = {"fault": "1us", "trap_share": 0.25, "zero_page": "2us", "shared_page": "4us", "tlb_interrupt": "8us"}

    def test_what_a_small_page_costs(self):
        for keys, each_us in [({"prealloc_method": "populate"}, 0.75), ({"prealloc_method": "touch"}, 3),
                              ({"prealloc_method": "touch", "backing": "memfd"}, 5),
                              ({"prealloc_method": "touch", "prealloc_threads": 2}, (3 + 8) / 2),
                              ({"prealloc_method": "touch", "prealloc_threads": 4, "cpus": 0}, 3)]:
            with self.subTest(**keys):
                job = guest(instant(self.COSTS),
                            **{"memory": "1GiB", "pages": "4k", "prealloc_threads": 1, "devices": 0, **keys})
                self.assertAlmostEqual(job["time_s"] / PAGES * 1e6, each_us, delta=0.02 * each_us)

    def test_each_serial_resource_caps_the_rate(self):
        for costs, keys, serial_ns, cause in [
                ({"zone_page": "500ns"}, {}, 500, "page_allocator_lock"),
                ({"lru_page": "500ns"}, {}, 500, "page_allocator_lock"),
                ({"line_llc": "250ns", "lines_per_fault": 2}, {}, 500, "mmap_lock")]:
            with self.subTest(**costs):
                job = touched(instant({"fault": "1us", **costs}), threads=8, pages="4k", **keys)
                self.assertAlmostEqual(job["time_s"] / (8 * PAGES) * 1e9, serial_ns, delta=15)
                self.assertEqual(job["limited_by"], cause)

    def test_a_shared_files_locks_cap_the_rate(self):
        job = guest(instant({"line_llc": "250ns"}), memory="1GiB", backing="memfd", prealloc_threads=8, devices=0,
                    prealloc_method="populate")
        self.assertAlmostEqual(job["time_s"] / PAGES * 1e9, 500, delta=25)

    def test_cgroups_have_their_own_lru_locks_from_5_11(self):
        for kernel, serial_ns in [("5.10", 1000), ("5.11", 500)]:
            on = instant({"lru_page": "500ns"}, kernel=kernel, cgroups={"each": {}})
            job = touched(on, pages="4k", instances=2, cgroup="each", per_instance="cgroup")
            self.assertAlmostEqual(job["time_s"] / PAGES * 1e9, serial_ns, delta=10)

    def test_hugetlb_faults_leave_mmap_lock_later_than_others(self):
        def holds(kernel, pages):
            return touched(host(kernel=kernel), pages=pages)["locks"]["mmap_lock"]["read"]["acquisitions"]
        self.assertEqual([holds("6.3", "thp"), holds("6.8", "thp"), holds("6.8", "hugetlb"), holds("6.9", "hugetlb")],
                         [512, 0, 512, 0])


class Pinning(unittest.TestCase):
    PRESENT = {"prealloc_threads": 1, "prealloc_method": "populate"}

    def test_walks_in_one_gib_of_thp_take_turns_at_its_pmd_lock(self):
        for kernel, pages, turns in [("5.14", "thp", 4), ("5.14", "hugetlb", 1), ("6.6", "thp", 1)]:
            on = instant({"walk_thp": "1us", "walk_hugetlb": "1us"}, kernel=kernel)
            job = guest(on, memory="1GiB", pages=pages, threads=4, accounting="atomic", **self.PRESENT)
            self.assertAlmostEqual(job["pin_s"], turns * PAGES / 4 * 1e-6, delta=0.003)

    def test_a_thread_that_starts_on_an_idle_cpu_has_a_cold_clock(self):
        on = instant({"pin_page": "1us", "clock_ramp": "100ms", "idle_clock": 0.5})
        self.assertAlmostEqual(guest(on, **self.PRESENT)["pin_s"], 2 * PAGES * 1e-6 + 0.05, delta=0.002)

    def test_readers_of_single_pages_queue_for_the_locks_cache_line(self):
        job = guest(instant({"line_llc": "500ns", "gup_call": "100ns"}), memory="512MiB", pages="hugetlb", threads=4,
                    batch_pages=1,
                    accounting="atomic", **self.PRESENT)
        self.assertAlmostEqual(job["pin_s"], PAGES / 2 * 1e-6, delta=0.003)

    def test_old_kernels_pin_a_page_at_a_time(self):
        self.assertEqual(guest(host(kernel="5.10"), memory="2MiB")["locks"]["mmap_lock"]["read"]["acquisitions"], 512)

    def test_bars_are_mapped_by_huge_pages_where_kernel_and_vmm_allow(self):
        for kernel, vmm, steps in [("6.14", "qemu-9.2", PAGES), ("6.15", "qemu-9.1", PAGES), ("6.15", "qemu-9.2", 512)]:
            job = guest(host({"bar_page": "1us"}, kernel=kernel), vmm=vmm, devices=2, bar_memory="1GiB")
            self.assertAlmostEqual(job["bars_s"], 2 * steps * 1e-6, 5)


class Teardown(unittest.TestCase):
    COSTS = {"iommu_lookup": "1us", "unpin_page": "2us", "free_page": "4us", "free_thp": "1ms", "free_hugetlb": "2ms",
             "shared_page": "1us"}

    def test_it_is_in_the_end_and_not_in_the_time(self):
        for kernel, keys, unmap_s, free_s in [("6.16", {}, 3e-6 * PAGES, 0.512), ("6.16", {"devices": 0}, 0, 0),
                                              ("6.18", {"pages": "hugetlb"}, 1e-6 * PAGES + 1024e-6, 1.024),
                                              ("6.18", {"pages": "gigantic"}, 1e-6 * PAGES + 1024e-6, 0.002),
                                              ("6.18", {"pages": "4k"}, 3e-6 * PAGES, 4e-6 * PAGES),
                                              ("6.18", {"backing": "memfd"}, 3e-6 * PAGES, 5e-6 * PAGES)]:
            with self.subTest(kernel=kernel, **keys):
                done = start(host(self.COSTS, kernel=kernel), memory="1GiB", teardown=True, **keys)
                job = done["jobs"]["guest"]
                self.assertAlmostEqual(job["unmap_s"], unmap_s, 4)
                self.assertAlmostEqual(job["teardown_s"], unmap_s + free_s, 4)
                self.assertAlmostEqual(job["end_s"] - job["time_s"], job["teardown_s"], 6)
                self.assertEqual((job["locked_bytes"], used_gib(done)), (0, [0, 0]))

    def test_a_neighbour_frees_on_one_thread(self):
        job = touched(host(self.COSTS), threads=3, teardown=True)
        self.assertEqual([round(job[name], 3) for name in ("time_s", "teardown_s")], [1, 3 * 0.512])


class Pools(unittest.TestCase):
    def test_a_guest_that_does_not_fit_says_what_it_needs_and_what_is_free(self):
        for pool, keys, reason in [
                ({"hugetlb_pool": "512MiB"}, {"pages": "hugetlb"},
                 "2 GiB of hugetlb pages needed; 1 GiB are free on nodes 0-1"),
                ({"gigantic_pool": "1GiB"}, {"pages": "gigantic", "numa": {"policy": "bind", "nodes": 1}},
                 "2 GiB of hugetlb pages needed; 1 GiB are free on node 1"),
                ({"dev_shm": "64MiB"}, {"backing": "dev_shm"}, "2 GiB needed in /dev/shm; 64 MiB are free"),
                ({"hugetlb_pool": "15.5GiB"}, {}, "2 GiB of memory needed; 1 GiB are free on nodes 0-1")]:
            with self.subTest(**pool):
                job = guest(changed(host(), **pool), **keys)
                self.assertEqual((job["status"], job["reason"]), ("enomem", reason))

    def test_a_small_pool_sends_pages_to_the_other_node(self):
        self.assertAlmostEqual(guest(changed(host(), hugetlb_pool="1GiB"), pages="hugetlb")["time_s"], 1 + 1.5, 3)

    def test_dev_shm_is_shared_and_given_back(self):
        first = {"type": "vm_start", "memory": "2GiB", "backing": "dev_shm"}
        for teardown, status in [(False, "enomem"), (True, "ok")]:
            on = changed(host(jobs={"first": first | {"teardown": teardown}}), dev_shm="3GiB")
            self.assertEqual(guest(on, backing="dev_shm", after="first")["status"], status)

    def test_with_no_size_the_result_says_what_to_reserve(self):
        done = start(pages="hugetlb")
        self.assertEqual(done["jobs"]["guest"]["hugetlb_needed_bytes"], 2 * GIB)
        self.assertIn("reserve 1024 hugetlb pages of 2 MiB", " ".join(done["notes"]))


class Vmms(unittest.TestCase):
    def test_caps_on_threads(self):
        on = changed(host(), cores_per_node=32, memory_per_node="64GiB")
        for vmm, memory, threads in [(None, 8192, 40), ("qemu-10.2", 8192, 16), ("QEMU 11.0.1", 8192, 32),
                                     ("qemu-8.2", 256, 4),
                                     ("cloud-hypervisor-48", 12288, 3), ("cloud-hypervisor-v37.0", 12288, 1)]:
            with self.subTest(vmm):
                job = guest(on, vmm=vmm, memory=f"{memory * MIB}B", prealloc_threads=40, devices=0, pages="hugetlb")
                self.assertEqual(job["prealloc_threads_used"], threads)

    def test_who_populates(self):
        for kernel, vmm, populates in [("5.14", None, False), ("5.18", None, True), ("rhel-9", None, True),
                                       ("5.14", "qemu-7.0", True), ("5.10", "qemu-9.0", False),
                                       ("6.1", "qemu-6.2", False)]:
            with self.subTest(kernel=kernel, vmm=vmm):
                job = guest(host(kernel=kernel), vmm=vmm, prealloc_threads=1, devices=0, pages="hugetlb")
                self.assertEqual(job["locks"]["mmap_lock"]["read"]["acquisitions"], 1 if populates else 1024)

    def test_only_a_vmm_with_contexts_pins_its_threads(self):
        keys = {"cpus": "0-15", "prealloc_threads": 1, "prealloc_cpus": "8-15", "pages": "hugetlb", "devices": 0}
        self.assertEqual([used_gib(start(vmm=vmm, **keys)) for vmm in ("qemu-7.1", "qemu-7.2")], [[2, 0], [0, 2]])

    def test_a_prefault_before_the_advice_gets_small_pages(self):
        for kernel, small_pages in [("ubuntu-24.04", 2 * PAGES), ("6.8", 0)]:
            job = guest(host(kernel=kernel), vmm="cloud-hypervisor-48", prealloc_threads=1)
            self.assertEqual(job["iommu"]["pages_4k"], small_pages)


if __name__ == "__main__":
    unittest.main()
