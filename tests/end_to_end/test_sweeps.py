"""Axes, baselines and the three formats of `sweep`, and the searches of `find`."""

import csv
import io
import json
import unittest

from harness import pinsim, sweep

# One thread alone takes as long as its work.
LOAD = """\
machine: {nodes: 1, cores_per_node: 4, threads_per_core: 1}
jobs:
  a: {type: cpu, work: 1s}
"""
LABELLED = LOAD + """\
sweep:
  jobs.a.threads: [1, 2]
  size:
    short: {jobs.a.work: 500ms}
    usual:
"""
GUEST = "jobs: {g: {type: vm_start, memory: 1GiB, memlock_limit: 3GiB}}\n"


def points(scenario, *args):
    return [tuple(row["point"].values()) for row in sweep(scenario, *args)]


def csv_rows(*args, stdin):
    return list(csv.DictReader(io.StringIO(pinsim(*args, "-", "--format", "csv", stdin=stdin).stdout)))


class Axes(unittest.TestCase):
    def test_every_combination_with_the_last_axis_fastest(self):
        rows = sweep(LABELLED)
        self.assertEqual([tuple(row["point"].values()) for row in rows],
                         [(1, "short"), (1, "usual"), (2, "short"), (2, "usual")])
        self.assertEqual([round(row["jobs"]["a"]["cpu_s"], 2) for row in rows], [0.5, 1, 1, 2])

    def test_set_removes_an_axis_and_vary_replaces_one(self):
        self.assertEqual(points(LABELLED, "--set", "jobs.a.threads=3"), [("short",), ("usual",)])
        self.assertEqual(points(LABELLED, "--vary", "jobs.a.threads=4", "--vary", "size=usual"), [(4, "usual")])
        rows = sweep(LABELLED, "--set", "size=short")
        self.assertEqual([row["scenario"]["jobs"]["a"]["work"] for row in rows], ["500ms"] * 2)

    def test_a_wildcard_may_not_hide_an_axis_but_may_have_an_exception(self):
        done = pinsim("sweep", "-", "--vary", "jobs.*.threads=3,4", stdin=LABELLED, status=2)
        self.assertIn("override every value of the axis jobs.a.threads", done.stderr)
        rows = sweep(LOAD + "  b: {type: cpu, work: 1s}", "--vary", "jobs.*.threads=2", "--vary", "jobs.a.threads=1")
        self.assertEqual([round(rows[0]["jobs"][name]["cpu_s"]) for name in "ab"], [1, 2])

    def test_set_wins_over_a_label(self):
        rows = sweep(LABELLED, "--set", "jobs.a.work=2ms")
        self.assertEqual({row["scenario"]["jobs"]["a"]["work"] for row in rows}, {"2ms"})

    def test_ranges_give_plain_numbers(self):
        for axis, expected in [
            ("jobs.a.threads=1..3,8", [1, 2, 3, 8]),
            ("jobs.a.threads=1..8:3", [1, 4, 7]),
            ("jobs.a.threads=1..4:x1.3", [1, 2, 3, 4]),
            ("jobs.a.work=1ms..1s:x10", [0.001, 0.01, 0.1, 1]),
            ("machine.smt_gain=0.1..0.3:0.1", [0.1, 0.2, 0.3]),
            ("machine.memory_per_node={from: 1GiB, to: 2GiB, step: 512MiB}", [2**30, 3 * 2**29, 2**31]),
            ("duration=1ms,none", [0.001, None]),
            ("shortcuts=true,false", [True, False]),
        ]:
            with self.subTest(axis):
                self.assertEqual(points(LOAD, "--vary", axis), [(value,) for value in expected])

    def test_every_point_is_checked_before_the_first_runs(self):
        for axes, expected in [
            (["jobs.a.cpus=0,1,9"], r"error: --vary: jobs.a.cpus: .*\(at the point .*jobs.a.cpus=9\)"),
            (["jobs.a.thread=1"], "did you mean threads"),
            (["jobs.a.threads="], "no values"),
            (["jobs.a.threads=4..1"], "upward"),
            (["jobs.a.threads=1..4:0"], "above 0"),
            (["jobs.a.work=1s..4s"], "needs a step"),
            (["size=long"], "no label `long`"),
            (["seed=1..1e12"], "limit is 1000000"),
            (["seed=1..2000", "kernel.hz=100..2000"], "limit is 1000000"),
        ]:
            with self.subTest(axes):
                done = pinsim("sweep", "-", "--format=csv", *(f"--vary={axis}" for axis in axes), stdin=LABELLED,
                              status=2)
                self.assertRegex(done.stderr, expected)
                self.assertEqual(done.stdout, "")


