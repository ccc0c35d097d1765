"""The cpu and requests jobs under weights, quotas and remote charges, against closed forms."""

import math
import unittest

from harness import EXAMPLES, pinsim, run, sweep

INSTANT_WAKE_UPS = {"wake_latency": "0ns", "deep_idle_exit": "0ns"}


def scenario(jobs, cpus=4, **keys):
    machine = {"nodes": 1, "cores_per_node": cpus, "threads_per_core": 1, "costs": INSTANT_WAKE_UPS}
    return {"machine": machine, "jobs": jobs, **keys}


def service(cgroup=None, top=None, **keys):
    job = {"type": "requests", "cgroup": "app", **keys}
    return run(scenario({"web": job}, cgroups={"app": cgroup or {}}, **top or {}))["jobs"]["web"]


class Requests(unittest.TestCase):
    def assert_near(self, value, expected, share):
        self.assertAlmostEqual(value, expected, delta=share * expected)

    def test_a_batch_is_served_in_order(self):
        web = service(threads=2, work="10ms", batch=6, interval="1s", count=3)
        self.assertEqual((web["requests"], web["unfinished"]), (18, 0))
        for figure, seconds in {"time_s": 2.03, "latency_mean_s": 0.02, "latency_p50_s": 0.02,
                                "latency_max_s": 0.03, "latency_queued_s": 0.01}.items():
            self.assertAlmostEqual(web[figure], seconds, msg=figure)

    def test_random_arrivals_wait_as_pollaczek_and_khinchine_say(self):
        for distribution, variation in (("fixed", 0), ("exponential", 1), ("lognormal", 1)):
            with self.subTest(distribution):
                web = service(work="1ms", work_distribution=distribution, interval="2ms", arrivals="poisson",
                              count=200_000)
                self.assert_near(web["latency_running_s"], 1e-3, 0.01)
                self.assert_near(web["latency_queued_s"], 1e-3 * (1 + variation) / 2, 0.05)
                if distribution == "exponential":
                    self.assert_near(web["latency_p99_s"], 2e-3 * math.log(100), 0.05)

    def test_a_closed_loop_obeys_littles_law(self):
        web = service(threads=2, work="1ms", clients=10, think_time="3ms", arrivals="poisson", count=5000)
        self.assertEqual(web["requests"], 50_000)
        self.assert_near(web["requests_per_s"] * (web["latency_mean_s"] + 0.003), 10, 0.03)

    def test_waiting_for_a_throttled_thread_counts_as_throttled(self):
        # The quota runs out during the second of three requests, which with the third waits for 79 ms.
        web = service({"quota": "20ms", "phase": "1ms"}, {"kernel": {"tick_phase": "0ms"}, "duration": "1s"},
                      work="12.5ms", batch=3, interval="1s", count=1)
        self.assertAlmostEqual(web["latency_running_s"], 0.0125)
        self.assertAlmostEqual(web["latency_throttled_s"], 2 * 0.079 / 3)
        self.assertAlmostEqual(web["latency_queued_s"], 0.0125)

    def test_an_overloaded_service_leaves_requests_unfinished(self):
        web = service(top={"duration": "10.0005s"}, work="2ms", interval="1ms")
        self.assertEqual((web["status"], web["requests"], web["unfinished"]), ("ok", 5000, 5001))

    def test_an_unanswered_request_counts_with_the_time_that_it_has_waited(self):
        web = service(top={"duration": "1s"}, work="2s", clients=1, count=1)
        self.assertEqual((web["status"], web["latency_p99_s"], web["unfinished"]), ("running", 1.0, 1))

    def test_instances_pool_their_latencies(self):
        web = service(work="10ms", interval="1s", count=5, instances=3, per_instance=["cpu"])
        self.assertEqual(web["requests"], 15)
        self.assertAlmostEqual(web["latency_max_s"], 0.01)

    def test_the_seed_alone_decides_the_draws(self):
        def mean(seed):
            return service(top={"seed": seed}, work="1ms", interval="2ms", arrivals="poisson",
                           count=100)["latency_mean_s"]

        self.assertEqual(mean(1), mean(1))
        self.assertNotEqual(mean(1), mean(2))


class RemoteCharges(unittest.TestCase):
    def own_job(self, cgroup, reclaim=None, **keys):
        jobs = {"reclaim": {"type": "cpu", "charge_to": "app", **(reclaim or {})},
                "own": {"type": "cpu", "work": "5s", "cgroup": "app"}}
        return run(scenario(jobs, cgroups={"app": cgroup}, **keys))

    def test_a_load_takes_its_share_of_another_groups_quota(self):
        receive = {"type": "requests", "work": "250us", "interval": "1ms"}
        result = self.own_job({"limit": 0.5}, receive)
        self.assertAlmostEqual(result["jobs"]["own"]["time_s"], 5 / (0.5 - 0.25), delta=0.4)
        self.assertAlmostEqual(result["cgroups"]["app"]["mean_cpus"], 0.5, delta=0.01)

    def test_uncharged_work_is_overage(self):
        result = self.own_job({"limit": 0.5}, {"charge": "none"})
        self.assertAlmostEqual(result["cgroups"]["app"]["overage_s"], 10, delta=0.2)

    def test_a_job_that_debt_would_starve_for_ever_is_reported(self):
        for cgroup in ({"limit": 0.5}, {"limit": 0.5, "debt_limit": "1s"}):
            own = self.own_job(cgroup)["jobs"]["own"]
            self.assertEqual(own["status"], "starved")
            self.assertIn("cgroup app", own["reason"])

    def test_a_long_wait_that_will_end_is_not_starvation(self):
        relief = {"limit": 0.5, "changes": [{"at": "200s", "limit": 3}]}
        self.assertAlmostEqual(self.own_job(relief)["jobs"]["own"]["time_s"], 205, delta=0.2)
        self.assertAlmostEqual(self.own_job({"limit": 0.5}, {"work": "100s"})["jobs"]["own"]["time_s"], 210,
                               delta=0.3)


