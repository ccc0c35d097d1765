"""Services as they are: rates, replays, observed work, steps, calls and collectors, and a whole node of them."""

import json
import unittest

from harness import FolderTest, pinsim, run, sweep
from test_loads import scenario, service

TEN_SECONDS = {"duration": "10.0001s"}


class Arrivals(unittest.TestCase):
    def test_load_multiplies_any_open_arrivals(self):
        for arrivals in ({"rate": 100}, {"rate": 100, "batch": 5}, {"interval": "10ms"}, {"replay": "5ms 15ms"}):
            with self.subTest(arrivals):
                web = service(top=TEN_SECONDS, work="1ms", load=1.5, **arrivals)
                self.assertAlmostEqual(web["requests"], 1500, delta=1)

    def test_a_replay_keeps_each_arrival_with_its_work_and_delay(self):
        web = service(replay=["10ms", "1ms", "50ms"], work_samples="4ms 2ms 1ms", delay_samples="0 0 20ms",
                      sample_order="in_turn", count=3)
        self.assertAlmostEqual(web["latency_mean_s"], (0.004 + 0.005 + 0.021) / 3)
        self.assertAlmostEqual(web["latency_blocked_s"], 0.02 / 3)

    def test_work_is_drawn_from_samples_and_can_be_rescaled(self):
        web = service(rate=10, count=5000, work_samples=["1ms"] * 12 + ["14ms"], work="4ms")
        self.assertEqual((web["latency_p90_s"], web["latency_p95_s"]), (0.002, 0.028))

    def test_a_very_long_backlog_keeps_its_waits(self):
        web = service(interval="1us", work="11us", count=300_000)
        self.assertAlmostEqual(web["latency_mean_s"], 10e-6 * 150_000, delta=1e-4)


class Parts(unittest.TestCase):
    def test_the_slowest_requests_time_is_split(self):
        # The last of three waits 20 ms for the thread, 79 ms for the quota, and 5 ms more for the thread.
        web = service({"quota": "20ms", "phase": "1ms"}, {"kernel": {"tick_phase": "0ms"}, "duration": "1s"},
                      work="12.5ms", batch=3, interval="1s", count=1)
        for part, seconds in {"running_s": 0.0125, "throttled_s": 0.079, "queued_s": 0.025,
                              "waiting_for_cpu_s": 0, "blocked_s": 0}.items():
            self.assertAlmostEqual(web["slowest"][part], seconds, msg=part)

    def test_two_threads_on_one_cpu_wait_for_it(self):
        slowest = service(threads=2, cpus="0", work="100ms", batch=2, interval="1s", count=1)["slowest"]
        self.assertAlmostEqual(slowest["waiting_for_cpu_s"] + slowest["queued_s"], 0.1, delta=0.01)
        self.assertGreater(slowest["waiting_for_cpu_s"], 0.08)


class Steps(unittest.TestCase):
    def test_a_request_keeps_its_thread_while_it_waits_for_a_disk(self):
        web = service(top={"disks": {"ssd": {"bandwidth": "1GB/s"}}}, work="1ms", batch=2, interval="1s", count=2,
                      steps=[{"read_disk": "5MB", "from": "ssd"}, {"compute": "2ms"}])
        for figure, seconds in {"running": 0.003, "blocked": 0.005, "max": 0.016}.items():
            self.assertAlmostEqual(web[f"latency_{figure}_s"], seconds, places=5, msg=figure)

    def test_a_caller_waits_for_the_quota_of_the_job_that_it_calls(self):
        jobs = {"web": {"type": "requests", "clients": 1, "count": 500, "work": "1ms", "steps": [{"call": "db"}]},
                "db": {"type": "requests", "work": "4ms", "cgroup": "db"}}
        free, limited = sweep(scenario(jobs, cgroups={"db": {}}), "--vary", "cgroups.db.limit=max,0.2")
        self.assertAlmostEqual(free["jobs"]["web"]["latency_mean_s"], 0.005)
        self.assertAlmostEqual(limited["jobs"]["web"]["time_s"], 500 * 0.004 / 0.2, delta=0.2)
        self.assertEqual(limited["jobs"]["db"]["requests"], 500)

    def test_bad_jobs_are_refused(self):
        for keys, cause in [({"steps": [{"call": "db"}]}, "no running `requests` job db"),
                            ({"steps": [{"call": "web"}]}, "circle"),
                            ({"work": None, "steps": [{"sleep": "0s"}]}, "`work` is missing"),
                            ({"work_samples": "1ms 2"}, "entry 2"),
                            ({"work_samples": "1ms", "delay_samples": "1ms 1ms"}, "each needs one"),
                            ({"rate": None, "replay": "0 0"}, "10 million"),
                            ({"rate": None, "replay": "missing.log"}, "cannot read"),
                            ({"rate": None, "clients": 1, "load": 2}, "open arrivals"),
                            ({"collector": {"every": "1s"}}, "both")]:
            with self.subTest(cause):
                job = {"type": "requests", "work": "1ms", "rate": 1, "count": 1, **keys}
                self.assertIn(cause, pinsim("run", "-", stdin=scenario({"web": job}), status=2).stderr)


