"""How scenarios are written, what is refused, and what `run` prints."""

import csv
import io
import json

from harness import FolderTest, pinsim, run

CLEAN = """\
machine: {nodes: 1, cores_per_node: 4, threads_per_core: 1}
cgroups:
  vm: {limit: 1.5}
jobs:
  a:
    type: cpu
    work: 200ms
    cgroup: vm
  b:
    type: cpu
    work: 200ms
    threads: 2
"""


def job(keys):
    return "jobs:\n  a:\n    type: vm_start\n" + "".join(f"    {key}\n" for key in keys.split("; "))


class InFolder(FolderTest):
    def file(self, name, content):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def refused(self, content, *args):
        self.file("s.yaml", content)
        done = pinsim("run", "s.yaml", *args, status=2, cwd=self.folder, errors="replace")
        self.assertEqual(done.stdout, "")
        return done.stderr


class BadInput(InFolder):
    def test_errors_name_the_file_line_key_and_cause(self):
        for content, expected in [
            (job("memory: 1GiB; thraeds: 2"), r":5: jobs.a.thraeds: unknown key \(did you mean threads\?\)"),
            (job("memory: 1GiB; memory: 2GiB"), ":5: jobs.a.memory: .*repeated.*line 4"),
            (job("memory: 16"), ":4: jobs.a.memory: .*no unit"),
            (job("memory: 16ms"), ":4: jobs.a.memory: .*wrong unit"),
            (job("memory: 99999999999999999999GiB"), ":4: jobs.a.memory: .*out of range"),
            (job("memory: 1GiB; threads:"), ":5: jobs.a.threads: the value is missing"),
            (job("threads: 2"), ":2: jobs.a: .*`memory` is missing"),
            (job("memory: 1GiB; nice: 20"), ":5: jobs.a.nice: .*from -20 to 19"),
            (job("memory: 1GiB; threads: 4294967297"), ":5: jobs.a.threads: .*out of range"),
            (job("memory: 1GiB; pages: huge"), ":5: jobs.a.pages: .*did you mean hugetlb"),
            (job("memory: 1GiB; cpus: 60-70"), ":5: jobs.a.cpus: .*CPU"),
            (job("memory: 1GiB; cgroup: vm"), ":5: jobs.a.cgroup: there is no cgroup vm"),
            (job("memory: 1GiB; after: a"), ":5: jobs.a.after: .*wait for each other"),
            ("jobs:\n  a: {type: cpu, cpus: 0-3,8}", ":2: jobs.a.8: .*quote it"),
            ("jobs:\n  a b: {type: cpu}", ":2: jobs.a b: .*letters"),
            ("jobs:\n  a: {work: 1s}", ":2: jobs.a: `type` is missing"),
            ("machine: xeon-8176m\n" + job("memory: 1GiB"), ":1: machine: .*did you mean xeon-8167m"),
            (CLEAN + "swep: {}", ":13: swep: .*did you mean sweep"),
            (CLEAN + "format: 2", ":13: format: .*format 1"),
            (CLEAN + "---\n" + CLEAN, ":14: a second document"),
            ("seed: 1", ":1: `jobs` is missing"),
            ("# nothing\n", ": it is empty"),
            ("jobs: [", ":1: this is not valid YAML"),
            (",", ":1: this is not valid YAML"),
            ("jobs:\n\ta: {}\n  b: {}", ":3: this is not valid YAML: .*tabs"),
            ("jobs: &a {a: *a}", ":1: .*inside its own anchor"),
            (b"\x7fELF\x02\x01\x00\xff\xfe\x1b[2J", ": it is not UTF-8 text"),
        ]:
            with self.subTest(content):
                self.assertRegex(self.refused(content), "^pinsim: error: s.yaml" + expected)

    def test_bad_overrides(self):
        for assignment, expected in [
            ("jobs.a.work=5", "--set: jobs.a.work: .*no unit"),
            ("jobs.aa.work=5s", "--set: jobs.aa: there is no such job .did you mean a"),
            ("cgroups.vn.limit=1", "--set: cgroups.vn: .*did you mean vm"),
            ("jobs.a.work.x=1", "jobs.a.work is a single value"),
            ("jobs..work=1s", "dotted path"),
            ("seed", "KEY=VALUE"),
        ]:
            with self.subTest(assignment):
                self.assertRegex(self.refused(CLEAN, "--set", assignment), expected)

    def test_bad_arguments(self):
        for args in [["rnu"], [], ["run"], ["run", "missing.yaml"], ["run", self.folder], ["run", "-", "-j", "0"],
                     ["run", "-", "--format", "xml"], ["run", "-", "-o", self.folder / "no/such.csv"]]:
            with self.subTest(args):
                self.assertTrue(pinsim(*args, stdin=CLEAN, status=2).stderr)

    def test_limits(self):
        laughs = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
        many_cpus = "machine: {layout: [{node: 0, cores: [" + "0-8191, " * 1000 + "]}]}\n" + job("memory: 1G")
        for content in [CLEAN + "#" * 2**20, "jobs: " + "[" * 500_000, "jobs: " + "[" * 100, laughs, many_cpus,
                        job("memory: 1GiB; threads: 100; instances: 1000")]:
            with self.subTest(content[:40]):
                self.assertIn("the limit is", self.refused(content))

    def test_a_failure_leaves_the_old_output(self):
        old = self.file("out.json", "precious")
        self.refused(job("memory: 1"), "-o", old)
        self.assertEqual(old.read_text(), "precious")
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["out.json", "s.yaml"])

    def test_the_output_may_not_be_the_scenario(self):
        self.assertIn("would replace", self.refused(CLEAN, "-o", "./s.yaml"))
        self.assertEqual((self.folder / "s.yaml").read_text(), CLEAN)

    def test_a_full_disk_is_an_error(self):
        self.assertIn("cannot write", self.refused(CLEAN, "-o", "/dev/full"))


