"""What the tests of `pinsim import` share.

The samples were written for this project. Their expected values are model-labelled, from each format's documentation
or source.
"""

import json
import tempfile
from pathlib import Path

from harness import ROOT, pinsim

SAMPLES = ROOT / "tests/fuzz/seeds/import"  # which also seed the fuzzer


def sample(name):
    return (SAMPLES / name).read_text()


def imported(*args, text=None):
    """The scenario made of some samples or paths, and of `text` on standard input."""
    files = [SAMPLES / arg if (SAMPLES / arg).is_file() else arg for arg in args] + ["-"] * (text is not None)
    return json.loads(pinsim("import", *files, "--format", "json", stdin=text).stdout)


def imported_files(files, *args):
    """The same, of a map from names to texts."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text)
        return imported(*(f"{folder}/{name}" for name in files), *args)


def only_job(text, *args):
    (job,) = imported(*args, text=text)["jobs"].values()
    return job


def said(text, *args):
    return " ".join(imported(*args, text=text)["assumptions"])


def refusal(text, *args):
    return pinsim("import", *args, "-", stdin=text, status=2).stderr


def domain(inside):
    return f"<domain><name>g</name>{inside}</domain>"


def pod(*containers, name="p", status=None, **spec):
    listed = [{"name": f"c{index}", "resources": each} for index, each in enumerate(containers)]
    return json.dumps({"kind": "Pod", "metadata": {"name": name}, "spec": {"containers": listed, **spec},
                       "status": status})


def documents(*texts):
    return "\n---\n".join(texts)
