"""The Python module, as pip installs it from the checkout with no network."""

import contextlib
import importlib
import io
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import numpy
import pandas

import harness

LOAD = {"jobs": {"a": {"type": "cpu", "work": "1s"}}}


class Module(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        source = shutil.copytree(harness.ROOT / "sim/python", cls.folder / "source")  # pip builds in place
        subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-build-isolation",
                        "--target", cls.folder / "site", source], check=True, capture_output=True)
        sys.path.insert(0, str(cls.folder / "site"))
        os.environ["PINSIM"] = harness.PINSIM
        cls.pinsim = importlib.import_module("pinsim")

    def test_it_is_marked_as_typed(self):
        self.assertTrue((self.folder / "site/pinsim/py.typed").exists())

    def test_run_takes_a_dict_or_a_path(self):
        path = self.folder / "-odd name.yaml"
        path.write_text("jobs: {a: {type: cpu, work: 1s}}")
        record = self.pinsim.run(LOAD, set={"jobs.a.work": "2s"})
        self.assertAlmostEqual(record["jobs.a.time_s"], 2, places=2)
        self.assertEqual(self.pinsim.run(path, set={"jobs.a.work": "2s"}), record)

    def test_a_sweep_goes_straight_into_pandas(self):
        axes = {"jobs.a.threads": numpy.array([1, 3]), "seed": range(1, 3), "jobs.a.work": "1s..2s:1s"}
        frame = pandas.DataFrame(self.pinsim.sweep(LOAD, vary=axes))
        self.assertEqual(len(frame), 8)
        numpy.testing.assert_allclose(frame["jobs.a.cpu_s"], frame["jobs.a.threads"] * frame["jobs.a.work"], 0.01)

    def test_find_gives_the_best_record_or_none(self):
        question = {"vary": {"jobs.a.work": ["1s", "2s", "3s"]}, "maximize": "jobs.a.work"}
        [best] = self.pinsim.find(LOAD, **question, where=["jobs.a.time_s < 2.5s"])
        self.assertEqual(best["jobs.a.work"], 2)
        self.assertEqual(self.pinsim.find(LOAD, **question, where="jobs.a.time_s < 1ms"), [])

    def test_advice_is_repeated_by_run(self):
        limited = {"cgroups": {"c": {"limit": 0.5}}, "jobs": {"a": {"type": "cpu", "work": "1s", "cgroup": "c"}}}
        result = self.pinsim.advise(limited, interval=True)
        [entry] = result["advice"]
        self.assertAlmostEqual(entry["after"], 1, places=2)
        self.assertLess(entry["interval"]["after"][0], entry["after"])
        self.assertEqual(self.pinsim.run(result["scenario"], set=entry["set"])[entry["figure"]], entry["after"])

    def test_the_manuals_example_runs(self):
        example = (harness.ROOT / "docs/sweeps.md").read_text().split("```python")[1].split("```")[0]
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(example, {})
        self.assertIn("jobs.guest.pin_s", printed.getvalue())

    def test_bad_input_raises_with_the_programs_message(self):
        with self.assertRaisesRegex(self.pinsim.InputError, "^--set: jobs.a.work: `5` has no unit"):
            self.pinsim.run(LOAD, set={"jobs.a.work": 5})

    def test_warnings_are_python_warnings(self):
        with self.assertWarnsRegex(self.pinsim.PinsimWarning, "time limit"):
            self.pinsim.sweep("vfio-pinning", set={"jobs.guest.threads": 16}, time_limit="1us")

    def test_a_missing_program_is_named(self):
        with mock.patch.dict(os.environ, PINSIM="/no/pinsim"):
            self.assertRaisesRegex(self.pinsim.PinsimError, "/no/pinsim", self.pinsim.run, LOAD)
