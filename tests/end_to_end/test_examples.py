"""Every shipped example runs, by its name alone, with the command that it is written for."""

import json
import re
import tempfile
import unittest

from harness import EXAMPLES, pinsim


class Examples(unittest.TestCase):
    def test_every_example_runs(self):
        paths = sorted(EXAMPLES.glob("*.yaml"))
        self.assertIn("vfio-pinning", [path.stem for path in paths])
        for path in paths:
            blocks = re.findall(r"^(find|sweep):", path.read_text(), re.MULTILINE)
            command = min(blocks, default="run")
            with self.subTest(f"{command} {path.stem}"), tempfile.TemporaryDirectory() as elsewhere:
                lines = pinsim(command, path.stem, "--format", "json", cwd=elsewhere).stdout.splitlines()
                self.assertTrue(lines)
                for result in map(json.loads, lines):
                    self.assertNotIn(result.get("status"), ("crashed", "timeout"), result.get("reason"))
