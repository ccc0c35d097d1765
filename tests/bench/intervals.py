"""Whether --interval is as wide as it should be, on the studies that start from a data sheet.

Each table is left out in turn. The factor on all widths at which the others' intervals hold four measurements in five
is then tried on it. Tables count equally, since the errors within one go together.
"""

import json
import math
import statistics
import sys

from measuring import PINSIM, cost, verdict

STUDIES = ["huge-page-clearing", "ktask-from-data-sheet", "nginx-quota", "page-fault-scaling", "qemu-prealloc",
           "vfio-batching-from-data-sheet", "vfio-pinning-from-data-sheet"]


def needed_factor(row):
    """By which the interval must grow to hold the measurement."""
    end = row["interval"][row["measured"] > row["predicted"]]
    if row["measured"] == row["predicted"]:
        return 0
    if min(end, row["predicted"]) <= 0 or end == row["predicted"]:
        return math.inf
    return math.log(row["measured"] / row["predicted"]) / math.log(end / row["predicted"])


def held(table, factor):
    return statistics.fmean(needed <= factor for needed in table)


def main():
    output = cost(PINSIM, "check", *STUDIES, "--interval", "--format", "json", "--results", "none").output
    tables = {study["study"]: [needed_factor(row) for row in study["rows"]]
              for study in map(json.loads, output.splitlines())}
    left_out = []
    for name, table in tables.items():
        others = [other for other in tables.values() if other is not table]
        factor = min(needed for other in others for needed in other
                     if statistics.fmean(held(each, needed) for each in others) >= 0.8)
        left_out.append(held(table, factor))
        print(f"{name}: holds {held(table, 1):.0%}; {left_out[-1]:.0%} at the others' factor of {factor:.2f}")
    shipped = statistics.fmean(held(table, 1) for table in tables.values())
    detail = f"{statistics.fmean(left_out):.2f} when each table is left out of the calibration"
    return all([verdict("the share that intervals hold", shipped, detail, at_least=0.65),
                verdict("the same", shipped, "they must not be too wide either", at_most=0.95)])


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
