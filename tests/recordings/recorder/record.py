"""Records real servers under CPU limits. It needs root and an otherwise idle machine."""

import argparse
import asyncio
import math
import os
import signal
import statistics
import sys
import tempfile
import time
from itertools import groupby, takewhile
from pathlib import Path
from random import Random
from typing import Callable, NamedTuple

import client
import files
import programs
import traffic
from cgroup import Cgroup


class Setting(NamedTuple):
    limit: float | None
    threads: int
    traffic: int = 1  # the seed of the arrivals and the requests' sizes
    period_ms: int = 100
    burst_ms: int = 0


class Meter:
    """Reads a cgroup's counters at fixed steps, and what else the host did meanwhile."""

    def __init__(self, cgroup, step_s):
        self.cgroup, self.step_s = cgroup, step_s
        self.scrapes = []
        self.start = self.host_times()
        self.scrape()

    @staticmethod
    def host_times():
        _, _, _, idle, iowait, _, _, steal = map(int, Path("/proc/stat").read_text().split()[1:9])
        tick_s = 1 / os.sysconf("SC_CLK_TCK")
        return time.monotonic(), (idle + iowait) * tick_s, steal * tick_s

    def scrape(self):
        self.scrapes.append((time.time(), self.cgroup.counters()))

    async def beside(self, coroutine):
        """It ends with the first scrape after the coroutine's end."""
        task = asyncio.create_task(coroutine)
        while not task.done():
            await asyncio.sleep(self.scrapes[0][0] + len(self.scrapes) * self.step_s - time.time())
            self.scrape()
        return task.result()

    def figures(self):
        wall_s, idle_s, steal_s = (now - then for now, then in zip(self.host_times(), self.start))
        used = {key: value - self.scrapes[0][1][key] for key, value in self.cgroup.counters().items()}
        cpu_s = used["usage_usec"] / 1e6
        return {"cpu_s": cpu_s, "throttled_share": used["nr_throttled"] / max(used["nr_periods"], 1),
                "throttled_s": used["throttled_usec"] / 1e6, "stolen_cpus": steal_s / wall_s,
                "other_cpus": os.cpu_count() - (idle_s + steal_s + cpu_s) / wall_s}


def percentile(values, share):
    return sorted(values)[math.ceil(share * len(values)) - 1]


class Service(NamedTuple):
    program: Callable
    arrivals: Callable
    rate: float
    size: Callable
    warm_up_s: float
    runs: list[Setting]  # the first is the one that a fit may see

    def trace(self, seed, seconds, load=1):
        random = Random(seed)
        times = takewhile(lambda due_s: due_s < seconds, self.arrivals(random, self.rate * load))
        return [(due_s, f"/{self.size(random)}") for due_s in times]

    def record(self, folder, numbers, seconds):
        for threads, group in groupby(numbers, lambda number: self.runs[number].threads):
            port = client.free_port()
            with (tempfile.TemporaryDirectory() as scratch, Cgroup() as cgroup,
                  cgroup.running(self.program(Path(scratch), port, threads)) as server):
                client.run(client.probe(server, port, f"/{self.size(Random(0))}"))
                client.run(client.play(port, self.trace(0, self.warm_up_s, load=2)))
                for number in group:
                    self.record_run(folder, number, seconds, cgroup, port)

    def record_run(self, folder, number, seconds, cgroup, port):
        setting = self.runs[number]
        trace = self.trace(setting.traffic, seconds - 0.3)  # so that the last scrape follows the last answer
        cgroup.set_limit(setting.limit, 1000 * setting.period_ms, 1000 * setting.burst_ms)
        meter = Meter(cgroup, seconds / 6)
        answers = client.run(meter.beside(client.play(port, trace)))
        latencies = [each.latency_s for each in answers]
        files.keep_run(folder, {
            "run": number, **setting._asdict(), "limit": setting.limit or "max", "requests": len(answers),
            "latency_p50_s": percentile(latencies, 0.5), "latency_p99_s": percentile(latencies, 0.99),
            "latency_mean_s": statistics.mean(latencies), **meter.figures(),
            "send_delay_p99_s": percentile([each.send_delay_s for each in answers], 0.99)})
        if number == 0:
            files.write_setup(folder, setting.limit, f"type: requests, threads: {setting.threads}",
                              f"duration: {seconds}s\n")
            files.write_counters(folder, meter.scrapes, setting.limit)
            files.write_requests(folder, answers, [time for time, _ in meter.scrapes])


