"""A cgroup with a CPU limit that exists only while it is used, on cgroup v1 or v2."""

import os
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

ROOT = Path("/sys/fs/cgroup")
IS_V2 = (ROOT / "cgroup.controllers").exists()
PERIOD_US = 100_000


def flat_keys(path):
    return {key: int(value) for key, value in map(str.split, path.read_text().splitlines())}


class Cgroup(ExitStack):
    def __init__(self):
        super().__init__()
        # Version 1 counts the usage in a controller of its own, which may be mounted together with `cpu`.
        parents = [ROOT, ROOT] if IS_V2 else [(ROOT / name).resolve() for name in ("cpu", "cpuacct")]
        self.cpu, self.accounting = (parent / f"pinsim-record-{os.getpid()}" for parent in parents)
        self.folders = {self.cpu, self.accounting}

    def __enter__(self):
        for folder in self.folders:
            folder.mkdir()
            self.callback(folder.rmdir)
        return self

    def set_limit(self, cpus, period_us=PERIOD_US, burst_us=0):
        """None is no limit."""
        quota_us = cpus and round(cpus * period_us)
        burst = self.cpu / ("cpu.max.burst" if IS_V2 else "cpu.cfs_burst_us")
        burst.write_text("0")  # it must never exceed the quota
        if IS_V2:
            (self.cpu / "cpu.max").write_text(f"{quota_us or 'max'} {period_us}")
        else:
            (self.cpu / "cpu.cfs_period_us").write_text(str(period_us))
            (self.cpu / "cpu.cfs_quota_us").write_text(str(quota_us or -1))
        burst.write_text(str(burst_us))

    def counters(self):
        """In the names and units of version 2."""
        stat = flat_keys(self.cpu / "cpu.stat")
        if not IS_V2:
            stat["usage_usec"] = int((self.accounting / "cpuacct.usage").read_text()) // 1000
            stat["throttled_usec"] = stat["throttled_time"] // 1000
        return {key: stat[key] for key in ("usage_usec", "nr_periods", "nr_throttled", "throttled_usec")}

    @contextmanager
    def running(self, command):
        def enter():
            os.setpriority(os.PRIO_PROCESS, 0, 0)
            for folder in self.folders:
                (folder / "cgroup.procs").write_text("0")

        with subprocess.Popen(command, preexec_fn=enter, stdout=subprocess.DEVNULL) as process:
            try:
                yield process
            finally:
                self.set_limit(None)
                process.terminate()
