"""No command loses a user's file, or passes off a bad result as a good one."""

import json
import resource
import signal
import subprocess
import time
import unittest

from harness import PINSIM, FolderTest, pinsim, run

LOAD = "machine: host.yaml\njobs: {load: {type: cpu, work: 1ms}}\n"
HOST = "nodes: 1\n"
SERVICE = {"machine": {"nodes": 1, "cores_per_node": 8, "threads_per_core": 1}, "duration": "3s",
           "cgroups": {"app": {}},
           "jobs": {"web": {"type": "requests", "cgroup": "app", "threads": 8, "work": "25ms", "batch": 8,
                            "interval": "1s"}}}


class Files(FolderTest):
    def setUp(self):
        super().setUp()
        self.write("s.yaml", LOAD)
        self.write("host.yaml", HOST)

    def test_no_output_replaces_an_input_or_another_output(self):
        (self.folder / "link.json").symlink_to("s.yaml")
        for command in ["show s.yaml -o s.yaml", "run s.yaml --trace link.json", "run s.yaml -o host.yaml",
                        "sweep s.yaml -o ./host.yaml", "run s.yaml -o x.json --trace x.json", "sweep s.yaml -o x.png"]:
            with self.subTest(command):
                self.pinsim(*command.split(), status=2)
                self.assertEqual({path.name: path.read_text() for path in self.folder.iterdir()},
                                 {"s.yaml": LOAD, "link.json": LOAD, "host.yaml": HOST})

    def test_check_leaves_a_file_that_it_did_not_write(self):
        (self.folder / "results").mkdir()
        self.write("results/madv-populate.check.csv", "mine\n")
        self.assertIn("left as it is", self.pinsim("check", "madv-populate").stderr)
        self.assertEqual((self.folder / "results/madv-populate.check.csv").read_text(), "mine\n")

    def test_an_interrupt_leaves_no_draft(self):
        endless = "--set duration=300d --set jobs.load.work=none --set jobs.load.threads=99".split()
        with subprocess.Popen([PINSIM, "run", "s.yaml", *endless, "-o", "out.json"], cwd=self.folder,
                              preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["host.yaml", "s.yaml"])

    def test_a_sweep_whose_points_all_crash_is_a_fault(self):
        self.pinsim("sweep", "s.yaml",
                    *"--set duration=300d --set jobs.load.work=none --vary jobs.load.threads=99".split(),
                    status=3, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (1, 1)))

    def test_every_command_reads_utf_16(self):
        (self.folder / "s.yaml").write_bytes(LOAD.replace("\n", "\r\n").encode("utf-16"))
        self.assertIn("job load", self.pinsim("run", "s.yaml").stdout)


class Results(unittest.TestCase):
    def test_equal_threads_share_a_tight_quota_equally(self):
        for kernel in ("5.14", "6.12", "6.18"):
            jobs = {name: {"type": "cpu", "cgroup": "app", "cpus": 0} for name in "abcd"}
            done = run({"kernel": kernel, "duration": "60s", "cgroups": {"app": {"quota": "1ms"}}, "jobs": jobs})
            for job in done["jobs"].values():
                self.assertAlmostEqual(job["cpu_s"], 0.6 / 4, delta=0.02)

    def test_sums_of_cpu_time_do_not_overflow(self):
        done = run({"machine": {"nodes": 1, "cores_per_node": 400, "threads_per_core": 1}, "duration": "365d",
                    "jobs": {"load": {"type": "cpu", "threads": 400}}})
        self.assertAlmostEqual(done["jobs"]["load"]["cpu_s"] / (400 * 365 * 86400), 1)

    def test_finds_answer_holds_at_every_phase(self):
        answer = json.loads(pinsim("find", "-", "--vary", "cgroups.app.limit=1..4:0.5", "--minimize",
                                   "cgroups.app.limit",
                                   "--where", "jobs.web.latency_max_s < 50ms", "--format", "json",
                                   stdin=SERVICE).stdout)
        limit = answer["best"]["point"]["cgroups.app.limit"]
        for phase in range(0, 100, 10):
            web = run(SERVICE | {"cgroups": {"app": {"limit": limit, "phase": f"{phase}ms"}}})["jobs"]["web"]
            self.assertLess(web["latency_max_s"], 0.05)

    def test_an_overloaded_service_is_told_of_and_never_the_answer(self):
        sets = ["--set", "jobs.web.interval=100ms", "--set", "duration=10s"]  # two CPUs' worth
        self.assertIn("overloaded", run(SERVICE, *sets, "--set", "cgroups.app.limit=1.5")["warnings"][0])
        pinsim("find", "-", *sets, "--vary", "cgroups.app.limit=1,1.5", "--minimize", "cgroups.app.limit",
               "--where", "jobs.web.latency_p99_s < 1h", stdin=SERVICE, status=1)

    def test_a_queue_is_named_as_the_limit(self):
        self.assertEqual("waiting for a thread",
                         run(SERVICE, "--set", "jobs.web.threads=1")["jobs"]["web"]["limited_by"])

    def test_a_limit_replaces_a_quota(self):
        done = run(SERVICE | {"cgroups": {"app": {"quota": "10ms"}}}, "--set", "cgroups.app.limit=max")
        self.assertEqual(done["cgroups"]["app"]["nr_throttled"], 0)

    def test_a_cap_on_the_machine_follows_its_nodes(self):
        machine = {"base": {"nodes": 2, "bandwidth": {"machine": "60GB/s"}}, "nodes": 4}
        self.assertEqual(run(SERVICE | {"machine": machine})["scenario"]["machine"]["bandwidth"]["machine"], "120GB/s")


if __name__ == "__main__":
    unittest.main()
