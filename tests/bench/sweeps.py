"""What a sweep costs beyond its simulations. `sweeps.py POINTS` makes the largest sweep smaller."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PINSIM = os.environ.get("PINSIM", str(Path(__file__).resolve().parents[2] / "build/pinsim"))
SMALL_POINT = """
machine: {nodes: 1, cores_per_node: 2}
jobs: {load: {type: cpu, threads: 2, work: 1ms}}
"""
GUEST = ["--set", "machine=xeon-8167m",
         "--set", "jobs.load={type: vm_start, memory: 64GiB, threads: 16, locked_vm_cache: 65536}"]


def measure(*args, cpus=None):
    """Wall seconds, and the peak KiB of its largest process."""
    confine = ["taskset", "-c", ",".join(map(str, cpus))] if cpus else []
    started = time.perf_counter()
    report = subprocess.run(["/usr/bin/time", "-f", "%M", *confine, PINSIM, *map(str, args)], check=True,
                            input=SMALL_POINT, text=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    return time.perf_counter() - started, int(report.stderr.split()[-1])


def sweep(points, *args, cpus=None):
    return measure("sweep", "-", "--format", "csv", "--vary", f"seed=1..{points}", *args, cpus=cpus)


def verdict(name, ratio, target, holds, detail):
    print(f"{name}: {ratio:.2f} ({target}){'' if holds else ' MISSED'}; {detail}", flush=True)
    return holds


def flat_memory(points):
    with tempfile.TemporaryDirectory() as folder:
        few, many = (sweep(count, "-o", f"{folder}/{count}.csv")[1] for count in (points // 100, points))
    return verdict(f"peak memory of {points} points over {points // 100}", many / few, "at most 1.25",
                   many / few <= 1.25, f"{many / 1024:.1f} against {few / 1024:.1f} MiB")


def small_point(points, cpu):
    runs = max(points // 20, 5)
    alone = sum(measure("run", "-", "--format", "csv", cpus=[cpu])[0] for _ in range(runs)) / runs
    swept = sweep(points, cpus=[cpu])[0] / points
    return verdict("a small point over a separate run", swept / alone, "at most 0.2", swept / alone <= 0.2,
                   f"{swept * 1e3:.2f} against {alone * 1e3:.1f} ms")


def two_cores(what, points, cpus, *args):
    """The best of three each."""
    one, two = (min(sweep(points, *args, cpus=some)[0] for _ in range(3)) for some in (cpus[:1], cpus))
    return verdict(f"two cores over one, on {what}", one / two, "at least 1.8", one / two >= 1.8,
                   f"{two:.2f} against {one:.2f} s for {points} points")


def main(points=100_000):
    cpus = sorted(os.sched_getaffinity(0))
    held = [small_point(points // 50, cpus[0])]
    if len(cpus) > 1:
        pair = [cpus[0], cpus[min(2, len(cpus) - 1)]]  # with four or more, seldom two threads of one core
        held.append(two_cores("small points", points // 50, pair))
        held.append(two_cores("64 GiB guests", max(points // 500, 4), pair, *GUEST))
    else:
        print("two cores over one: not measured, as there is one CPU")
    held.append(flat_memory(points))
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