class Answers(unittest.TestCase):
    """The examples show what docs/questions-throttling.md says that they do."""

    def rows(self, example):
        return sweep((EXAMPLES / f"{example}.yaml").read_text(), "-j", 1)

    def test_a_request_buys_its_share_of_the_nested_weights(self):
        everyone, _, not_guaranteed, two_threads = (
            row["cgroups"]["mine"]["mean_cpus"] for row in self.rows("share-of-busy-node"))
        # The guaranteed pod takes four CPUs, and half of the pods' shares with it.
        self.assertAlmostEqual(everyone, 12 * 8 / 9 / 2, delta=0.05)
        self.assertAlmostEqual(not_guaranteed, 16 * 16 / 17 / 2, delta=0.05)
        self.assertAlmostEqual(two_threads, 2, delta=0.05)

    def test_lumps_of_work_are_throttled_at_a_tenth_of_the_limit(self):
        plain, burst, longer_period, _ = (row["cgroups"]["app"] for row in self.rows("throttled-below-limit"))
        self.assertAlmostEqual(plain["mean_cpus"], 0.36 / 1.81, delta=0.005)
        self.assertGreater(plain["throttled_share"], 0.25)
        self.assertEqual((burst["nr_throttled"], longer_period["nr_throttled"]), (0, 0))

    def test_only_charging_or_joining_keeps_a_guest_within_its_quota(self):
        _, cap_only, none, chunk, tick, join = (row["cgroups"]["vm"] for row in self.rows("vm-under-quota"))
        for uncharged in (cap_only, none):  # the group's own threads fill the quota, so all the rest is over
            self.assertAlmostEqual(uncharged["overage_s"], uncharged["remote_cpu_s"], delta=0.8)
            self.assertGreater(uncharged["overage_s"], 4)
        for charged in (chunk, tick, join):
            self.assertLess(charged["overage_s"], 0.1)
            self.assertEqual(charged["debt_peak_s"] > 0, charged is not join)


class Shortcuts(unittest.TestCase):
    def test_they_change_no_figure(self):
        jobs = {"web": {"type": "requests", "threads": 3, "work": "3ms", "work_distribution": "exponential",
                        "interval": "4ms", "arrivals": "poisson", "count": 2000, "cgroup": "app"},
                "batch": {"type": "cpu", "threads": 3, "work": "5s", "nice": 3}}
        for kernel in ("linux-4.19", "linux-6.18"):
            fast, slow = (run(scenario(jobs, kernel=kernel, cgroups={"app": {"limit": 1}}, shortcuts=on))
                          for on in (True, False))
            self.assertEqual((fast["jobs"], fast["cgroups"]), (slow["jobs"], slow["cgroups"]))
            self.assertLess(fast["run"]["events"], slow["run"]["events"])


class BadInput(unittest.TestCase):
    def refusal(self, cgroup=None, **job):
        given = scenario({"load": {"type": "cpu", "work": "1s", "cgroup": "app", **job}},
                         cgroups={"app": cgroup or {}})
        return pinsim("run", "-", stdin=given, status=2).stderr

    def test_cgroups(self):
        for cgroup, cause in [
            ({"quota": "999us"}, "under 1 ms"),
            ({"limit": "5m"}, "under 1 ms"),
            ({"period": "1001ms"}, "over 1 s"),
            ({"quota": "10ms", "burst": "11ms"}, "larger than the quota"),
            ({"quota": "10ms", "limit": 1}, "not both"),
            ({"weight": 10001}, "cpu.weight"),
            ({"shares": 1}, "cpu.shares"),
            ({"parent": "app"}, "cycle"),
            ({"phase": "100ms"}, "less than the period"),
            ({"changes": [{"at": "2s"}, {"at": "1s"}]}, "later than"),
        ]:
            with self.subTest(cgroup):
                self.assertIn(cause, self.refusal(cgroup))

    def test_jobs(self):
        self.assertIn("nice values", self.refusal(nice=20))
        self.assertIn("no CPU", self.refusal({"cpus": "0-1"}, cpus="2"))
        self.assertIn("no cgroup other", self.refusal(charge_to="other"))
        self.assertIn("how requests arrive", self.refusal(type="requests", count=1))
        self.assertIn("not both", self.refusal(type="requests", count=1, interval="1s", clients=1))
        self.assertIn("needs `interval`", self.refusal(type="requests", count=1, clients=1, batch=2))
