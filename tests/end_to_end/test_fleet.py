"""`pinsim fleet`, and `--prometheus` for `fit` and `advise`, against a real Prometheus.

What a limit really costs is known from the queue that made the data (tests/prometheus/cluster.py).
"""

import collections
import csv
import itertools
import json
import math
import os
import pty
import struct
import subprocess
import sys
import tempfile
import time
import unittest
import urllib.request
from pathlib import Path

import yaml

from harness import PINSIM, ROOT, FolderTest, pinsim

sys.path += [str(ROOT / "tests/prometheus"), str(ROOT / "sim/python")]
from cluster import PERIODS, THROTTLED_PERIODS, THROTTLED_S, USAGE, Cluster, Service, prometheus  # noqa: E402

BUSY, CALM = Service(20, 15, threads=2), Service(4, 15, threads=2)
BUNCHED = Service(20, 20, threads=8, bunch=5)
ODD_NAME = "=a<b>"


def peak(hour):
    return BUSY if 0.8 <= hour < 1.3 else CALM


def fill(cluster):
    def counters(name, limit=2, service=CALM, **options):
        cluster.pod(name, limit, service, histogram=None, namespace="ops", **options)

    counters("rolled", 3, end=1.05)
    counters("rolled", version="77fb", start=1)
    counters("restarted", restart=1)
    counters("gappy", gap=(0.5, 1.2))
    counters("resized", lambda hour: 3 if hour < 1 else 2)
    for pod, end in ((None, 2), ("b", 2), ("c", 1), ("d", 1.95)):
        counters("scaled", pod=pod, end=end)
    counters("db", kind="StatefulSet", pod="0")
    counters("db", kind="StatefulSet", pod="0", container="exporter")
    counters("deleted", end=1)
    counters("no-spec", without=("container_spec_cpu_quota", "container_spec_cpu_period", THROTTLED_S))
    counters(ODD_NAME, kind="Job")
    counters("unlimited", None)
    counters("saturated", 0.2, BUSY)
    counters("was-saturated", 0.2, BUSY, end=1.5)
    counters("was-saturated", version="77fb", start=1.5)
    counters("pinched", 0.7)
    counters("no-periods", without=(PERIODS, THROTTLED_PERIODS))
    counters("no-limits", without=("container_spec_cpu_quota", "kube_pod_container_resource_limits"))
    counters("starting", start=1.9)

    for pod in (None, "b"):
        cluster.pod("tight", 0.5, peak, pod=pod, labels=({"route": "a"}, {"route": "b"}))
    cluster.pod("ample", 6, peak)
    cluster.pod("meshed", 0.5, peak, namespace="mesh", histogram=None)
    cluster.pod("meshed", 2, peak, namespace="mesh", container="istio-proxy",
                histogram="istio_request_duration_milliseconds",
                labels=({"reporter": "destination"}, {"reporter": "source"}))
    cluster.pod("cut", 3, peak, namespace="changes", end=1.5)
    cluster.pod("cut", 0.5, peak, namespace="changes", version="77fb", start=1.5)
    cluster.pod("new", 6, BUSY, namespace="changes", start=1.3)
    cluster.pod("warms-up", 6, lambda hour: Service(4, 100, 16, 20) if hour < 0.15 else BUSY, namespace="changes",
                start=0.1)
    cluster.pod("backlogged", 0.6, BUNCHED, namespace="late")
    cluster.pod("odd", 0.5, peak, namespace="odd", histogram="took_seconds")
    return cluster.fill()


def workloads(url, *args, since="2h", **options):
    done = pinsim("fleet", "--prometheus", url, "--since", since, "--format", "json", *args, **options)
    return json.loads(done.stdout)["workloads"]


def setUpModule():
    global URL, DATA
    DATA = fill(Cluster(unittest.enterModuleContext(tempfile.TemporaryDirectory()), hours=2))
    URL = unittest.enterModuleContext(prometheus(DATA))