class Baselines(unittest.TestCase):
    def test_a_baseline_need_not_be_swept(self):
        rows = sweep(LOAD + "baseline: {jobs.a.work: 4s}", "--vary", "jobs.a.work=1s,8s")
        self.assertEqual([round(row["jobs"]["a"]["speedup"], 3) for row in rows], [4, 0.5])

    def test_a_baseline_may_name_a_label(self):
        rows = sweep(LABELLED + "baseline: {size: usual}")
        self.assertEqual([round(row["jobs"]["a"]["speedup"], 2) for row in rows], [2, 1, 2, 1])

    def test_a_failure_on_either_side_has_no_speedup(self):
        for baseline, expected in [("1GiB", [1, None]), ("4GiB", [None, None])]:
            rows = sweep(GUEST + f"baseline: {{jobs.g.memory: {baseline}}}", "--vary", "jobs.g.memory=1GiB,4GiB")
            for figure in ("speedup", "pin_speedup"):
                self.assertEqual([row["jobs"]["g"][figure] for row in rows], expected)


class Formats(unittest.TestCase):
    def test_rows_are_the_same_at_any_j(self):
        for form in ("table", "csv", "json"):
            one, many = (pinsim("sweep", "-", "--format", form, "-j", j, stdin=LABELLED).stdout for j in (1, 4))
            self.assertEqual(one, many)

    def test_no_column_stands_twice(self):
        done = pinsim("sweep", "-", "--vary", "seed=1", "--format", "csv", stdin=GUEST + "baseline: {seed: 1}")
        header = next(csv.reader(io.StringIO(done.stdout)))
        self.assertIn("jobs.g.pin_speedup", header)
        self.assertEqual(len(header), len(set(header)))

    def test_csv_has_the_columns_of_every_point(self):
        rows = csv_rows("sweep", "--vary", "machine.nodes=1,2", stdin=LOAD)
        self.assertEqual(list(rows[0])[:2], ["machine.nodes", "status"])
        self.assertEqual([row["nodes.1.used_bytes"] for row in rows], ["", "0"])

    def test_text_stays_text_in_a_spreadsheet(self):
        texts = ["=1+1", "@x", "-2+3", 'a,"b"', "two\nlines"]
        rows = csv_rows("sweep", "--vary", "machine.description=" + json.dumps(texts)[1:-1], "--vary",
                        "jobs.a.nice=-5", stdin=LOAD)
        self.assertEqual([row["machine.description"] for row in rows],
                         ["'=1+1", "'@x", "'-2+3", 'a,"b"', "two lines"])
        self.assertEqual(rows[0]["jobs.a.nice"], "-5")

    def test_two_keys_make_a_grid(self):
        table = pinsim("sweep", "-", stdin=LABELLED + "columns: [jobs.a.cpu_s]").stdout
        self.assertRegex(table, r"threads +short +usual\n +1 +500 ms +1 s\n +2 +1 s +2 s\n")

    def test_the_table_says_what_limits_each_point(self):
        table = pinsim("sweep", "-", "--vary", "jobs.a.threads=1,16", stdin=LOAD).stdout
        self.assertRegex(table, r" 1 .*computing\n +16 .*waiting for a CPU\n")


