"""padata under its three sets of rules, ktask's users, vCPUs and touch_memory."""

import functools
import unittest

from harness import run
from test_steps import MACHINE

MIB = 1 << 20


def result(kind, keys):
    return run(f"{MACHINE}jobs:\n  it: {{type: {kind}, {keys}}}\n")


def loop(keys, steps="[compute: 1ms]"):
    return result("padata", f"unit: 1MiB, steps: {steps}, {keys}")["jobs"]["it"]


class Rules(unittest.TestCase):
    def test_threads_and_chunks(self):
        for keys, threads, chunk_mib in [
            ("size: 100MiB, min_chunk: 30MiB", 3, 30),  # the size rounds down
            ("size: 100MiB, min_chunk: 30MiB, rules: ktask", 4, 30),  # and here up
            ("size: 1000MiB, min_chunk: 4MiB, align: 4MiB", 8, 32),  # 31.25, rounded up
            ("size: 1000MiB, min_chunk: 4MiB, rules: ktask", 8, 28),  # and here down
            ("size: 100MiB, align: 20MiB", 8, 20),
            ("size: 100MiB, align: 20MiB, rules: mainline", 5, 20),  # align counts as a minimum
            ("size: 64MiB, cpus: 0-1", 2, 8),
            ("size: 64MiB, cpus: 0-1, rules: mainline", 8, 2),  # workers have no affinity of the caller's
        ]:
            with self.subTest(keys):
                job = loop(f"threads: 8, {keys}")
                self.assertEqual((job["threads_used"], job["chunk_bytes"]), (threads, chunk_mib * MIB))

    def test_every_unit_is_done_once(self):
        for rules in ("proposal", "mainline", "ktask"):
            job = loop(f"rules: {rules}, threads: 7, size: 1000001kB, min_chunk: 3MB, align: 7kB,"
                       " memory_nodes: 0-1")
            self.assertEqual(job["units_done"], 954)
            self.assertAlmostEqual(job["cpu_s"], 0.954, 6)

    def test_computing_scales(self):
        self.assertAlmostEqual(loop("size: 3200MiB, threads: 8")["time_s"], 0.4, 4)

    def test_a_hundred_million_units_take_few_steps(self):
        done = result("padata", "size: 384GiB, threads: 4, steps: [compute: 5ns, clear: 8B]")
        self.assertAlmostEqual(done["jobs"]["it"]["cpu_s"], 384 * 262144 * (5e-9 + 8 / 2**30), 3)
        self.assertLess(done["run"]["events"], 100_000)

    def test_helpers_default_by_rules_in_either_order(self):
        for keys in ("rules: ktask, helpers: {nice: 5}", "helpers: {nice: 5}, rules: ktask"):
            done = result("padata", f"size: 1MiB, steps: [compute: 1us], {keys}")
            helpers = done["scenario"]["jobs"]["it"]["helpers"]
            self.assertEqual((helpers["nice"], helpers["charge"], helpers["cap_by_quota"]),
                             (5, "none", False))

    def test_ktask_helpers_work_where_the_memory_is_and_move_on(self):
        # The helper starts on node 1, and ends its half first, since the caller is held up on node 0.
        done = run(MACHINE + """jobs:
  it: {type: padata, rules: ktask, threads: 2, cpus: 0, size: 1GiB, unit: 1MiB, memory_nodes: 0-1,
       steps: [clear: 1MiB]}
  hog: {type: cpu, cpus: 0, threads: 3}""")
        self.assertEqual(done["jobs"]["it"]["breakdown"]["memory_remote_s"], 0)
        self.assertLess(done["jobs"]["it"]["time_s"], 1.1)  # the caller's half alone would take it 2 s

    def test_mainline_workers_keep_to_the_callers_node_unless_numa_aware(self):
        keys = "rules: mainline, size: 6400MiB, threads: 16, cpus: 0"
        self.assertGreaterEqual(loop(keys)["time_s"], 6.4 / 8)
        self.assertLess(loop(keys + ", numa_aware: true")["time_s"], 0.6)


