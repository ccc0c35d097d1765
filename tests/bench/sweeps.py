"""What a sweep costs beyond its simulations. `sweeps.py POINTS` makes the largest sweep smaller."""

import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

from measuring import PINSIM, cost, verdict

SMALL_POINT = """
machine: {nodes: 1, cores_per_node: 2}
jobs: {load: {type: cpu, threads: 2, work: 1ms}}
"""


def guest(gib):
    return ["--set", "machine=xeon-8167m",
            "--set", f"jobs.load={{type: vm_start, memory: {gib}GiB, threads: 16, locked_vm_cache: 65536}}"]


def measure(*args, cpus=None):
    confine = ["taskset", "-c", ",".join(map(str, cpus))] if cpus else []
    return cost(*confine, PINSIM, *args, stdin=SMALL_POINT)


def sweep(points, *args, cpus=None):
    return measure("sweep", "-", "--format", "csv", "--vary", f"seed=1..{points}", *args, cpus=cpus)


def flat_memory(points):
    with tempfile.TemporaryDirectory() as folder:
        few, many = (sweep(count, "-o", f"{folder}/{count}.csv").peak_mib for count in (points // 100, points))
    return verdict(f"peak memory of {points} points over {points // 100}", many / few,
                   f"{many:.1f} against {few:.1f} MiB", at_most=1.25)


def small_point(points, cpu):
    runs = max(points // 20, 5)
    alone = sum(measure("run", "-", "--format", "csv", cpus=[cpu]).wall_s for _ in range(runs)) / runs
    swept = sweep(points, cpus=[cpu]).wall_s / points
    return verdict("a small point over a separate run", swept / alone,
                   f"{swept * 1e3:.2f} against {alone * 1e3:.1f} ms", at_most=0.2)


def two_cores(what, points, cpus, *args):
    """Beside two independent sweeps of half the points, one on each core, which is the best that the host can do.

    The best of five each, interleaved, so that a slow spell of the machine falls on both.
    """
    def apart():
        with ThreadPoolExecutor(2) as pool:
            return max(pool.map(lambda cpu: sweep(points // 2, *args, cpus=[cpu]).wall_s, cpus))

    separate, together = map(min, zip(*[(apart(), sweep(points, *args, cpus=cpus).wall_s) for _ in range(5)]))
    return verdict(f"a sweep on two cores over two separate halves, on {what}", together / separate,
                   f"{together:.2f} against {separate:.2f} s for {points} points", at_most=1.15)


def main(points=100_000):
    cpus = sorted(os.sched_getaffinity(0))
    held = [small_point(points // 50, cpus[0])]
    if len(cpus) > 1:
        pair = [cpus[0], cpus[min(2, len(cpus) - 1)]]  # with four or more, seldom two threads of one core
        held.append(two_cores("small points", points // 50, pair))
        held.append(two_cores("64 GiB guests", max(points // 250, 4), pair, *guest(64)))
        held.append(two_cores("360 GiB guests", max(points // 1000, 4), pair, *guest(360)))
    else:
        print("two cores: not measured, as there is one CPU")
    held.append(flat_memory(points))
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