class Discovery(FolderTest):
    @classmethod
    def setUpClass(cls):
        cls.rows = workloads(URL, "--namespace", "ops")
        cls.named = {row["name"]: row for row in cls.rows}

    def fleet(self, *args, **options):
        return self.pinsim("fleet", "--prometheus", URL, "--since", "2h", "--namespace", "ops", *args, **options)

    def test_rollouts_restarts_gaps_and_new_limits_leave_one_replica_with_its_own_use(self):
        for name in ("rolled", "restarted", "gappy", "resized", "no-spec", "db", f"{ODD_NAME}-a"):
            with self.subTest(name):
                row = self.named[name]
                self.assertEqual((row["replicas"], row["limit"], row["verdict"]), (1, 2, "keep"))
                self.assertAlmostEqual(row["usage_cpus"], CALM.rate(2, USAGE), delta=0.005)

    def test_replicas_and_workloads_are_those_that_run_now(self):
        self.assertEqual(self.named["scaled"]["replicas"], 2)
        self.assertEqual(sorted(row["container"] for row in self.rows if row["name"] == "db"), ["app", "exporter"])
        self.assertNotIn("deleted", self.named)
        self.assertIn("no replica now: deleted", self.fleet().stderr)

    def test_what_the_data_do_not_decide_is_unknown_and_says_what_would(self):
        for name, wanted in (("pinched", "histogram"), ("no-periods", PERIODS),
                             ("no-limits", "container_spec_cpu_quota"),
                             ("starting", "again later"), ("was-saturated", "next busy hours")):
            with self.subTest(name):
                row = self.named[name]
                self.assertEqual((row["verdict"], row["advised_limit"], row["latency_p99_s"]), ("unknown", None, None))
                self.assertIn(wanted, row["reason"])

    def test_the_saturated_comes_first_and_fails_the_check(self):
        self.assertEqual([self.rows[0][key] for key in ("name", "verdict", "advised_limit")],
                         ["saturated", "raise", None])
        self.assertEqual([self.named["unlimited"][key] for key in ("limit", "verdict")], [None, "keep"])
        self.fleet("--check", status=1)
        self.fleet("--check", "--workload", "rolled", "--workload", "pinched")

    def test_csv_and_python_have_the_same_and_a_name_stays_text(self):
        rows = list(csv.DictReader(self.fleet("--format", "csv").stdout.splitlines()))
        self.assertEqual([list(row) for row in rows], [list(row) for row in self.rows])
        self.assertIn(f"'{ODD_NAME}-a", [row["name"] for row in rows])
        self.fleet("-o", "page.html")
        self.assertIn("=a&lt;b&gt;", (self.folder / "page.html").read_text())
        os.environ["PINSIM"] = PINSIM
        records = __import__("pinsim").fleet(URL, namespace="ops", since="2h", workload=["scaled"])
        self.assertEqual([(record["name"], record["replicas"]) for record in records], [("scaled", 2)])

    def test_without_a_namespace_it_reads_all_and_a_wrong_one_lists_them(self):
        self.assertEqual([row["namespace"] for row in workloads(URL, "--workload", "gappy", since="1w")], ["ops"])
        for name in ("opps", 'ops"} or up{a="'):
            done = self.pinsim("fleet", "--prometheus", URL, "--namespace", name, status=2)
            self.assertIn("the namespaces are changes, late, mesh, odd, ops, shop", done.stderr)

    def test_a_server_that_allows_few_samples_gets_shorter_queries(self):
        subprocess.run(["cp", "-r", DATA, self.folder / "data"], check=True)
        with prometheus(self.folder / "data", "--query.max-samples=400") as url:
            self.assertEqual({row["name"]: row["verdict"] for row in workloads(url, "--namespace", "ops")},
                             {row["name"]: row["verdict"] for row in self.rows})
        with prometheus(self.folder / "data", "--query.max-samples=5") as url:
            self.assertIn("too many samples", self.pinsim("fleet", "--prometheus", url, status=2).stderr)


