"""Seeded random scenarios on a guest kernel: the share whose predictions agree with it within 5 %.

A scenario agrees if each of its figures does. It has no target, and is skipped without an image or recordings.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from measuring import PINSIM

TOLERANCE = 0.05
# The figures that count, each with a difference too small to matter: a tick, one event, or a few wake-ups.
FLOORS = {"time_s": 0.004, "cpu_s": 0.004, "throttled_usec": 4000, "burst_usec": 4000,
          "nr_periods": 1, "nr_throttled": 1, "nr_bursts": 1,
          "latency_mean_s": 0.0002, "latency_p50_s": 0.0002, "latency_p99_s": 0.0002}


def random_cgroups(draw, cpus):
    groups = {}
    for name in "abc"[:draw.choice([0, 1, 1, 2, 2, 3])]:
        group = {}
        if groups and draw.random() < 0.3:
            group["parent"] = draw.choice(list(groups))
        if draw.random() < 0.55:
            period = draw.choice([100, 100, 100, 50, 20])
            quota = max(2, round(period * cpus * draw.uniform(0.05, 0.7)))
            group.update(quota=f"{quota}ms", period=f"{period}ms")
            if draw.random() < 0.2:
                group["burst"] = f"{draw.randint(1, quota)}ms"
        if draw.random() < 0.4:
            group["weight"] = draw.choice([10, 50, 200, 400, 1000])
        groups[name] = group
    return groups


def random_job(draw, cpus, groups):
    threads = draw.choice([1, 2, draw.randint(1, cpus), cpus, draw.randint(cpus, 2 * cpus)])
    if draw.random() < 0.35:
        interval = draw.choice([13, 23, 37, 61, 110])
        job = {"type": "requests", "threads": threads, "work": f"{draw.choice([1, 2, 3, 5, 8])}ms",
               "interval": f"{interval}ms", "batch": draw.randint(1, threads), "count": 900 // interval}
    else:
        job = {"type": "cpu", "threads": threads, "work": f"{draw.randint(15, 50) * 10}ms"}
    if groups and draw.random() < 0.8:
        job["cgroup"] = draw.choice(list(groups))
    if draw.random() < 0.25:
        job["nice"] = draw.choice([-5, 3, 5, 10, 19])
    if draw.random() < 0.2:
        first = draw.randrange(cpus)
        job["cpus"] = f"{first}-{draw.randrange(first, cpus)}"
    if draw.random() < 0.2:
        job["start"] = f"{draw.randint(1, 200)}ms"
    return job


def random_scenario(seed):
    draw = random.Random(seed)
    cpus = draw.choice([2, 3, 4, 4, 6, 8, 8, 12, 16])
    groups = random_cgroups(draw, cpus)
    jobs = {f"j{index}": random_job(draw, cpus, groups) for index in range(draw.choice([1, 2, 2, 3]))}
    return {"machine": {"nodes": 1, "cores_per_node": cpus, "threads_per_core": 1}, "duration": "2s",
            "cgroups": groups, "jobs": jobs}


def output(*args, scenario):
    done = subprocess.run([PINSIM, *map(str, args), "--format", "json"], input=json.dumps(scenario),
                          capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{json.dumps(scenario)}\n{done.stderr}")
    return done


def record(scenario, image, runs):
    done = output("measure", "-", "--guest", image, "--repeat", runs, scenario=scenario)
    release, _, hz = done.stderr.partition("the guest ran Linux ")[2].split()[:3]
    rows = map(json.loads, done.stdout.splitlines())
    return {"scenario": {**scenario, "kernel": {"base": release, "hz": int(hz)}},
            "figures": {row["metric"]: [row["min"], row["median"], row["max"]] for row in rows}}


def compare(recording):
    """For each figure: its path, the prediction, and whether that is near the guest's median, and its range."""
    result = json.loads(output("run", "-", "--repeat", 9, scenario=recording["scenario"]).stdout)
    for path, (low, median, high) in recording["figures"].items():
        section, name, figure = path.split(".")
        if figure in FLOORS:
            value, slack = result[section][name].get(figure), max(TOLERANCE * median, FLOORS[figure])
            is_known = value is not None
            yield path, value, is_known and abs(value - median) <= slack, \
                is_known and low - slack <= value <= high + slack


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--image", default=os.environ.get("GUEST_IMAGE"),
                        help="records what is missing; without one, recordings are only compared (GUEST_IMAGE)")
    parser.add_argument("--recordings", type=Path, help="a folder to keep them in")
    parser.add_argument("--count", type=int, default=200, help="scenarios (200)")
    parser.add_argument("--runs", type=int, default=5, help="guest runs of each (5)")
    parser.add_argument("--misses", action="store_true", help="list the figures outside the guest's range")
    args = parser.parse_args()
    tally = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(args.count):
            file = (args.recordings or Path(scratch)) / f"{seed:03}.json"
            if args.image and not file.exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(json.dumps(record(random_scenario(seed), args.image, args.runs)) + "\n")
            if not file.exists():
                continue
            recording = json.loads(file.read_text())
            paths, values, near, in_range = zip(*compare(recording))
            tally.update(scenarios=1, scenarios_near=all(near), scenarios_in_range=all(in_range),
                         figures=len(paths), figures_near=sum(near), figures_in_range=sum(in_range))
            if args.misses and not all(in_range):
                print(file.stem, json.dumps(recording["scenario"]))
                for path, value, holds in zip(paths, values, in_range):
                    if not holds:
                        print(f"    {path}: predicted {value}, guest {recording['figures'][path]}")
    if not tally:
        print("skipped: set GUEST_IMAGE to an image from `./dev guest-kernel`")
    for what in ("scenarios", "figures") if tally else ():
        near, in_range = (tally[f"{what}_{how}"] / tally[what] for how in ("near", "in_range"))
        print(f"{tally[what]} {what}: {near:.1%} within 5 % of the guest's median, {in_range:.1%} of its range")


if __name__ == "__main__":
    main()