class StartUp(NamedTuple):
    program: Callable
    page: str
    runs: list[float | None] = [0.5, 0.25, 1, 1.5, None] * 2  # limits; the first is the one that a fit may see

    def record(self, folder, numbers, _seconds):
        for number in numbers:
            port = client.free_port()
            with tempfile.TemporaryDirectory() as scratch, Cgroup() as cgroup:
                command = self.program(Path(scratch), port)
                cgroup.set_limit(self.runs[number])
                meter = Meter(cgroup, 1 if number == 0 else 0.1)
                with cgroup.running(command) as server:
                    client.run(meter.beside(self.wait(folder, number, meter, client.probe(server, port, self.page))))
            if number == 0:
                files.write_setup(folder, self.runs[0], "type: cpu")
                files.write_counters(folder, meter.scrapes, self.runs[0])

    async def wait(self, folder, number, meter, probe):
        files.keep_run(folder, {"run": number, "limit": self.runs[number] or "max", "ready_s": await probe,
                                **meter.figures()})
        if number == 0:
            await asyncio.sleep(4)  # the counters show that it has ended


def lognormal(median):
    return lambda random: round(median * random.lognormvariate(0, 0.6))


def other_limits(limit, threads):
    """The same requests each time."""
    return [Setting(limit, threads), Setting(round(0.75 * limit, 3), threads), Setting(0.9, threads),
            Setting(None, threads), Setting(limit, threads, period_ms=20),
            Setting(limit, threads, burst_ms=round(100 * limit))]


RECORDINGS = {
    "nginx": Service(programs.nginx, traffic.bunches, 60,
                     lambda random: random.choices(programs.NGINX_FILES, (3, 5, 2))[0], 0.5,
                     [Setting(0.5, 2), Setting(0.5, 2, 2), Setting(0.8, 2, 3), Setting(0.5, 1), Setting(0.5, 4),
                      Setting(1, 4)]),
    "jvm": Service(programs.jvm, traffic.spells, 50, lognormal(4000), 6,
                   [Setting(0.6, 4), Setting(1, 4), Setting(0.6, 4, 2), Setting(1, 4, 3), Setting(0.6, 1),
                    Setting(0.6, 16)]),
    "go": Service(programs.go, traffic.poisson, 50, lognormal(1800), 1,
                  [Setting(0.6, 2), Setting(0.6, 2, 2), Setting(1, 2, 3), Setting(0.6, 1), Setting(0.6, 8),
                   Setting(1, 8)]),
    "node": Service(programs.node, traffic.spells, 40, lognormal(3300), 4, other_limits(0.7, 1)),
    "python": Service(programs.python, traffic.bunches, 40, lognormal(9000), 1, other_limits(0.6, 4)),
    "tomcat-start": StartUp(programs.tomcat, programs.TOMCAT_PAGE),
    "javac-start": StartUp(programs.jvm_from_source, "/20000"),
}


def main():
    parser = argparse.ArgumentParser(prog="./dev record", description=__doc__)
    parser.add_argument("name", choices=RECORDINGS)
    parser.add_argument("runs", nargs="*", type=int, help="the runs to record, from 0; all by default")
    parser.add_argument("--seconds", type=int, default=18, help="the length of a service's run")
    parser.add_argument("--into", type=Path, default=Path(__file__).parents[1], help="the folder for NAME/")
    arguments = parser.parse_args()
    recording = RECORDINGS[arguments.name]
    numbers = range(len(recording.runs))
    if not set(arguments.runs) <= set(numbers):
        parser.error(f"{arguments.name} has the runs 0 to {numbers[-1]}")
    if os.geteuid() != 0:
        parser.error("only root can make a cgroup")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the server and the cgroup go too
    os.nice(-10)  # a busy server must not delay the client
    folder = arguments.into / arguments.name
    folder.mkdir(parents=True, exist_ok=True)
    recording.record(folder, arguments.runs or numbers, arguments.seconds)


if __name__ == "__main__":
    main()