class Verdicts(FolderTest):
    @classmethod
    def setUpClass(cls):
        cls.saved = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        (cls.saved / "shop.ample.app.yaml").write_text("mine")
        url = URL.replace("//", "//me:s3cr3t@")
        cls.report = json.loads(pinsim("fleet", "--prometheus", url, "--namespace", "shop", "--since", "2h",
                                       "--format", "json", "--save", cls.saved).stdout)
        cls.tight, cls.ample = cls.report["workloads"]

    def assert_holds(self, limit):
        self.assertLess(BUSY.p99_s(limit, 1.1), 1.15 * BUSY.p99_s(None, 1.1))

    def assert_is_busy_hours(self, row, share_of_requests=1):
        self.assertAlmostEqual(row["usage_cpus"], BUSY.rate(0.5, USAGE), delta=0.02)
        self.assertAlmostEqual(row["requests_per_s"], 20 * share_of_requests, delta=1)

    def test_a_throttled_service_is_raised_to_what_its_busy_hours_need(self):
        self.assert_is_busy_hours(self.tight)
        # The load repeats each five minutes, and rate() sees four or five of them.
        minutes = BUSY.scrapes(0.5, 60)
        shares = [sum(each[THROTTLED_PERIODS] for each in seen) / sum(each[PERIODS] for each in seen)
                  for seen in [minutes, *itertools.combinations(minutes, 4)]]
        self.assertLess(min(abs(share - self.tight["throttled_share"]) for share in shares), 1e-6)
        self.assertAlmostEqual(self.tight["latency_p99_s"] / BUSY.p99_s(0.5), 1, delta=0.3)
        self.assertAlmostEqual(self.tight["unlimited_p99_s"] / BUSY.p99_s(None), 1, delta=0.3)
        self.assertEqual(self.tight["verdict"], "raise")
        self.assert_holds(self.tight["advised_limit"])
        self.assertLess(self.tight["advised_limit"], 2)  # at which two threads cannot be throttled
        self.assertAlmostEqual(self.report["added_cpus"], 2 * (self.tight["advised_limit"] - 0.5))

    def test_an_ample_limit_keeps_two_thirds_of_its_room(self):
        self.assertEqual((self.ample["verdict"], self.ample["advised_limit"], self.report["freed_cpus"]),
                         ("lower", 4.5, 1.5))  # 1.1 * 0.3 + (6 - 0.3) * 2 / 3 is 4.13, rounded up

    def test_a_limit_is_judged_by_busy_hours_that_it_has_not_seen_and_kept_for_a_start_up(self):
        cut, new, warms_up = sorted(workloads(URL, "--namespace", "changes"), key=lambda row: row["name"])
        self.assertEqual((cut["limit"], cut["verdict"]), (0.5, "raise"))
        self.assert_holds(cut["advised_limit"])
        self.assertEqual((new["verdict"], warms_up["verdict"]), ("keep", "keep"))
        self.assertIn("too new", new["reason"])
        self.assertIn("such as its start", warms_up["reason"])

    def test_a_target_asks_for_less_and_one_out_of_reach_lowers_nothing(self):
        tight, = workloads(URL, "--namespace", "shop", "--workload", "tight", "--target", "200ms")
        self.assertLess(tight["advised_limit"], self.tight["advised_limit"])
        self.assertLess(BUSY.p99_s(tight["advised_limit"], 1.1), 0.22)
        ample, = workloads(URL, "--namespace", "shop", "--workload", "ample", "--target", "5ms", "--check", status=1)
        self.assertEqual(ample["verdict"], "keep")
        self.assertIn("over the target whatever the limit", ample["reason"])

    def test_a_saved_scenario_runs_and_replaces_no_file_of_the_users(self):
        path = self.saved / "shop.tight.app.yaml"
        result = json.loads(pinsim("run", path, "--format", "json").stdout)
        self.assertAlmostEqual(result["jobs"]["tight-app"]["latency_p99_s"] / BUSY.p99_s(0.5), 1, delta=0.35)
        self.assertNotIn("s3cr3t", path.read_text() + json.dumps(self.report))
        self.assertEqual((self.saved / "shop.ample.app.yaml").read_text(), "mine")

    def test_a_proxys_histogram_of_inbound_calls_is_its_services(self):
        app, proxy = workloads(URL, "--namespace", "mesh")
        self.assert_is_busy_hours(app, share_of_requests=0.5)
        self.assertEqual((app["container"], app["histogram"]), ("app", "istio_request_duration_milliseconds"))
        self.assertEqual((proxy["container"], proxy["histogram"]), ("istio-proxy", None))

    def test_a_raise_out_of_a_backlog_allows_for_bunches(self):
        late, = workloads(URL, "--namespace", "late")
        self.assertEqual(late["verdict"], "raise")
        self.assertLess(BUNCHED.p99_s(late["advised_limit"], 1.1), 1.3 * BUNCHED.p99_s(None, 1.1))
        self.assertRegex(late["reason"], "ask again after this step|is an estimate")
        self.assertNotIn("ask again", self.tight["reason"] or "")

    def test_counters_alone_raise_a_limit_but_give_no_latency(self):
        odd, = workloads(URL, "--namespace", "odd")
        self.assertEqual((odd["verdict"], odd["latency_p99_s"]), ("raise", None))
        self.assertIn("estimate", odd["reason"])

    def test_the_page_has_a_curve_and_a_terminal_gets_one_progress_bar(self):
        reader, terminal = pty.openpty()
        subprocess.run([PINSIM, "fleet", "--prometheus", URL, "--since", "2h", "--workload", "odd", "--workload",
                        "ample", "--histogram", "took_seconds", "-o", "page.html"],
                       cwd=self.folder, stderr=terminal, check=True)
        shown = os.read(reader, 1 << 16).decode()
        for descriptor in (reader, terminal):
            os.close(descriptor)
        self.assertIn("fitting [", shown)
        self.assertNotIn("running [", shown)
        page = (self.folder / "page.html").read_text()
        self.assertEqual(page.count("<svg"), 2)
        self.assertIn("Fitted to took_seconds", page)


