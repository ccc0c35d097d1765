"""The ways in which a guest's start fails or falls short, against closed forms."""

import itertools
import unittest

from guests import GIB, MIB, acquisitions, guest, host, start, used_gib

CHUNK_PAGES = 128 * MIB // 4096  # four threads cut the default guest into 16 of these


class Undo(unittest.TestCase):
    def test_what_was_pinned_is_unpinned(self):
        job = guest(host({"pin_page": "1us", "unpin_page": "1us"}), fail_at="1GiB")
        self.assertEqual(job["status"], "efault")
        self.assertAlmostEqual(job["time_s"], 1 + 2 * GIB / 4096 * 1e-6, delta=0.004)  # and one more batch

    def test_nothing_stays_behind_under_any_alternative(self):
        failures = [({"fail_at": "3GiB"}, "efault"), ({"memlock_limit": "3GiB"}, "enomem"),
                    ({"signal_at": "700ms"}, "eintr")]
        ways = [{"locked_vm_cache": 5000, "uncharged": "100MiB"},
                {"accounting": "upfront", "uncharged": "100MiB"},
                {"accounting": "atomic", "folios": True, "pages": "gigantic"}, {"threads_in": "vmm"},
                {"threads_in": "vmm", "container_lock": False, "accounting": "upfront"},
                {"zones": [{"memory": "1GiB"}, {"memory": "3GiB"}], "devices": 2, "viommu": True}]
        for (failure, status), way in itertools.product(failures, ways):
            with self.subTest(**failure, **way):
                done = start(memory="4GiB", threads=4, **failure, **way)
                job = done["jobs"]["guest"]
                self.assertEqual((job["status"], job["locked_bytes"], used_gib(done)), (status, 0, [0, 0]))


class Signals(unittest.TestCase):
    def test_helpers_finish_their_chunks_unless_they_see_it(self):
        for sees, expected in ((False, 0.125), (True, 0.05)):
            job = guest(threads=4, accounting="atomic", signal_at="50ms", helpers={"stop_on_signal": sees})
            self.assertEqual(job["status"], "eintr")
            self.assertAlmostEqual(job["time_s"], expected, delta=0.002)  # one batch

    def test_it_ends_any_phase(self):
        for at, last_phase in ((0.5, "qemu_s"), (2, "prealloc_s"), (3.25, "pin_s")):
            job = guest(host({"qemu_start": "1s", "walk_hugetlb": "1us"}), pages="hugetlb",
                        prealloc_threads=1, signal_at=f"{at}s")
            self.assertEqual(job["status"], "eintr")
            self.assertAlmostEqual(job["time_s"], at, delta=0.002)
            self.assertEqual([phase for phase in ("qemu_s", "prealloc_s", "pin_s") if job[phase]][-1],
                             last_phase)

    def test_one_after_the_end_does_nothing(self):
        self.assertEqual(guest(signal_at="3s")["status"], "ok")


class Memlock(unittest.TestCase):
    def test_the_limit_is_exact_and_counts_each_device_behind_a_virtual_iommu(self):
        keys = {"devices": 2, "viommu": True, "threads": 4, "locked_vm_cache": 65536}
        self.assertEqual(guest(memlock_limit="4GiB", **keys)["status"], "ok")
        self.assertEqual(guest(memlock_limit=f"{4 * GIB - 4096}B", **keys)["status"], "enomem")
        self.assertEqual(guest(memlock_limit="3GiB", **keys)["reason"],
                         "4 GiB must be locked, and RLIMIT_MEMLOCK allows 3 GiB")

    def test_what_is_charged_ahead_makes_another_call_fail(self):
        # After 20 ms, four threads have pinned at most 80 MiB. Their caches hold a chunk each.
        for keys, charged_mib in (({"locked_vm_cache": CHUNK_PAGES}, 512), ({"accounting": "upfront"}, 2048),
                                  ({"accounting": "atomic"}, 80)):
            for more_mib, status in ((0, "ok"), (2, "enomem")):
                other = {"memory": f"{4096 - charged_mib + more_mib}MiB", "at": "20ms"}
                job = guest(host({"qemu_start": "1s"}), threads=4, memlock_limit="4GiB", other_lock=other,
                            **keys)
                self.assertEqual((job["other_lock_status"], job["status"], job["locked_bytes"]),
                                 (status, "ok", 2 * GIB))

    def test_a_call_that_would_come_after_the_end_is_never_made(self):
        job = guest(host(duration="9s", jobs={"later": {"type": "cpu"}}),
                    other_lock={"memory": "1GiB", "at": "5s"})
        self.assertEqual((job["status"], job["other_lock_status"]), ("ok", None))

    def test_a_call_that_is_under_way_at_the_end_unlocks_again(self):
        job = guest(host({"locked_vm_update": "1ms"}), memory="2MiB",
                    other_lock={"memory": "1GiB", "at": "2500us"})
        self.assertEqual((job["other_lock_status"], job["locked_bytes"]), ("ok", 2 * MIB))

    def test_pages_that_need_no_charge_take_no_lock(self):
        job = guest(uncharged="1536MiB", memlock_limit="512MiB")
        self.assertEqual((job["status"], job["locked_bytes"], acquisitions(job, "write")),
                         ("ok", 512 * MIB, 256))

    def test_a_cache_that_they_leave_unused_is_given_back(self):
        job = guest(threads=4, uncharged="1GiB", locked_vm_cache=CHUNK_PAGES)
        self.assertEqual((job["locked_bytes"], acquisitions(job, "write")), (GIB, 16 + 8))

    def test_charging_up_front_fails_a_guest_that_would_fit_and_says_why(self):
        job = guest(uncharged="1GiB", memlock_limit="1GiB", accounting="upfront")
        self.assertEqual((job["status"], job["time_s"]), ("enomem", 0))
        self.assertIn("more was charged for a while", job["reason"])


class Shortages(unittest.TestCase):
    def test_missing_helpers_are_done_without(self):
        for creatable in (0, 1, 3):
            job = guest(threads=8, accounting="atomic", helpers={"creatable": creatable})
            self.assertEqual((job["status"], job["threads_capped_by"]), ("ok", "helper_creation"))
            self.assertAlmostEqual(job["pin_s"], 2 / (creatable + 1), 4)

    def test_hugetlb_runs_out_at_once_and_thp_when_it_is_touched(self):
        for pages, expected in (("hugetlb", 0), ("thp", 16 + 16 * 1.5)):
            job = guest(memory="33GiB", pages=pages)
            self.assertEqual(job["status"], "enomem")
            self.assertAlmostEqual(job["time_s"], expected, 3)

    def test_a_bound_zone_does_not_spill(self):
        done = start(prealloc_threads=8, zones=[{"memory": "17GiB", "numa": {"policy": "bind", "nodes": 0}}])
        self.assertEqual((done["jobs"]["guest"]["status"], used_gib(done)), ("enomem", [0, 0]))
        self.assertIn("16 GiB are free on node 0", done["jobs"]["guest"]["reason"])