class AsPeopleSaveThem(InFolder):
    def test_the_result_is_that_of_the_clean_file(self):
        expected = run(CLEAN)
        anchored = CLEAN[:CLEAN.index("jobs")] + """\
x-load: &load {type: cpu, work: 200ms, threads: 2}
jobs:
  a: {<<: *load, threads: 1, cgroup: vm}
  b: *load
"""
        for name, content in {
            "CRLF": CLEAN.replace("\n", "\r\n"),
            "CR": (CLEAN + "columns: []\n").replace("\n", "\r"),
            "BOM": "\ufeff" + CLEAN,
            "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
            "tabs": CLEAN.replace("  ", "\t").replace(": ", ":\t"),
            "no-break spaces": CLEAN.replace(" ", "\u00a0"),
            "Markdown": f"```yaml\n{CLEAN}```\n",
            "colours": CLEAN.replace("jobs", "\x1b[36mjobs\x1b[0m"),
            "markers": "---\n" + CLEAN + "...\n",
            "units": CLEAN.replace("200ms", "0.2 S").replace("1.5", "150%").replace("cpu\n", "CPU\n"),
            "anchors": anchored,
        }.items():
            with self.subTest(name):
                done = pinsim("run", self.file("s.yaml", content), "--format", "json")
                self.assertEqual(json.loads(done.stdout), expected)