class OneService(FolderTest):
    MANIFEST = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "tight"}, "spec": {"template": {
        "spec": {"containers": [{"name": "app", "env": [{"name": "GOMAXPROCS", "value": "2"}],
                                 "resources": {"limits": {"cpu": "500m"}}}]}}}}

    def setUp(self):
        super().setUp()
        self.write("web.yaml", "cgroups: {web: {limit: 0.5}}\njobs: {web: {type: requests, threads: 2, cgroup: web}}")
        self.source = ["--prometheus", URL, "--namespace", "shop", "--since", "2h"]

    def test_fit_takes_the_busy_hours_of_the_workload_that_is_named(self):
        self.assertIn("shop/ample/app, shop/tight/app", self.pinsim("fit", "web.yaml", *self.source, status=2).stderr)
        self.assertIn("under a limit of 6 CPUs",
                      self.pinsim("fit", "web.yaml", *self.source, "--workload", "ample", status=2).stderr)
        self.pinsim("fit", "web.yaml", "--observed", *self.source, "--workload", "tight", "-o", "fitted.yaml")
        result = json.loads(self.pinsim("run", "fitted.yaml", "--format", "json").stdout)
        self.assertAlmostEqual(result["cgroups"]["web"]["mean_cpus"], BUSY.rate(0.5, USAGE), delta=0.03)

    def test_with_a_log_the_counters_are_of_its_time(self):
        start_s = time.time() - 900
        self.write("log", "".join(json.dumps({"time": start_s + at_ms / 1000, "duration_ms": work_ms}) + "\n"
                                  for at_ms, work_ms in [*CALM.arrivals(), (305_000, 15)]))
        done = subprocess.run([PINSIM, "fit", "web.yaml", "--observed", "log", *self.source, "--workload", "tight",
                               "--format", "csv"], cwd=self.folder, capture_output=True, text=True)
        usage = next(row for row in csv.DictReader(done.stdout.splitlines()) if "usage" in row["figure"])
        self.assertAlmostEqual(float(usage["observed"]), CALM.rate(0.5, USAGE), delta=0.01)

    def test_advise_finds_the_workload_of_a_manifest(self):
        self.write("tight.yaml", yaml.safe_dump(self.MANIFEST))
        advice = json.loads(self.pinsim("advise", "tight.yaml", *self.source, "--format", "json").stdout)["advice"]
        self.assertAlmostEqual(advice[0]["before"] / BUSY.p99_s(0.5), 1, delta=0.35)
        self.assertLess(advice[0]["after"], 0.7 * advice[0]["before"])


def varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)


def message(*fields):
    """Protocol Buffers' encoding of pairs of a field's number and its value."""
    return b"".join(varint(8 * number) + varint(value) if isinstance(value, int)
                    else varint(8 * number + 1) + struct.pack("<d", value) if isinstance(value, float)
                    else varint(8 * number + 2) + varint(len(value)) + value for number, value in fields)


class NativeHistograms(FolderTest):
    """promtool cannot fill in these, so they go by remote write."""

    def test_they_give_the_latency(self):
        def zigzag(number):
            return 2 * number if number >= 0 else -2 * number - 1

        def series(name, field, value_at):
            labels = {"__name__": name, "container": "app", "namespace": "shop", "pod": "web"}
            pairs = [(1, message((1, key.encode()), (2, text.encode()))) for key, text in labels.items()]
            samples = [(field, value_at(minute, 1000 * (start_s + 60 * minute))) for minute in range(11)]
            return 1, message(*pairs, *samples)

        def growing(name, first, per_second=0):
            return series(name, 2, lambda minute, at_ms: message((1, first + 60 * minute * per_second), (2, at_ms)))

        def histogram(minute, at_ms):
            counts = [0] + [minute * per_minute[index] for index in indices]
            return message((1, sum(counts)), (3, minute * sum(latencies) / 5), (4, zigzag(2)), (6, 0),
                           (11, message((1, zigzag(indices[0])), (2, len(indices)))),
                           *[(12, zigzag(count - last)) for last, count in zip(counts, counts[1:])], (15, at_ms))

        start_s, latencies = int(time.time()) - 600, BUSY.latencies_s(0.5)
        in_run = collections.Counter(math.ceil(4 * math.log2(latency)) for latency in latencies)
        indices = range(min(in_run), max(in_run) + 1)
        per_minute = {index: round(in_run[index] / 5) for index in indices}
        body = message(series("http_request_duration_seconds", 4, histogram),
                       growing("container_spec_cpu_quota", 5e4), growing("container_spec_cpu_period", 1e5),
                       *[growing(name, 0.0, BUSY.rate(0.5, name)) for name in (USAGE, PERIODS, THROTTLED_PERIODS)])
        snappy = varint(len(body)) + struct.pack("<BI", 63 << 2, len(body) - 1) + body  # one literal
        with prometheus(self.folder, "--web.enable-remote-write-receiver", "--enable-feature=native-histograms") as url:
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/api/v1/write", snappy).close()
            row, = workloads(url, since="10m")
        self.assertEqual((row["name"], row["verdict"]), ("web", "raise"))
        self.assertAlmostEqual(row["requests_per_s"], 20, delta=1)
        self.assertAlmostEqual(row["latency_p99_s"] / BUSY.p99_s(0.5), 1, delta=0.3)


if __name__ == "__main__":
    unittest.main()
