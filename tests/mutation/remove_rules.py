"""Removes each rule of models/linux in turn, and lists those that no quick test notices.

usage: remove_rules.py WORK-FOLDER [FILE...]

A rule is an `if`, and removing it makes its condition false. A copy of the project is built once, with every rule
behind a switch. Each test then runs alone, to see which rules it uses. For each rule, those tests run with it switched
off, the quickest first, until one fails or SECONDS_FOR_A_RULE have passed. Exits 1 if any rule is not noticed.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
JOBS = int(os.environ.get("JOBS", os.cpu_count()))
SECONDS_FOR_A_RULE = float(os.environ.get("SECONDS_FOR_A_RULE", 5))
UNIT_TESTS = ["test_models_linux", "test_models_linux_sched"]
END_TO_END = ["alternatives", "failures", "fast", "loads", "loops", "memory", "pictures", "pinning", "safety",
              "services", "steps"]

SWITCH = """#pragma once
#include <cstdio>
#include <cstdlib>
inline const int removed_rule = std::getenv("REMOVED_RULE") ? std::atoi(std::getenv("REMOVED_RULE")) : -1;
inline bool rule_was_used[4096];
[[gnu::noinline]] inline void note_rule(int number) {
  rule_was_used[number] = true;
  if (std::FILE* log = std::fopen(std::getenv("USED_RULES") ? std::getenv("USED_RULES") : "/dev/null", "a")) {
    std::fprintf(log, "%d\\n", number);
    std::fclose(log);
  }
}
constexpr bool rule(int number, bool applies) {
  if (__builtin_is_constant_evaluated() || !applies) return applies;
  if (!rule_was_used[number]) note_rule(number);
  return number != removed_rule;
}
"""


@dataclass
class Test:
    command: list
    folder: Path
    seconds: float = 0
    rules: set = field(default_factory=set)

    def passes(self, limit_s, **environment):
        with subprocess.Popen(self.command, cwd=self.folder, env={**os.environ, **environment}, start_new_session=True,
                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                return process.wait(limit_s) == 0
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                return False


def with_switches(text, name, rules):
    """The text with each condition behind rule(), and the rules added to the list."""
    result, done = "", 0
    for start in re.finditer(r"^[^/\n]*?\bif \(", text, re.MULTILINE):
        depth, end, last_part = 1, start.end(), start.end()
        for token in re.finditer(r'"(?:\\.|[^"\\])*"|[(){};]', text[start.end():]):
            depth += (token[0] in "({") - (token[0] in ")}")
            if token[0] == ";" and depth == 1:
                last_part = start.end() + token.end()
            if depth == 0:
                end = start.end() + token.start()
                break
        if last_part < done:
            continue
        condition = text[last_part:end]
        declared = re.match(r"(?:const )?[\w:<>]+[*&]? (\w+) =[^=]", condition)
        switched = f"rule({len(rules)}, static_cast<bool>({declared[1] if declared else condition}))"
        result += text[done:last_part] + (f"{condition}; {switched}" if declared else switched)
        done = end
        rules.append(f"{name}:{text.count(chr(10), 0, start.end()) + 1}: {' '.join(condition.split())}")
    return result + text[done:]


def build(work):
    source, rules = work / "source", []
    for name in ("configs", "sim", "tests"):
        shutil.copytree(ROOT / name, source / name, dirs_exist_ok=True)
    shutil.copy2(ROOT / "CMakeLists.txt", source)
    for path in sorted((ROOT / "models").rglob("*.?pp")):
        name, text = path.relative_to(ROOT), path.read_text()
        if name.parts[1] == "linux":
            text = '#include "rule.hpp"\n' + with_switches(text, name, rules)
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        if not (source / name).exists() or (source / name).read_text() != text:
            (source / name).write_text(text)
    if not (source / "rule.hpp").exists():
        (source / "rule.hpp").write_text(SWITCH)
    subprocess.run(["cmake", "-S", source, "-B", work, "-G", "Ninja", "-DCMAKE_BUILD_TYPE=None",
                    "-DCMAKE_CXX_FLAGS=-w"],
                   check=True, stdout=subprocess.DEVNULL)
    subprocess.run(["cmake", "--build", work, "-j", str(JOBS), "--target", "pinsim", *UNIT_TESTS], check=True)
    return rules


def all_tests(work):
    for program in (work / "tests" / name for name in UNIT_TESTS):
        count = int(re.search(r"filters: (\d+)", subprocess.check_output([program, "--count"], text=True))[1])
        for number in range(1, count + 1):
            yield Test([program, f"--first={number}", f"--last={number}", "--abort-after=1"], work)
    folder = ROOT / "tests/end_to_end"
    sys.path.insert(0, str(folder))
    for module in END_TO_END:
        for suite in unittest.defaultTestLoader.loadTestsFromName(f"test_{module}"):
            for case in suite:
                yield Test([sys.executable, "-B", "-m", "unittest", "--failfast", case.id()], folder)


def record(test):
    with tempfile.NamedTemporaryFile("r") as log:
        started = time.perf_counter()
        if test.passes(600, USED_RULES=log.name):
            test.seconds, test.rules = time.perf_counter() - started, set(map(int, log))
        else:
            print(f"left out, since it fails as it is: {test.command}", file=sys.stderr)
    return test


def is_noticed(number, tests):
    spent_s = 0
    for test in (test for test in tests if number in test.rules):
        if not test.passes(2 + 10 * test.seconds, REMOVED_RULE=str(number)):
            return True
        spent_s += test.seconds
        if spent_s > SECONDS_FOR_A_RULE:
            break
    return False


def main(work, *files):
    work = Path(work).resolve()
    rules = build(work)
    os.environ["PINSIM"] = str(work / "pinsim")
    chosen = [number for number, rule in enumerate(rules) if not files or rule.startswith(files)]
    with ThreadPoolExecutor(JOBS) as pool:
        tests = sorted(pool.map(record, all_tests(work)), key=lambda test: test.seconds)
        unnoticed = 0
        for number, noticed in zip(chosen, pool.map(lambda number: is_noticed(number, tests), chosen)):
            if not noticed:
                unnoticed += 1
                is_used = any(number in test.rules for test in tests)
                print(f"{rules[number]}{'' if is_used else '  (never true)'}", flush=True)
    print(f"the tests notice {len(chosen) - unnoticed} of {len(chosen)} rules")
    return 1 if unnoticed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
