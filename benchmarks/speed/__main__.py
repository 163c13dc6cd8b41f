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
from benchmarks.speed.rows import ROWS, USUAL_ROWS, Line
from benchmarks.speed.runs import Runs
from benchmarks.speed.timing import Failed
from benchmarks.tables import print_table


def _cells(line: Line) -> tuple[str, ...]:
    theirs = ratio = target = ""
    if line.theirs:
        theirs, ratio = f"{line.theirs:.3g} {line.units}", f"{line.theirs / line.ours:.3g}"
    if line.least_ratio:
        target = f"{line.least_ratio:g}: {'MISSED' if line.is_missed else 'met'}"
    return line.label, f"{line.ours:.3g} {line.units}", theirs, ratio, target


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=ROWS, default=USUAL_ROWS, metavar="ROW", help=", ".join(ROWS))
    add("--quick", action="store_true", help="2 degrees: tries the benchmark, proves no target")
    add("--turns", type=int, default=3, metavar="N", help="take the median of N runs of each")
    add(
        "--inputs",
        type=Path,
        default=user_cache_path("wxaudit-benchmarks"),
        metavar="DIR",
        help="where generated inputs (13 GB) are kept; default %(default)s",
    )
    add("--release", type=Path, metavar="DIR", help="a checkout of a release, to compare with")
    args = parser.parse_args()

    began, table, all_met = time.perf_counter(), [], True
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs(args.inputs.resolve(), args.quick)
        runs = Runs(inputs, Path(scratch), args.release and args.release.resolve())
        jobs = list(dict.fromkeys(job for name in args.only for job in ROWS[name].jobs))
        for _ in range(max(args.turns, 1)):
            runs.take_turn(jobs)
        for name in args.only:
            try:
                for line in ROWS[name].lines(runs):
                    table.append(_cells(line))
                    all_met &= not line.is_missed
            except (Failed, Unavailable) as error:
                print(f"{name}: {error}", file=sys.stderr)
                table.append((name, "", "", "", "NOT MEASURED"))
                all_met = False

    print_table(("On 2 cores", "Ours", "The release, or the rival", "Ratio", "Target"), table)
    print_table(
        ("Run", "Seconds in each turn"),
        [(job, ", ".join(f"{r.seconds:.1f}" for r in made)) for job, made in runs.made.items()],
    )
    print(
        f"{runs.inputs.folder.name.capitalize()} size; {platform.machine()}, {os.cpu_count()} "
        f"cores, Python {platform.python_version()}; {time.perf_counter() - began:.0f} s in all."
    )
    return int(not all_met)


if __name__ == "__main__":
    sys.exit(main())
