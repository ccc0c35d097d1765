"""`pinsim fit` on simulated measurements, whose true values are known."""

import json
import random
import unittest

from harness import FolderTest, sweep

HOST = """# Our host.
nodes: 1
cores_per_node: 16  # from lscpu
bandwidth:
  # Both are guesses.
  thread: 12GB/s  # from the data sheet
  node: 90GB/s
"""
GUEST = {"type": "vm_start", "pages": "hugetlb", "locked_vm_cache": 65536}
STUDY = f"""
scenario: {{machine: host.yaml, jobs: {{guest: {json.dumps(GUEST)}}}}}
set: {{jobs.guest.memory: $bytes B, jobs.guest.threads: $threads}}
measures:
  time: {{column: time_s, figure: jobs.guest.time_s}}
targets: [{{median: 4%}}]
fit:
  parameters:
    machine.bandwidth.thread: [1GB/s, 40GB/s]
    machine.bandwidth.node: [5GB/s, 200GB/s]
    machine.costs.qemu_start: [10ms, 3s]
  quick:
    - {{where: {{bytes: "> 5e9"}}, set: {{jobs.guest.memory: 6GiB}}}}
"""
TRUTH = {"machine.bandwidth.thread": 4e9, "machine.bandwidth.node": 14e9, "machine.costs.qemu_start": 0.1}


class Fit(FolderTest):
    def setUp(self):
        super().setUp()
        machine = {"nodes": 1, "bandwidth": {"thread": "4GB/s", "node": "14GB/s"},
                   "costs": {"qemu_start": "100ms"}}
        axes = {"jobs.guest.memory": ["256MiB", "2GiB", "8GiB"], "jobs.guest.threads": [1, 2, 3, 8, 16]}
        noise = random.Random(1)
        self.table = "bytes,threads,time_s,role\n"
        for row in sweep({"machine": machine, "jobs": {"guest": {**GUEST, "memory": "1GiB"}}, "sweep": axes}):
            size, threads = row["point"].values()
            time = row["jobs"]["guest"]["time_s"] * noise.gauss(1, 0.02)
            self.table += f"{size},{threads},{time},{'test' if threads == 3 else 'fit'}\n"
        self.write("s.csv", self.table)
        self.write("s.yaml", STUDY)
        self.write("host.yaml", HOST)

    def fit(self, *args):
        report = json.loads(self.pinsim("fit", "s.yaml", "--format", "json", *args).stdout)
        return {entry["name"]: entry for entry in report["parameters"]}, report

    def assert_recovered(self, found):
        for name, truth in TRUTH.items():
            with self.subTest(name):
                self.assertLess(abs(found[name]["value"] / truth - 1), 0.08)
                self.assertLess(abs(found[name]["value"] - truth), 4 * found[name]["standard_error"])
                self.assertLess(found[name]["standard_error"], 0.08 * truth)

    def test_known_values_are_recovered_from_noisy_data(self):
        self.pinsim("check", "s.yaml", status=1)
        found, report = self.fit("-o", "host.yaml")
        self.assert_recovered(found)
        self.assertTrue(report["converged"])
        self.pinsim("check", "s.yaml")

        written = (self.folder / "host.yaml").read_text()
        for kept in ["# Our host.\n", "# Fitted by: pinsim fit s.yaml\n", "16  # from lscpu",
                     "  # Both are guesses.\n", "); from the data sheet", "calibrated_on: s\n"]:
            self.assertIn(kept, written)
        self.fit("-o", "host.yaml", "-j", "1")
        self.assertEqual((self.folder / "host.yaml").read_text(), written)

    def test_scaled_down_rows_and_several_starts_find_them_too(self):
        self.assert_recovered(self.fit("--quick", "--starts", "2")[0])

    def test_test_rows_have_no_say(self):
        options = ["--only", "thread", "--where", "threads<=3", "--rounds", "1"]
        before = self.fit(*options)
        lines = self.table.splitlines()
        self.write("s.csv", "\n".join("1073741824,3,99,test" if "test" in line else line for line in lines))
        self.assertEqual(self.fit(*options), before)

    def test_what_the_data_cannot_say_is_reported(self):
        found, report = self.fit("--where", "threads=1", "--only", "thread", "--only", "pin_page",
                                 "--only", "walk_thp", "--free", "machine.costs.pin_page=1ns,500ns",
                                 "--free", "machine.costs.walk_thp=1ns,500ns",
                                 "--set", "machine.costs.qemu_start=100ms")
        self.assertEqual(report["confounded"], [["machine.costs.pin_page", "machine.bandwidth.thread"]])
        self.assertFalse(found["machine.costs.walk_thp"]["has_effect"])

    def test_bad_input_is_refused_and_nothing_is_replaced(self):
        for args, message in [
            (["s.yaml", "--free", "machine.bandwidth.tread=1GB/s,2GB/s"], "did you mean thread"),
            (["s.yaml", "--free", "machine.bandwidth.link=2GB/s,1GB/s"], "lower bound"),
            (["s.yaml", "--free", "machine.smt_gain=0,7"], "smt_gain"),
            (["s.yaml", "--free", "jobs.guest.pages=1,2"], "only a quantity"),
            (["s.yaml", "--where", "role=test"], "no row to fit"),
            (["s.yaml", "--only", "nothing"], "no parameter"),
            (["s.yaml", "--set", "jobs.guest.memlock_limit=1MiB"], "s.csv:2: this fit row has no prediction"),
            (["vfio-pinning"], "--machine: epyc-7j13, xeon-8167m"),
        ]:
            with self.subTest(message):
                self.assertIn(message, self.pinsim("fit", *args, "-o", "host.yaml", status=2).stderr)
        self.pinsim("fit", "s.yaml", "-o", "s.csv", status=2)
        self.assertEqual((self.folder / "host.yaml").read_text(), HOST)
        self.assertEqual((self.folder / "s.csv").read_text(), self.table)


if __name__ == "__main__":
    unittest.main()
