"""How often a 95% ratio interval leaves out 1, between two sound stretches of ERA5."""

import sys
from collections import defaultdict

import numpy as np
import xarray as xr

import wxaudit
from benchmarks.data import data_path
from benchmarks.detection.subjects import NORWAY
from benchmarks.tables import print_table

CHECKS = ["hydrostatic", "geostrophic", "thermal_wind", "noise"]
PAIRS = {
    "development": [(0, 4, 4), (0, 8, 4), (4, 12, 4), (8, 12, 4), (0, 8, 8)],
    "test": [(16, 20, 4), (16, 24, 4), (20, 24, 4), (12, 20, 8), (0, 16, 12)],
}
"""The first time of each stretch, and their length."""


def main() -> int:
    whole = xr.load_dataset(data_path(NORWAY[0]))
    outside: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for name, pairs in PAIRS.items():
        for first, second, length in pairs:
            ours, theirs = (whole.isel(valid_time=slice(t, t + length)) for t in (first, second))
            theirs = theirs.assign_coords(valid_time=ours.valid_time)
            options = {"checks": CHECKS, "regimes": []}
            report = wxaudit.audit(ours, theirs, options=options, scheduler="synchronous")
            for row in report.results:
                if row.metric == "main" and row.ratio_interval:
                    low, high = row.ratio_interval
                    outside[name, row.check].append(not low <= 1 <= high)
    print_table(
        ("Pairs", "Check", "Intervals", "Leave out 1"),
        [(*key, len(found), f"{np.mean(found):.0%}") for key, found in outside.items()],
    )
    return 0


if __name__ == "__main__":
    sys.exit(main())
