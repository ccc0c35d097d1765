"""`pinsim measure` on the real host. Nothing here depends on how fast or how busy that is."""

import csv
import json
import os
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from harness import PINSIM, pinsim, run

CPU = min(os.sched_getaffinity(0))
NICE = max(0, os.nice(0))
BRIEF = {"jobs": {"j": {"type": "cpu", "work": "1ms", "nice": NICE}}}
ENDLESS = {"duration": "600s", "cgroups": {"a": {"limit": 0.1}, "b": {"parent": "a", "weight": 200}},
           "jobs": {"j": {"type": "cpu", "threads": 2, "cgroup": "b", "nice": 19, "cpus": CPU}}}


def measured(scenario):
    lines = pinsim("measure", "-", "--repeat", 1, "--format", "json", stdin=scenario).stdout.splitlines()
    return {row["metric"]: row["median"] for row in map(json.loads, lines)}


class Memory(unittest.TestCase):
    def test_it_writes_a_machine_that_scenarios_use(self):
        with tempfile.TemporaryDirectory() as folder:
            shown = pinsim("measure", "--time-limit", "200ms", "-o", f"{folder}/host.yaml").stdout
            result = run({**BRIEF, "machine": f"{folder}/host.yaml"})
            self.assertIn(f"thread: {result['scenario']['machine']['bandwidth']['thread']}\n",
                          Path(folder, "host.yaml").read_text())
        self.assertIn("small_pages", shown)
        self.assertEqual(result["topology"]["cpus"], os.cpu_count())

    def test_it_stays_within_its_share_of_memory(self):
        def peak_bytes(*args):
            child = subprocess.Popen([PINSIM, *args], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            _, child.returncode, usage = os.wait4(child.pid, 0)
            self.assertEqual(child.returncode, 0)
            return usage.ru_maxrss * 1024

        share = 0.02
        grown = peak_bytes("measure", "--time-limit", "2s", "--memory-share", str(share)) - peak_bytes("--version")
        self.assertLess(grown, share * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
        self.assertIn("raise --memory-share", pinsim("measure", "--memory-share", "1e-6", status=2).stderr)


class Refusals(unittest.TestCase):
    def test_only_loads_run_for_real(self):
        guest = "jobs:\n  g:\n    memory: 1GiB\n    type: vm_start\n"
        self.assertIn(":4: jobs.g.type: measure runs only", pinsim("measure", "-", stdin=guest, status=2).stderr)

    def test_without_a_cgroup_to_work_in_it_says_what_is_needed(self):
        with tempfile.TemporaryDirectory() as folder:
            error = pinsim("measure", "-", "--cgroup-parent", folder, stdin=BRIEF, status=2).stderr
            self.assertEqual(os.listdir(folder), [])
        self.assertIn("run it as root", error)


class RealRuns(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        done = subprocess.run([PINSIM, "measure", "-"], input=json.dumps(BRIEF), capture_output=True, text=True)
        if "It needs a cgroup" in done.stderr:
            raise unittest.SkipTest("cgroups cannot be made here")
        assert done.returncode == 0, done.stderr
        cls.home = Path(done.stderr.split(" in ")[1].splitlines()[0])

    def test_a_quota_holds_real_threads_back(self):
        figures = measured({"cgroups": {"g": {"quota": "5ms", "period": "50ms"}},
                            "jobs": {"j": {"type": "cpu", "work": "50ms", "cgroup": "g", "cpus": CPU, "nice": NICE}}})
        # The work is ten quotas, of which a tick's overrun can borrow two, and the first comes at once.
        self.assertGreater(figures["jobs.j.time_s"], 0.25)
        self.assertGreater(figures["cgroups.g.nr_throttled"], 0)
        self.assertGreater(figures["cgroups.g.usage_usec"], 40_000)

    def test_requests_instances_and_order(self):
        figures = measured({"cgroups": {"g": {}}, "jobs": {
            "web": {"type": "requests", "work": "2ms", "interval": "20ms", "batch": 2, "count": 5, "nice": NICE,
                    "cgroup": "g", "instances": 2, "per_instance": ["cgroup"]},
            "loop": {"type": "requests", "work": "1ms", "clients": 2, "nice": NICE},
            "last": {"type": "cpu", "work": "1ms", "after": "web", "start": "100ms", "nice": NICE}}})
        self.assertAlmostEqual(figures["jobs.web.requests_per_s"] * figures["jobs.web.time_s"], 20)
        self.assertGreaterEqual(figures["jobs.web.time_s"], 0.084)
        self.assertGreaterEqual(figures["jobs.web.latency_max_s"], 0.004)  # the second of a pair waits
        self.assertGreater(figures["jobs.loop.time_s"], figures["jobs.web.time_s"] + 0.1)
        self.assertGreater(figures["cgroups.g-1.usage_usec"], 15_000)

    def test_random_arrivals_are_those_of_the_simulation(self):
        scenario = {"seed": 5, "jobs": {"web": {"type": "requests", "work": "1us", "interval": "30ms", "count": 9,
                                                "arrivals": "poisson", "nice": NICE}}}
        last_arrival_s = run(scenario)["jobs"]["web"]["time_s"]
        figures = measured(scenario)
        self.assertLess(figures["jobs.web.time_s"] - figures["jobs.web.latency_max_s"], last_arrival_s)
        self.assertGreater(figures["jobs.web.time_s"], last_arrival_s - 0.005)

    def test_check_reads_its_table_and_predicts_the_same(self):
        scenario = {"cgroups": {"g": {"quota": "10ms", "period": "20ms"}},
                    "jobs": {"j": {"type": "cpu", "work": "50ms", "cgroup": "g", "nice": NICE}}}
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder, "measured.csv")
            pinsim("measure", "-", "--repeat", 2, "-o", table, stdin=scenario)
            rows = list(csv.DictReader(table.read_text().splitlines()))
            checked = subprocess.run([PINSIM, "check", table, "--format", "csv", "--results", "none"],
                                     capture_output=True, text=True)
        self.assertIn(checked.returncode, (0, 1), checked.stderr)
        predictions = [float(row["predicted"]) for row in csv.DictReader(checked.stdout.splitlines())]
        self.assertEqual(predictions, [float(f"{float(row['predicted']):.6g}") for row in rows])

    def test_it_sets_up_what_the_scenario_says_and_removes_it_when_interrupted(self):
        for ending in signal.SIGINT, signal.SIGTERM:
            with self.subTest(ending.name), subprocess.Popen(
                    [PINSIM, "measure", "-"], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True,
                    preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as child:
                try:
                    child.stdin.write(json.dumps(ENDLESS))
                    child.stdin.close()
                    top = self.home / f"pinsim-{child.pid}"
                    self.wait_for_quota(child, top / "1-a")
                    inner = top / "1-a/2-b"
                    self.assertIn(self.read(inner, "cpu.weight", "cpu.shares"), ("200", "2048"))
                    threads = [int(each) for each in self.read(inner, "cgroup.threads", "tasks").split()]
                    self.assertEqual([(os.getpriority(os.PRIO_PROCESS, each), os.sched_getaffinity(each))
                                      for each in threads], [(19, {CPU})] * 3)
                finally:
                    child.send_signal(ending)
                self.assertEqual(child.wait(), -ending)
                self.assertFalse(top.exists())
                self.assertFalse(any(Path(f"/proc/{each}").exists() for each in threads))

    @staticmethod
    def read(cgroup, *names):
        return "".join((cgroup / name).read_text() for name in names if (cgroup / name).exists()).strip()

    def wait_for_quota(self, child, cgroup):
        while self.read(cgroup, "cpu.max", "cpu.cfs_quota_us") not in ("10000 100000", "10000"):
            self.assertIsNone(child.poll())
            time.sleep(0.01)