class Runtimes(unittest.TestCase):
    def test_a_pause_stops_the_pool_and_runs_on_several_threads(self):
        collector = {"every": "100ms", "work": "40ms", "thread_work": "0s", "threads": 3}
        keys = {"work": "1ms", "clients": 1, "count": 1050}
        paused, beside = (service(collector={**collector, "pause": pause}, **keys) for pause in (True, False))
        self.assertAlmostEqual(paused["time_s"], 1.05 + 10 * 0.04 / 3, delta=0.005)
        self.assertAlmostEqual(paused["cpu_s"], 1.05 + 10 * 0.04, delta=0.001)
        self.assertAlmostEqual(beside["time_s"], 1.05, delta=0.02)

    def test_an_idle_thread_spins_at_each_of_the_others(self):
        web = service(threads=4, spin_per_thread="100us", work="1ms", interval="10ms", count=1000)
        self.assertAlmostEqual(web["cpu_s"], 1000 * (0.001 + 0.0003), delta=0.005)

    def test_as_many_threads_as_the_node_has_cpus_are_not_the_best(self):
        tails = [json.loads(pinsim("run", "threads-under-limit", "--set", f"jobs.web.threads={threads}", "--set",
                                   "duration=15s", "--format", "json").stdout)["jobs"]["web"]["latency_p99_s"]
                 for threads in (2, 64)]
        self.assertLess(1.5 * tails[0], tails[1])


class Node(FolderTest):
    def node(self, pods):
        jobs = {f"pod{index}": {"type": "requests", "work": "1ms", "rate": 600 if index == 7 else 10,
                                "cgroup": f"pod{index}"} for index in range(pods)}
        return scenario({**jobs, "batch": {"type": "cpu"}}, duration="1s",
                        cgroups={name: {"quota": "30ms"} for name in jobs})

    def test_a_star_matches_names(self):
        result = run(self.node(12), "--set", "cgroups.*.limit=max", "--set", "jobs.*.load=2",
                     "--set", "cgroups.pod1*.weight=5")
        self.assertEqual({group["nr_periods"] for group in result["cgroups"].values()}, {0})
        self.assertAlmostEqual(result["jobs"]["pod0"]["requests"], 20, delta=1)
        self.assertEqual([name for name, group in result["scenario"]["cgroups"].items() if group["weight"] == 5],
                         ["pod1", "pod10", "pod11"])
        tight, free = sweep(self.node(8), "--vary", "cgroups.*.limit=0.3,max")
        self.assertGreater(tight["cgroups"]["pod7"]["nr_throttled"], free["cgroups"]["pod7"]["nr_throttled"])

    def test_a_star_that_matches_nothing_is_an_error(self):
        for change, cause in [("cgroups.db*.limit=1", "matches no name"), ("jobs.*.memory=1GiB", "has this key")]:
            self.assertIn(cause, pinsim("run", "-", "--set", change, stdin=self.node(2), status=2).stderr)

    def test_of_a_hundred_cgroups_the_worst_come_first(self):
        text = pinsim("run", "-", stdin=self.node(100)).stdout
        self.assertRegex(text, r"\ncgroup .*\npod7 ")
        self.assertEqual(text.split("\njob ")[1][:5], "pod7 ")
        self.assertIn("and 90 more", text)

    def test_the_latency_picture_names_each_service(self):
        self.pinsim("run", "-", "--latency", "a.svg", stdin=self.node(2))
        self.assertRegex((self.folder / "a.svg").read_text(), r"pod1 \(p99")