class Presets(InFolder):
    def resolved(self, *args):
        return json.loads(pinsim("show", *args, "--format", "json").stdout)

    def test_a_key_under_a_preset_keeps_the_preset_in_any_order(self):
        for order in (1, -1):
            sets = ["--set=kernel=linux-4.19", "--set=kernel.hz=1000"][::order]
            kernel = run(CLEAN, *sets)["scenario"]["kernel"]
            self.assertEqual((kernel["hz"], kernel["slices_expire"]), (1000, True))

    def test_files_are_relative_to_the_file_that_names_them(self):
        self.file("hosts/base.yaml", "format: 1\nbase: epyc-7j13\nbandwidth: {node: 11GB/s}")
        self.file("hosts/mine.yaml", "machine: {base: base.yaml, nodes: 3}")
        machine = "machine: {base: hosts/mine.yaml, bandwidth: {link: 7GB/s}}\n"
        scenario = self.file("s.yaml", machine + job("memory: 1G"))
        found = self.resolved(scenario)["machine"]
        self.assertEqual([found["nodes"], found["cores_per_node"], found["bandwidth"]["node"],
                          found["bandwidth"]["link"]],
                         [3, 64, "11GB/s", "7GB/s"])

    def test_counts_that_a_layout_would_overrule_are_refused(self):
        layout = "machine: {layout: [{node: 0, cores: [0, 1]}]}\n"
        self.file("m.yaml", layout)
        for machine in (layout, "machine: m.yaml\n"):
            scenario = machine + job("memory: 1G")
            self.assertIn("`layout` in", self.refused(scenario, "--set", "machine.nodes=4"))
            self.pinsim("run", "s.yaml", "--set", "machine.nodes=4", "--set", "machine.layout=[]")

    def test_an_error_in_a_machine_file_names_that_file(self):
        self.file("m.yaml", "nodes: 1\nsmt_gain: 7")
        self.assertIn("m.yaml:2: machine.smt_gain", self.refused(CLEAN, "--set", "machine=m.yaml"))

    def test_bases_in_a_circle(self):
        self.file("a.yaml", "base: b.yaml")
        self.file("b.yaml", "base: ./a.yaml")
        self.assertIn("circle", self.refused(CLEAN, "--set", "machine=a.yaml"))


class Results(InFolder):
    def test_the_resolved_scenario_gives_the_same_run(self):
        scenario = "machine: xeon-8167m\n" + job("memory: 1.1GB; threads: 4; cpus: '0-3,8'; start: 1234567ns")
        result = run(scenario)
        self.assertEqual(run(result["scenario"]), result)
        self.assertEqual(run(result), result)
        self.assertEqual(run(pinsim("show", "-", stdin=scenario).stdout), result)

    def test_csv_has_the_figures_of_json(self):
        pinsim("run", "-", "-o", self.folder / "out.csv", stdin=CLEAN)
        [row] = csv.DictReader(io.StringIO((self.folder / "out.csv").read_text()))
        result = run(CLEAN)
        self.assertEqual(float(row["jobs.b.time_s"]), result["jobs"]["b"]["time_s"])
        self.assertEqual(int(row["cgroups.vm.usage_usec"]), result["cgroups"]["vm"]["usage_usec"])

    def test_the_table_says_why_a_job_failed(self):
        scenario = job("memory: 1GiB; memlock_limit: 64MiB")
        self.assertIn(run(scenario)["jobs"]["a"]["reason"], pinsim("run", "-", stdin=scenario).stdout)

    def test_repeat_gives_the_median_and_range_of_separate_runs(self):
        tight = ["--set", "cgroups.vm.limit=0.3"]
        times = sorted(run(CLEAN, *tight, "--set", f"seed={seed}")["jobs"]["a"]["time_s"] for seed in (4, 5, 6))
        result = run(CLEAN, *tight, "--set", "seed=4", "--repeat", 3)
        self.assertLess(times[0], times[2])
        self.assertEqual([part["jobs"]["a"]["time_s"] for part in (result["min"], result, result["max"])], times)

    def test_run_ignores_a_sweep_with_a_note(self):
        done = pinsim("run", "-", "--format", "json", stdin=CLEAN + "sweep: {jobs.b.threads: [1, 3]}")
        self.assertEqual(json.loads(done.stdout)["jobs"], run(CLEAN)["jobs"])
        self.assertIn("ignored", done.stderr)
