"""Times wxaudit on two cores and prints each target as met or missed, in Markdown."""

import argparse
import os
import platform
import sys
import tempfile
import time
from pathlib import Path

from platformdirs import user_cache_path

from benchmarks.data import Unavailable
from benchmarks.speed.inputs import Inputs
from benchmarks.speed.rows import ROWS
from benchmarks.speed.runs import Runs
from benchmarks.speed.timing import Failed
from benchmarks.tables import print_table


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=ROWS, default=ROWS, metavar="ROW", help=", ".join(ROWS))
    add("--quick", action="store_true", help="2 degrees: tries the benchmark, proves no target")
    add("--repeats", type=int, default=1, metavar="N", help="keep the fastest of N runs")
    add(
        "--inputs",
        type=Path,
        default=user_cache_path("wxaudit-benchmarks"),
        metavar="DIR",
        help="where generated inputs (13 GB) are kept; default %(default)s",
    )
    add("--release", type=Path, metavar="DIR", help="a checkout of a release, to compare with")
    args = parser.parse_args()

    began, table = time.perf_counter(), []
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs(args.inputs.resolve(), args.quick)
        runs = Runs(inputs, Path(scratch), max(args.repeats, 1), args.release)
        for name in args.only:
            try:
                for line in ROWS[name](runs):
                    measured, result = f"{line.measured:.3g}", "met" if line.met else "MISSED"
                    table.append((line.label, line.target, measured, result))
            except (Failed, Unavailable) as error:
                print(f"{name}: {error}", file=sys.stderr)
                table.append((name, "", "", "NOT MEASURED"))

    print_table(("On 2 cores", "Target", "Measured", "Result"), table)
    print_table(
        ("Run", "Seconds a step", "Start-up, seconds"),
        [(job, f"{cost.per_step:.3f}", f"{cost.start_up:.1f}") for job, cost in runs.costs.items()],
    )
    print(
        f"{runs.inputs.folder.name.capitalize()} size; {platform.machine()}, {os.cpu_count()} "
        f"cores, Python {platform.python_version()}; {time.perf_counter() - began:.0f} s in all."
    )
    return int(any(result != "met" for *_, result in table))


if __name__ == "__main__":
    sys.exit(main())
