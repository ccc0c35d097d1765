"""How well a fit predicts the runs in tests/recordings that it has not seen. `recordings.py NAME...` scores some."""

import csv
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import PINSIM, verdict

RECORDINGS = Path(__file__).resolve().parents[1] / "recordings"
WITH_LOG = ("cpu.stat.before", "cpu.stat.after", "prometheus.json", "requests.log")
METRICS_ONLY = ("prometheus.json", "histogram.json")


def predictions(folder, files, keys_of):
    """Each run after the first, with the median of three seeds of a fit to the first."""
    observed, *others = csv.DictReader((folder / "runs.csv").read_text().splitlines())
    with tempfile.NamedTemporaryFile(suffix=".yaml") as fitted:
        fit = subprocess.run([PINSIM, "fit", folder / "setup.yaml", "-o", fitted.name, "--observed",
                              *(folder / name for name in files)], capture_output=True, text=True)
        if fit.returncode not in (0, 1):  # a fit that does not reproduce its own run is scored too
            sys.exit(fit.stderr)
        for run in others:
            keys = {"cgroups.svc.limit": run["limit"], **keys_of(run, observed)}
            done = subprocess.run([PINSIM, "run", fitted.name, "--repeat=3", "--format=json",
                                   *(f"--set={key}={value}" for key, value in keys.items())],
                                  capture_output=True, text=True, check=True)
            yield run, json.loads(done.stdout)


def service_keys(run, observed):
    """The host's speed drifts and other traffic has another mean, so a prediction is told both."""
    load = int(run["requests"]) / int(observed["requests"])
    return {"jobs.svc.threads": run["threads"], "jobs.svc.load": load,
            "cgroups.svc.period": run["period_ms"] + "ms", "cgroups.svc.burst": run["burst_ms"] + "ms",
            "jobs.svc.work_scale": float(run["cpu_s"]) / float(observed["cpu_s"]) / load}


def services(folders, files, title, most_points, most_error):
    errors = {"the same traffic": [], "other traffic": []}
    for folder in folders:
        for run, result in predictions(folder, files, service_keys):
            share, p99_s = result["cgroups"]["svc"]["throttled_share"] or 0, result["jobs"]["svc"]["latency_p99_s"]
            real_share, real_p99_s = float(run["throttled_share"]), float(run["latency_p99_s"])
            print(f"  {folder.name:6} limit {run['limit']:5} period {run['period_ms']:3} burst {run['burst_ms']:2} "
                  f"threads {run['threads']:2} traffic {run['traffic']}: "
                  f"throttled {share:4.0%} for {real_share:4.0%}, "
                  f"p99 {p99_s * 1e3:4.0f} for {real_p99_s * 1e3:4.0f} ms")
            kind = "the same traffic" if run["traffic"] == "1" else "other traffic"
            errors[kind].append((100 * abs(share - real_share), p99_s / real_p99_s - 1))
    for kind, rows in errors.items():
        if not rows:
            continue
        points, tail = zip(*rows)
        yield verdict(f"{title}, {kind}: median error of the throttled share, in points", statistics.median(points),
                      f"the worst of {len(rows)} is {max(points):.1f}", at_most=most_points)
        yield verdict(f"{title}, {kind}: median error of p99", statistics.median(map(abs, tail)),
                      f"from {min(tail):+.0%} to {max(tail):+.0%}", at_most=most_error)


def start_up_keys(run, observed):
    return {"jobs.svc.work_scale": float(run["cpu_s"]) / float(observed["cpu_s"])}


def start_ups(folders, keys_of, title, most_error):
    errors = []
    for folder in folders:
        for run, result in predictions(folder, ("prometheus.json",), keys_of):
            time_s, real_s = result["jobs"]["svc"]["time_s"], float(run["ready_s"])
            print(f"  {folder.name:12} limit {run['limit']:4}: ready in {time_s:5.2f} for {real_s:5.2f} s")
            errors.append(time_s / real_s - 1)
    if errors:
        yield verdict(f"start-ups, {title}: median error of the time", statistics.median(map(abs, errors)),
                      f"from {min(errors):+.0%} to {max(errors):+.0%}", at_most=most_error)


def main(*names):
    folders = [RECORDINGS / name for name in names] or sorted(path.parent for path in RECORDINGS.glob("*/runs.csv"))
    serving = [folder for folder in folders if (folder / "requests.log").exists()]
    starting = [folder for folder in folders if folder not in serving]
    return all([*services(serving, WITH_LOG, "with a log", 3, 0.12),
                *services(serving, METRICS_ONLY, "from metrics", 5, 0.2),
                *start_ups(starting, lambda *_: {}, "told nothing", 0.2),
                *start_ups(starting, start_up_keys, "told their CPU time", 0.1)])


if __name__ == "__main__":
    sys.exit(0 if main(*sys.argv[1:]) else 1)