class Failures(unittest.TestCase):
    def test_a_failure_anywhere_is_undone(self):
        for offset_mib in (0, 15, 16, 100, 255):
            job = loop(f"size: 256MiB, threads: 4, fail_at: {offset_mib}MiB, undo: [compute: 100us]")
            self.assertEqual(job["status"], "efault")
            self.assertEqual(job["units_undone"], job["units_done"])
            self.assertTrue(offset_mib <= job["units_done"] <= offset_mib + 2 * 3 * 16)  # two more each
            self.assertAlmostEqual(job["cpu_s"], job["units_done"] * 0.0011, 6)

    def test_ktask_stops_and_undoes_nothing(self):
        job = loop("rules: ktask, size: 256MiB, fail_at: 100MiB, undo: [compute: 1s]")
        self.assertEqual((job["status"], job["units_done"], job["units_undone"]), ("efault", 100, 0))

    def test_mainline_cannot_fail_and_says_so(self):
        done = result("padata", "rules: mainline, size: 1MiB, fail_at: 0, steps: [compute: 1us]")
        self.assertEqual(done["jobs"]["it"]["status"], "ok")
        self.assertIn("cannot return an error", done["warnings"][0])

    def test_missing_helpers_are_done_without(self):
        for rules in ("proposal", "mainline", "ktask"):
            job = loop(f"rules: {rules}, size: 3200MiB, threads: 8, helpers: {{creatable: 1}}")
            self.assertEqual((job["threads_used"], job["threads_capped_by"]), (2, "helper_creation"))
            self.assertAlmostEqual(job["time_s"], 1.6, 4)

    def test_helpers_end_their_chunks_after_a_signal_unless_they_see_it(self):
        for sees, expected in (("false", 1.0), ("true", 0.1)):
            job = loop(f"size: 16000MiB, threads: 4, signal_at: 100ms, helpers: {{stop_on_signal: {sees}}}")
            self.assertEqual(job["status"], "eintr")
            self.assertAlmostEqual(job["time_s"], expected, delta=0.002)

    def test_lockdep_warns_whether_or_not_anybody_blocks(self):
        for mode, status in (("read", "ok"), ("write", "deadlock")):
            done = result("padata", f"size: 1MiB, threads: 4, before_loop: [{mode}_lock: mmap_lock],"
                          " after_loop: [unlock: mmap_lock],"
                          " steps: [read_lock: mmap_lock, compute: 1us, unlock: mmap_lock]")
            self.assertEqual(done["jobs"]["it"]["status"], status)
            self.assertIn("lockdep", done["warnings"][0])
        self.assertIn("main holds mmap_lock for writing", done["jobs"]["it"]["reason"])

    def test_lockdep_is_quiet_about_other_locks(self):
        done = result("padata", "size: 1MiB, threads: 4, locks: [a], before_loop: [write_lock: a],"
                      " after_loop: [unlock: a], steps: [read_lock: mmap_lock, unlock: mmap_lock]")
        self.assertEqual((done["jobs"]["it"]["status"], done["warnings"]), ("ok", []))


class Hugetlbfs(unittest.TestCase):
    def time(self, kind, keys):
        return result(kind, f"cpus: 0, {keys}")["jobs"]["it"]["time_s"]

    def test_one_thread_spills_to_remote_memory(self):
        for kind in ("clear_gigantic", "hugetlb_fallocate"):
            self.assertAlmostEqual(self.time(kind, "memory: 20GiB"), 16 + 4 * 1.5, 3)

    def test_gigantic_pages_are_cleared_from_their_own_node(self):
        # Only the caller is remote, so the link's 2 GiB/s is no limit.
        self.assertAlmostEqual(self.time("clear_gigantic", "memory: 32GiB, threads: 8"), 32 / 4, delta=0.3)

    def test_fallocate_works_from_the_callers_node(self):
        self.assertAlmostEqual(self.time("hugetlb_fallocate", "memory: 32GiB, threads: 8"), 16 / 4 + 16 / 2,
                               1)

    def test_each_page_takes_a_mutex(self):
        locks = result("hugetlb_fallocate", "memory: 8GiB, threads: 8")["jobs"]["it"]["locks"]
        self.assertEqual(locks["hugetlb_fault_mutex"]["write"]["acquisitions"], 4096)
        # Seven others hold one of 128 mutexes each.
        self.assertAlmostEqual(locks["hugetlb_fault_mutex"]["write"]["contentions"] / 4096, 7 / 128,
                               delta=0.02)

    def test_failures_give_the_memory_back(self):
        for kind in ("clear_gigantic", "hugetlb_fallocate"):
            for keys, status in (("memory: 33GiB", "enomem"), ("memory: 8GiB, signal_at: 1s", "eintr")):
                done = result(kind, f"threads: 4, {keys}")
                self.assertEqual(done["jobs"]["it"]["status"], status)
                self.assertEqual([node["used_bytes"] for node in done["nodes"].values()], [0, 0])

    def test_the_xeon_gains_more_as_the_size_grows(self):
        @functools.cache
        def time(gib, threads):
            job = {"type": "clear_gigantic", "memory": f"{gib}GiB", "threads": threads}
            return run({"machine": "xeon-e7-8895v3", "jobs": {"it": job}})["jobs"]["it"]["time_s"]

        def speedup(gib, most):
            return time(gib, 1) / time(gib, most)

        self.assertTrue(speedup(100, 16) < speedup(200, 16) < speedup(400, 16) < speedup(800, 16))
        # As published, 8 threads pass 8x once a node is full, and gain no more at 400 GiB than at 200.
        self.assertTrue(speedup(100, 8) <= 8 < speedup(200, 8) < speedup(800, 8))


class Faults(unittest.TestCase):
    def test_threads_each_touch_their_own_memory(self):
        done = result("touch_memory", "threads: 2, memory: 3GiB, keep: true")
        self.assertAlmostEqual(done["jobs"]["it"]["time_s"], 3, 2)
        self.assertEqual(sum(node["used_bytes"] for node in done["nodes"].values()), 6 << 30)

    def test_too_much_is_a_result(self):
        self.assertEqual(result("touch_memory", "threads: 3, memory: 11GiB")["jobs"]["it"]["status"],
                         "enomem")

    def test_vcpus_clear_one_at_a_time_without_a_barrier_or_per_vma_locks(self):
        def time(kernel, barrier):
            machine = {"bandwidth": {"thread": "4GiB/s", "node": "1TiB/s", "softness": 0}}
            job = {"type": "vcpu_populate", "vcpus": 12, "pages": "gigantic", "barrier": barrier}
            return run({"kernel": kernel, "machine": machine, "jobs": {"it": job}})["jobs"]["it"]["time_s"]
        self.assertAlmostEqual(time("linux-5.14", False), 12 / 4, delta=0.55)
        self.assertAlmostEqual(time("linux-5.14", True), 1 / 4, delta=0.01)
        self.assertAlmostEqual(time("linux-6.18", False), 1 / 4, delta=0.01)
