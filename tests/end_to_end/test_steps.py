"""The step language, disks and links, against closed forms."""

import unittest

from harness import pinsim, run

# Nothing costs anything but the steps, and every limit is a sharp one.
MACHINE = """
machine:
  nodes: 2
  cores_per_node: 8
  threads_per_core: 1
  memory_per_node: 16GiB
  bandwidth: {thread: 1GiB/s, core: none, node: 4GiB/s, link: 2GiB/s, softness: 0, remote_penalty: 0.5}
  distances: [[10, 20], [20, 10]]
  costs: {wake_latency: 0, deep_idle_exit: 0, wake_up: 0, thread_create: 0, lock: 0,
          lock_handover: 0, fault: 0}
"""
DEVICES = "disks: {ssd: {bandwidth: 100MB/s, latency: 1ms}}\nlinks: {net: {bandwidth: 50MB/s}}\n"


def program(keys, top=""):
    return run(f"{MACHINE}{top}jobs:\n  it: {{type: program, {keys}}}\n")["jobs"]["it"]


class Steps(unittest.TestCase):
    def test_steps_add_up(self):
        job = program("repeat: 10, steps: [compute: 30ms, clear: 64MiB, read: 64MiB, sleep: 5ms]")
        self.assertAlmostEqual(job["time_s"], 10 * (0.030 + 0.125 + 0.005), 6)
        self.assertAlmostEqual(job["cpu_s"], 10 * (0.030 + 0.125), 6)
        self.assertAlmostEqual(job["breakdown"]["asleep_s"], 0.05, 6)

    def test_threads_share_a_nodes_bandwidth(self):
        job = program("threads: 8, cpus: 0-7, steps: [clear: 1GiB]")
        self.assertAlmostEqual(job["time_s"], 8 / 4, 3)

    def test_half_of_the_units_are_remote(self):
        job = program("cpus: 0, memory_nodes: 0-1, repeat: 1048576, steps: [clear: 1KiB]")
        self.assertAlmostEqual(job["breakdown"]["memory_local_s"], 0.5, 4)
        self.assertAlmostEqual(job["breakdown"]["memory_remote_s"], 0.75, 4)

    def test_readers_overlap_and_writers_take_turns(self):
        for mode, expected in (("read", 0.1), ("write", 0.4)):
            job = program(f"threads: 4, repeat: 100, locks: [tree], "
                          f"steps: [{mode}_lock: tree, compute: 1ms, unlock: tree]")
            self.assertAlmostEqual(job["time_s"], expected, 4)
            self.assertEqual(job["locks"]["tree"][mode]["acquisitions"], 400)

    def test_every_skips_units(self):
        job = program("repeat: 1001, steps: [{write_lock: mmap_lock, every: 100}, {compute: 1ms, every: 10},"
                      " {unlock: mmap_lock, every: 100}, compute: 1us]")
        self.assertEqual(job["locks"]["mmap_lock"]["write"]["acquisitions"], 11)
        self.assertAlmostEqual(job["time_s"], 101e-3 + 1001e-6, 7)

    def test_merging_units_keeps_the_answer_and_saves_steps(self):
        def result(merge):
            return run(MACHINE + f"jobs:\n  it: {{type: program, threads: 3, repeat: 50000,"
                       f" merge_up_to: {merge}, steps: [compute: 2us, clear: 1KiB]}}")
        merged, plain = result("100us"), result(0)
        self.assertAlmostEqual(merged["jobs"]["it"]["time_s"] / plain["jobs"]["it"]["time_s"], 1, 3)
        self.assertLess(merged["run"]["events"], plain["run"]["events"] / 20)

    def test_two_orders_of_locking_deadlock(self):
        result = run(MACHINE + """jobs:
  it: {type: program, threads: 2, repeat: 9, locks: [a, b], steps: [
        write_lock: a, compute: 1ms, write_lock: b, unlock: b, unlock: a,
        write_lock: b, compute: 2ms, write_lock: a, unlock: a, unlock: b]}""")
        self.assertEqual(result["jobs"]["it"]["status"], "deadlock")
        self.assertIn("holds a for writing and waits for b", result["jobs"]["it"]["reason"])
        self.assertIn("holds b for writing and waits for a", result["jobs"]["it"]["reason"])
        self.assertIn("both orders", result["warnings"][0])


