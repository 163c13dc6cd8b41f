"""Fits the built-in norms to sound data, or counts their false alarms.

fit     audits each dataset and seeded cuts of it, and writes physics/verdict/norms.json
alarms  audits each dataset and other cuts, under the norms as they are without its own source
"""

import argparse
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.norms.cases import SoundCase, cuts
from benchmarks.norms.datasets import sound_datasets, usual_folders
from benchmarks.norms.fitting import as_text, margins_of, verdict_without_source
from benchmarks.tables import print_table
from wxaudit.physics.verdict import norms

FITTED_CUTS, COUNTED_CUTS = range(900), range(200_000, 201_000)  # seeds
MOST_FAILING, MOST_WARNING = 0.01, 0.03  # of the cuts
VERDICTS = ("pass", "inconclusive", "warn", "fail")


def each(function: Callable[[SoundCase], object], cases: Sequence[SoundCase]) -> list:
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        return list(pool.map(function, cases))


def count_alarms(cases: Sequence[SoundCase]) -> bool:
    """Prints the verdicts by source, and returns whether they are within the budget."""
    counts: dict[str, Counter] = defaultdict(Counter)
    for case, verdict in zip(cases, each(verdict_without_source, cases), strict=True):
        for source in (case.dataset.source, "~all"):
            counts[source]["whole" if case.seed is None else "cut", verdict] += 1
    columns = [(part, verdict) for part in ("whole", "cut") for verdict in VERDICTS]
    rows = [(s.strip("~"), *(counts[s][column] for column in columns)) for s in sorted(counts)]
    print_table(("Source", *(" ".join(column) for column in columns)), rows)
    total, many = counts["~all"], len(COUNTED_CUTS)
    is_seldom = (
        total["cut", "fail"] <= MOST_FAILING * many and total["cut", "warn"] <= MOST_WARNING * many
    )
    return is_seldom and not total["whole", "fail"]


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.norms",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("action", choices=("fit", "alarms"))
    parser.add_argument("folders", nargs="*", type=Path, help="of more sound datasets")
    args = parser.parse_args()
    datasets = list(sound_datasets([*usual_folders(), *args.folders]))
    seeds = FITTED_CUTS if args.action == "fit" else COUNTED_CUTS
    cases = [*map(SoundCase, datasets), *cuts(datasets, seeds)]
    if args.action == "alarms":
        return int(not count_alarms(cases))
    Path(norms.__file__).with_suffix(".json").write_text(as_text(cases, each(margins_of, cases)))
    return 0


if __name__ == "__main__":
    sys.exit(main())