class Find(unittest.TestCase):
    def find(self, scenario, *args, status=0):
        done = pinsim("find", "-", "--format", "json", *args, stdin=scenario, status=status)
        self.stderr = done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def assert_answer(self, answer, best, nearest_failure):
        found = [row and list(row["point"].values()) for row in (answer["best"], answer["nearest_failure"])]
        self.assertEqual(found, [best, nearest_failure])

    def test_the_most_work_within_a_deadline(self):
        [answer] = self.find(LOAD, "--vary=jobs.a.work=1s..6s:1s", "--maximize=jobs.a.work",
                             "--where=jobs.a.time_s < 3500ms")
        self.assert_answer(answer, [3], [4])
        self.assertTrue(answer["monotonic"])

    def test_the_fewest_cores_within_a_share_of_the_best(self):
        [answer] = self.find(LOAD, "--set=jobs.a.threads=4", "--vary=machine.cores_per_node=1,2,4,8",
                             "--minimize=machine.cores_per_node", "--where=jobs.a.time_s <= best + 5%")
        self.assert_answer(answer, [4], [2])

    def test_nothing_qualifies(self):
        [answer] = self.find(LOAD, "--vary=jobs.a.work=3s,2s,4s", "--maximize=jobs.a.work",
                             "--where=jobs.a.time_s < 1s", status=1)
        self.assert_answer(answer, None, [2])
        self.assertEqual(answer["unmet"], ["jobs.a.time_s < 1s"])

    def test_a_quick_failure_is_no_win(self):
        [answer] = self.find(GUEST, "--vary=jobs.g.memlock_limit=1MiB,3GiB", "--minimize=jobs.g.time_s")
        self.assert_answer(answer, [3 << 30], [1 << 20])

    def test_results_that_are_not_monotonic_are_reported(self):
        # A neighbour holds the only CPU from 1 s to 2 s, so only a start in between is slow.
        scenario = LOAD + "  b: {type: cpu, work: 1s, start: 1s, cpus: 0}\n"
        [answer] = self.find(scenario, "--set=jobs.a.cpus=0", "--set=jobs.a.work=200ms", "--maximize=jobs.a.start",
                             "--vary=jobs.a.start=0,1.2s,3s", "--where=jobs.a.time_s < 0.25")
        self.assert_answer(answer, [3], [1.2])
        self.assertFalse(answer["monotonic"])
        self.assertIn("not monotonic", self.stderr)

    def test_a_condition_must_hold_on_every_seed(self):
        scenario = LOAD + "cgroups: {c: {limit: 0.3}}\n"
        common = ["--set=jobs.a.cgroup=c", "--vary=jobs.a.threads=1"]
        [row] = sweep(scenario, *common, "--repeat=5")
        median, worst = row["jobs"]["a"]["time_s"], row["max"]["jobs"]["a"]["time_s"]
        self.assertLess(median, worst)
        for bound, status in [(worst, 0), ((median + worst) / 2, 1)]:
            self.find(scenario, *common, "--repeat=5", "--minimize=jobs.a.threads",
                      f"--where=jobs.a.time_s <= {bound}", status=status)

    def test_a_block_asks_once_for_each_label(self):
        scenario = LABELLED + "find: {maximize: jobs.a.threads, where: jobs.a.cpu_s < 1.5s, for_each: size}"
        short, usual = self.find(scenario)
        self.assert_answer(short, [2, "short"], None)
        self.assert_answer(usual, [1, "usual"], [2, "usual"])
        self.assertEqual([row["verdict"] for row in csv_rows("find", stdin=scenario)],
                         ["best", "best", "nearest_failure"])
        self.assertIn("Best: jobs.a.threads=1, size=usual", pinsim("find", "-", stdin=scenario).stdout)

    def test_bad_questions(self):
        for args, expected in [
            ([], "--minimize or --maximize"),
            (["--minimize=jobs.a.time"], "did you mean jobs.a.time_s"),
            (["--minimize=jobs.a.nice"], "not swept"),
            (["--maximize=jobs.a.speedup"], "needs a `baseline`"),
            (["--minimize=size", "--where=jobs.a.time_s"], "has no <"),
            (["--minimize=size", "--where=jobs.a.time_s < 1GiB"], "wrong unit"),
        ]:
            with self.subTest(args):
                self.find(LABELLED, *args, status=2)
                self.assertIn(expected, self.stderr)
