"""How the scheduler's cost grows with the machine and with simulated time."""

import json
import sys

from measuring import best_runs, verdict


def events(run):
    return json.loads(run.output)["run"]["events"]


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
    return 1e9 * (long.cpu_s - short.cpu_s) / (events(long) - events(short))


def machine_size(kernel, limited):
    runs = best_runs(*(host(cpus, threads, kernel, cpus / 2 if limited else "max", cpu_seconds / cpus)
                       for cpus, threads in ((8, 16), (256, 2000)) for cpu_seconds in (128, 1280)))
    small, large = nanoseconds_per_event(*runs[:2]), nanoseconds_per_event(*runs[2:])
    name = f"an event on 256 CPUs and 2,000 threads over 8 and 16, {kernel}{', throttled' if limited else ''}"
    return verdict(name, large / small, f"{large:.0f} against {small:.0f} ns", at_most=3)


def simulated_time():
    short, long = best_runs(*(host(8, 16, "linux-5.14", 4, seconds) for seconds in (100, 1000)))
    return all([
        verdict("CPU time of ten times the simulated time", long.cpu_s / short.cpu_s,
                f"{long.cpu_s:.2f} against {short.cpu_s:.2f} s", at_most=12),
        verdict("its peak memory", long.peak_mib / short.peak_mib,
                f"{long.peak_mib:.1f} against {short.peak_mib:.1f} MiB", at_most=1.1),
    ])


def idle_time():
    def sparse(interval):
        job = {"type": "requests", "work": "30ms", "interval": interval, "count": 30_000, "cgroup": "app"}
        return {"cgroups": {"app": {"limit": 0.2}}, "jobs": {"web": job}}

    near, far = best_runs(sparse("1s"), sparse("1000s"))
    return verdict("the same requests a thousand times further apart", far.cpu_s / near.cpu_s,
                   f"{events(far)} against {events(near)} events", at_most=1.5)


def main():
    held = [machine_size(kernel, limited) for kernel in ("linux-5.14", "linux-6.18")
            for limited in (False, True)]
    held += [simulated_time(), idle_time()]
    sys.exit(0 if all(held) else 1)


if __name__ == "__main__":
    main()
