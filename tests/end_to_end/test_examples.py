"""Every shipped example runs by the command at its head, and still shows what it was written to show."""

import functools
import json
import re
import tempfile
import unittest

from harness import EXAMPLES, pinsim


@functools.cache
def results(name):
    text = (EXAMPLES / f"{name}.yaml").read_text()
    command = re.search(rf"^#   pinsim (run|sweep|find) {name}$", text, re.MULTILINE)
    assert command, "no command at its head"
    with tempfile.TemporaryDirectory() as elsewhere:
        output = pinsim(command[1], name, "--format", "json", cwd=elsewhere).stdout
    return [json.loads(line) for line in output.splitlines()]


def column(name, path):
    return [functools.reduce(dict.get, path.split("."), result) for result in results(name)]


class Examples(unittest.TestCase):
    def test_every_example_runs(self):
        names = sorted(path.stem for path in EXAMPLES.glob("*.yaml"))
        self.assertIn("vfio-pinning", names)
        for name in names:
            with self.subTest(name):
                self.assertTrue(results(name))
                for result in results(name):
                    self.assertNotIn(result.get("status"), ("crashed", "timeout"), result.get("reason"))

    def test_those_of_failures_fail_where_they_should(self):
        for name, path, expected in [
            ("deadlock", "jobs.loop.status", ["ok", "deadlock"]),
            ("failed-chunk", "jobs.loop.status", ["ok", "efault", "efault", "efault"]),
            ("fatal-signal", "jobs.guest.status", ["eintr", "eintr"]),
            ("helper-memory-limit", "jobs.guest.status", ["ok", "enomem"]),
            ("memlock-limit", "jobs.guest.status", ["ok", "ok", "enomem", "ok"]),
            ("over-accounting", "jobs.guest.other_lock_status", ["ok", "ok", "enomem"]),
        ]:
            with self.subTest(name):
                self.assertEqual(column(name, path), expected)

    def test_helpers_stray_from_the_guests_node_until_they_follow_its_rules(self):
        for name in ("helper-cpuset", "helper-memory-policy"):
            with self.subTest(name):
                self.assertEqual([used > 0 for used in column(name, "nodes.0.used_bytes")], [True, False])