class Devices(unittest.TestCase):
    def test_a_read_takes_its_latency_and_its_size_and_no_cpu(self):
        job = program("repeat: 100, steps: [{read_disk: 1MB, from: ssd}, compute: 2ms]", DEVICES)
        self.assertAlmostEqual(job["time_s"], 100 * (0.001 + 0.010 + 0.002), 5)
        self.assertAlmostEqual(job["breakdown"]["io_s"], 1.1, 5)
        self.assertAlmostEqual(job["cpu_s"], 0.2, 6)

    def test_instances_share_a_disk(self):
        job = program("instances: 20, steps: [{read_disk: 10MB, from: ssd}]", DEVICES)
        self.assertAlmostEqual(job["time_s"], 0.001 + 20 * 0.1, 5)

    def test_jobs_share_a_link_beside_a_busy_scheduler(self):
        jobs = run(MACHINE + DEVICES + """jobs:
  short: {type: program, steps: [{receive: 25MB, from: net}]}
  long: {type: program, steps: [{receive: 75MB, from: net}]}
  disk: {type: program, steps: [{read_disk: 100MB, from: ssd}]}
  busy: {type: cpu, threads: 3, work: 1s, cpus: 15}""")["jobs"]
        for name, expected in {"short": 1, "long": 2, "disk": 1.001, "busy": 3}.items():
            self.assertAlmostEqual(jobs[name]["time_s"], expected, delta=0.01 if name == "busy" else 1e-5)

    def test_a_lock_stays_held_during_a_transfer(self):
        job = program("threads: 4, steps: [write_lock: mmap_lock, {read_disk: 100kB, from: ssd},"
                      " unlock: mmap_lock]", DEVICES)
        self.assertAlmostEqual(job["time_s"], 4 * 0.002, 6)

    def test_the_run_may_end_during_a_transfer(self):
        for step in ("{read_disk: 1GB, from: ssd}", "{receive: 1GB, from: net}"):
            scenario = f"duration: 1s\n{DEVICES}jobs:\n  it: {{type: program, threads: 2, steps: [{step}]}}"
            self.assertEqual(run(scenario)["jobs"]["it"]["status"], "running")
            self.assertNotIn("backtrace", pinsim("run", "-", stdin=scenario).stderr.lower())


class BadSteps(unittest.TestCase):
    def refusal(self, *steps, keys="type: program"):
        """The first step is on line 6."""
        lines = "".join(f"      - {step}\n" for step in steps)
        scenario = f"jobs:\n  it:\n    <<: {{{keys}}}\n    locks: [a]\n    steps:\n{lines}"
        return pinsim("run", "-", stdin=scenario, status=2).stderr

    def test_each_is_refused_with_its_line(self):
        for steps, line, cause in [
            (["compute: 1us", "read_lock: b"], 7, "there is no lock b"),
            (["compute: 1us", "compute: 1us", "unlock: a"], 8, "a is not held"),
            (["write_lock: a", "compute: 1us"], 6, "end holding a"),
            (["read_lock: a", "write_lock: a"], 7, "held already"),
            (["{read_lock: a, every: 2}", "unlock: a"], 7, "every: 2"),
            (["compute: 1us", "{compute: 1us, sleep: 1us}"], 7, "one thing"),
            (["every: 3"], 6, "needs one of"),
            (["{read_disk: 1MB, from: ssd}"], 6, "no disk ssd"),
            (["receive: 1MB"], 6, "must name the link"),
        ]:
            with self.subTest(cause):
                message = self.refusal(*steps)
                self.assertIn(f":{line}", message)
                self.assertIn(cause, message)

    def test_billions_of_steps_are_refused(self):
        for keys in ("type: padata, size: 16TiB", "type: program, repeat: 1000000, instances: 1000"):
            self.assertIn("the limit is 500 million", self.refusal("read_lock: a", "unlock: a", keys=keys))

    def test_a_unit_cannot_release_what_its_chunk_took(self):
        keys = "type: padata, size: 1MiB, before_chunk: [read_lock: a]"
        self.assertIn("for each unit", self.refusal("unlock: a", keys=keys))
        self.assertIn("before_chunk.0.read_lock", self.refusal("compute: 1us", keys=keys))
