"""`show`, the JSON Schema, the reference page and --help."""

import json
import re
import unittest

import jsonschema
import yaml

from harness import EXAMPLES, ROOT, pinsim, run


def show(*args, **options):
    return json.loads(pinsim("show", *args, "--format", "json", **options).stdout)


class Show(unittest.TestCase):
    def test_every_preset_is_listed_from_any_folder_and_reads_back(self):
        presets = show("presets", cwd="/")
        self.assertLessEqual({"generic", "xeon-8167m", "linux-4.19"}, {preset["name"] for preset in presets})
        for preset in presets:
            with self.subTest(preset["name"]):
                spelled_out = yaml.safe_load(pinsim("show", preset["name"]).stdout)
                self.assertEqual(spelled_out.pop("format"), 1)
                jobs = {"a": {"type": "cpu", "work": "1ms"}}
                self.assertEqual(run({preset["kind"]: spelled_out, "jobs": jobs}),
                                 run({preset["kind"]: preset["name"], "jobs": jobs}))

    def test_keys_have_their_defaults(self):
        defaults = {key["key"]: key["default"] for key in show("keys", "vm_start")}
        self.assertEqual([defaults[f"jobs.NAME.{key}"] for key in ("threads", "pages", "helpers.nice")],
                         ["1", "thp", "19"])

    def test_figures_are_those_of_the_sweep(self):
        self.assertIn("jobs.guest.pin_speedup", [figure["figure"] for figure in show("figures", "vfio-pinning")])

    def test_a_misspelling_gets_the_nearest_name(self):
        self.assertIn("did you mean machines", pinsim("show", "machnies", status=2).stderr)
        self.assertIn("did you mean vm_start", pinsim("show", "keys", "vmstart", status=2).stderr)

    def test_the_reference_page_is_current(self):
        self.assertTrue(pinsim("show", "reference").stdout == (ROOT / "docs/reference.md").read_text(),
                        "run: build/pinsim show reference -o docs/reference.md")

    def test_every_command_has_help_with_an_example(self):
        commands = re.findall(r"^  ([a-z]+) ", pinsim("--help").stdout, re.MULTILINE)
        self.assertLessEqual({"run", "sweep", "find", "show", "merge"}, set(commands))
        for command in commands:
            self.assertRegex(pinsim(command, "--help").stdout, rf"Examples:\n.*pinsim {command}\b")
        self.assertRegex(pinsim("--version").stdout, r"^pinsim \d+\.\d+\.\d+\n$")


class Schema(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        jsonschema.Draft7Validator.check_schema(schema := show("schema"))
        cls.validator = jsonschema.Draft7Validator(schema)

    def test_it_accepts_the_examples_as_written_and_as_resolved(self):
        for path in EXAMPLES.glob("*.yaml"):
            with self.subTest(path.name):
                self.validator.validate(yaml.safe_load(path.read_text()))
                self.validator.validate(show(path))

    def test_it_refuses_what_the_program_does(self):
        for keys in [{"memory": 16}, {"memory": "16"}, {"memory": "1G", "threads": 0}, {"memory": "1G", "work": "1s"},
                     {"memory": "1G", "nice": 20}, {"memory": "1G", "pages": "huge"}]:
            with self.subTest(keys):
                scenario = {"jobs": {"a": {"type": "vm_start", **keys}}}
                pinsim("run", "-", stdin=scenario, status=2)
                self.assertFalse(self.validator.is_valid(scenario))
