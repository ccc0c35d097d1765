"""How the scheduler's cost grows with the machine and with simulated time."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

PINSIM = os.environ.get("PINSIM", str(Path(__file__).resolve().parents[2] / "build/pinsim"))


@dataclass
class Cost:
    cpu_s: float
    peak_kib: int
    events: int


def run_once(scenario):
    with subprocess.Popen([PINSIM, "run", "-", "--format", "json"], text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        json.dump(scenario, process.stdin)
        process.stdin.close()
        result = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss, result["run"]["events"])


def costs(*scenarios):
    """The best of five runs of each. They take turns, so that a busy spell on the host hits all alike."""
    rounds = [[run_once(scenario) for scenario in scenarios] for _ in range(5)]
    return [min(runs, key=lambda cost: cost.cpu_s) for runs in zip(*rounds)]


def host(cpus, threads, kernel, limit, seconds):
    """Half the threads spin. The others answer requests that would take a quarter of the machine."""
    return {
        "machine": {"nodes": 2, "cores_per_node": cpus // 4, "threads_per_core": 2},
        "kernel": kernel,
        "duration": f"{seconds}s",
        "cgroups": {"batch": {"limit": limit}, "web": {}},
        "jobs": {
            "batch": {"type": "cpu", "threads": threads // 2, "cgroup": "batch"},
            "web": {"type": "requests", "threads": threads // 2, "work": "2ms", "arrivals": "poisson",
                    "interval": f"{8000 / cpus}us", "cgroup": "web"},
        },
    }


def nanoseconds_per_event(short, long):
    """From the difference of two runs, which leaves out the cost of starting the threads."""
    return 1e9 * (long.cpu_s - short.cpu_s) / (long.events - short.events)


def verdict(name, ratio, most, detail):
    print(f"{name}: {ratio:.2f} (at most {most}){'' if ratio <= most else ' MISSED'}; {detail}", flush=True)
    return ratio <= most


def machine_size(kernel, limited):
    runs = costs(*(host(cpus, threads, kernel, cpus / 2 if limited else "max", cpu_seconds / cpus)
                   for cpus, threads in ((8, 16), (256, 2000)) for cpu_seconds in (128, 1280)))
    small, large = nanoseconds_per_event(*runs[:2]), nanoseconds_per_event(*runs[2:])
    name = f"an event on 256 CPUs and 2,000 threads over 8 and 16, {kernel}{', throttled' if limited else ''}"
    return verdict(name, large / small, 3, f"{large:.0f} against {small:.0f} ns")


def simulated_time():
    short, long = costs(*(host(8, 16, "linux-5.14", 4, seconds) for seconds in (100, 1000)))
    return all([
        verdict("CPU time of ten times the simulated time", long.cpu_s / short.cpu_s, 12,
                f"{long.cpu_s:.2f} against {short.cpu_s:.2f} s"),
        verdict("its peak memory", long.peak_kib / short.peak_kib, 1.1,
                f"{long.peak_kib / 1024:.1f} against {short.peak_kib / 1024:.1f} MiB"),
    ])


def idle_time():
    def sparse(interval):
        job = {"type": "requests", "work": "30ms", "interval": interval, "count": 30_000, "cgroup": "app"}
        return {"cgroups": {"app": {"limit": 0.2}}, "jobs": {"web": job}}

    near, far = costs(sparse("1s"), sparse("1000s"))
    return verdict("the same requests a thousand times further apart", far.cpu_s / near.cpu_s, 1.5,
                   f"{far.events} against {near.events} events")


def main():
    held = [machine_size(kernel, limited) for kernel in ("linux-5.14", "linux-6.18")
            for limited in (False, True)]
    held += [simulated_time(), idle_time()]
    sys.exit(0 if all(held) else 1)


if __name__ == "__main__":
    main()
