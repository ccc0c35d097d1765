"""Runs the built program as a user would."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PINSIM = os.environ.get("PINSIM", str(ROOT / "build/pinsim"))
EXAMPLES = ROOT / "configs/examples"


def pinsim(*args, stdin=None, status=0, **options):
    """Runs a command and checks its exit status. A dict on standard input goes as JSON."""
    text = json.dumps(stdin) if isinstance(stdin, dict) else stdin or ""
    done = subprocess.run([PINSIM, *map(str, args)], input=text, capture_output=True, text=True,
                          timeout=900, **options)
    assert done.returncode == status, f"exit {done.returncode}, not {status}: {done.stderr}"
    return done


def run(scenario, *args):
    """The result of one scenario, given as a dict or as YAML text."""
    return json.loads(pinsim("run", "-", "--format", "json", *args, stdin=scenario).stdout)


def sweep(scenario, *args):
    lines = pinsim("sweep", "-", "--format", "json", *args, stdin=scenario).stdout.splitlines()
    return [json.loads(line) for line in lines]


class FolderTest(unittest.TestCase):
    """Each test runs the program in an empty folder of its own."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, text):
        (self.folder / name).write_bytes(text.encode())

    def pinsim(self, *args, **options):
        return pinsim(*args, cwd=self.folder, **options)
