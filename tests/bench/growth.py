"""Ten times the size may cost at most 15 times the CPU time. PINSIM_BEFORE names a build to beat on a busy node."""

import os
import sys

from measuring import PINSIM, best_runs, cost, verdict


def flat(cpus):
    return {"nodes": 1, "cores_per_node": cpus, "threads_per_core": 1}


def threads_under_a_quota(size):
    return {"machine": flat(8), "duration": f"{size * 20}s", "cgroups": {"app": {"limit": 2}},
            "jobs": {"load": {"type": "cpu", "threads": size * 200, "cgroup": "app"}}}


def cpus(size):
    return {"machine": flat(size * 200), "jobs": {"load": {"type": "cpu", "threads": size * 400, "work": "200ms"}}}


def cgroups(size):
    return {"machine": flat(8), "cgroups": {"pod": {"limit": 0.5}},
            "jobs": {"load": {"type": "cpu", "work": "500ms", "cgroup": "pod", "instances": size * 100,
                              "per_instance": ["cgroup"]}}}


def threads_on_one_disk(size):
    return {"machine": flat(8), "disks": {"ssd": {"bandwidth": "1GB/s"}},
            "jobs": {"load": {"type": "program", "threads": size * 200,
                              "steps": [{"read_disk": "1MiB", "from": "ssd"}]}}}


def growth(scenario_of):
    small, large = best_runs(scenario_of(1), scenario_of(10), rounds=3)
    return verdict(f"ten times the {scenario_of.__name__.replace('_', ' ')}", large.cpu_s / small.cpu_s,
                   f"{large.cpu_s:.2f} against {small.cpu_s:.2f} s", at_most=15)


def busy_node(before):
    node = {"machine": {"nodes": 2, "cores_per_node": 48, "threads_per_core": 2}, "kernel": "linux-6.18",
            "duration": "20s", "cgroups": {"pod": {"limit": 1.5}},
            "jobs": {"web": {"type": "requests", "cgroup": "pod", "instances": 100, "per_instance": ["cgroup"],
                             "threads": 32, "work": "2ms", "work_distribution": "lognormal", "interval": "2ms",
                             "arrivals": "poisson"}}}
    turns = [[cost(program, "run", "-", stdin=node).cpu_s for program in (before, PINSIM)] for _ in range(5)]
    then_s, now_s = map(min, zip(*turns))
    return verdict("the other build over this, on a million requests to 100 pods", then_s / now_s,
                   f"{then_s:.2f} against {now_s:.2f} s", at_least=2)


if __name__ == "__main__":
    held = [growth(each) for each in (threads_under_a_quota, cpus, cgroups, threads_on_one_disk)]
    if "PINSIM_BEFORE" in os.environ:
        held.append(busy_node(os.environ["PINSIM_BEFORE"]))
    sys.exit(0 if all(held) else 1)
