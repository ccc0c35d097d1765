"""`cmake --install` gives a program that needs nothing of the checkout, wherever its prefix is moved."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import PINSIM, pinsim


class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.home = Path(folder.name)
        subprocess.run([os.environ.get("CMAKE", "cmake"), "--install", Path(PINSIM).parent,
                        "--prefix", cls.home / "first"], check=True, capture_output=True)
        cls.prefix = (cls.home / "first").rename(cls.home / "moved here")
        (cls.home / "link").symlink_to(cls.prefix / "bin/pinsim")
        cls.commands = re.findall(r"^  (\w+) ", pinsim("--help").stdout.split("Commands:")[1], re.MULTILINE)

    def installed(self, *args):
        return subprocess.run([self.home / "link", *args], cwd=self.home, capture_output=True, text=True)

    def complete(self, line):
        script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _pinsim; echo "${COMPREPLY[@]}"'
        completion = self.prefix / "share/bash-completion/completions/pinsim"
        return subprocess.run(["bash", "-c", script, completion, *line.split(" ")], cwd=self.home,
                              capture_output=True, text=True, check=True).stdout.split()

    def test_the_main_job_runs_on_the_installed_files_alone(self):
        command = "sweep", "vfio-pinning", "--set", "jobs.guest.memory=8GiB", "--format", "csv"
        self.assertEqual(self.installed(*command).stdout, pinsim(*command).stdout)

        machines = self.prefix / "share/pinsim/configs/machines"
        self.addCleanup(machines.rename(self.home / "hidden").rename, machines)
        self.assertEqual(self.installed(*command).returncode, 2, "it fell back on the checkout's presets")

    def test_the_schema_is_the_programs_own(self):
        schema = json.loads((self.prefix / "share/pinsim/scenario.schema.json").read_text())
        self.assertEqual(schema, json.loads(pinsim("show", "schema").stdout))

    def test_help_and_the_man_page_have_every_command_and_option(self):
        shown = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=500n",
                                self.prefix / "share/man/man1/pinsim.1"], capture_output=True, text=True)
        self.assertEqual((shown.returncode, shown.stderr), (0, ""))
        self.assertLessEqual({"run", "sweep", "import", "measure"}, set(self.commands))
        for command in self.commands:
            usage, examples = pinsim(command, "--help").stdout.split("Examples:")
            self.assertIn(f"pinsim {command}", examples)
            section = shown.stdout.split(f"pinsim {command} [OPTION]")[1].split("[OPTION]")[0]
            for option in set(re.findall(r"--[\w-]+", usage)) - {"--help"}:
                self.assertIn(option, section)

    def test_completion(self):
        self.assertEqual(self.complete("pinsim "), self.commands)
        self.assertEqual(self.complete("pinsim sweep --va"), ["--vary"])
        self.assertEqual(self.complete("pinsim run --format "), ["table", "csv", "json"])
        self.assertIn("vfio-pinning", self.complete("pinsim sweep vf"))
        self.assertEqual(self.complete("pinsim import li"), ["link"])

    def test_version(self):
        self.assertRegex(self.installed("--version").stdout, r"^pinsim \d+\.\d+\.\d+\n$")
