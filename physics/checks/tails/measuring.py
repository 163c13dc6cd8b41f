"""Quantiles and shares of one snapshot, by regime and zone."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Doubles, Field
from ...snapshot.snapshot import Dataset, Snapshot
from ..cells import FEWEST_IN_A_CELL
from ..contract import LevelBarrier, Measurement, Output
from ..shared.tables import nearest_level
from ..shared.thinning import points_by_cell

MOST_POINTS = 4000  # of a cell; the top 1% of the most is 40 points
LOW_LEVEL = 850  # hPa; it stands in for a missing surface field
QUANTILES = {"low": 0.01, "median": 0.5, "high": 0.9, "main": 0.99}
TRACE, DRIZZLE = 0.1, 2.4  # mm/day; a gauge reads nothing under the first, and 0.1 mm/h is rain
METRICS = (*QUANTILES, "wet_share", "drizzle_share", "ceiling_share")
CEILING_STANDS_OUT = 10  # times as many points as hold any one of the next values
NEXT_VALUES = 5


class Tails(NamedTuple):
    """The distribution of one quantity in one snapshot, for each regime and zone in `cells`."""

    cells: tuple[tuple[str, str], ...]
    values: Field
    """By cell: its area in m2, its points, its mean spacing in m, and then `METRICS`."""
    hours: float | None
    """Over which rain fell."""


def quantities(dataset: Dataset) -> list[tuple[tuple[str, ...], float | None]]:
    """The variables and level of each quantity, from the ground up. Two variables make a speed."""
    held = dataset.forecast.variables.keys()
    found: list[tuple[tuple[str, ...], float | None]] = []
    for surface, aloft in ((("u10", "v10"), ("u", "v")), (("t2m",), ("temperature",))):
        if held >= {*surface}:
            found.append((surface, None))
        elif levels := dataset.levels(*aloft):
            found.append((aloft, nearest_level(levels, LOW_LEVEL)))
    rain = [(("precipitation",), None)] if "precipitation" in held else []
    return sorted([*rain, *found], key=lambda quantity: -(quantity[1] or np.inf))


def _ceiling(ranked: Field, step: float) -> int:
    """How many points pile up at the greatest value, as they do where a field is clipped."""
    top = ranked[-max(ranked.size // 2, 1) :]
    _, counts = np.unique(np.rint(top / step) if step else top, return_counts=True)
    others = counts[-1 - NEXT_VALUES : -1]
    return int(counts[-1]) if others.size and counts[-1] > CEILING_STANDS_OUT * others.max() else 0


def statistics(values: Field, weight: Field, *, is_rain: bool) -> Doubles:
    """The quantiles and shares of some weighted values, in the order of `METRICS`."""
    order = np.argsort(values)
    ranked, weight = values[order], weight[order].astype(np.float64)
    share = np.cumsum(weight) / weight.sum()
    quantiles = np.interp(list(QUANTILES.values()), share - weight / weight.sum() / 2, ranked)
    dry, light = np.append(0, share)[np.searchsorted(ranked, [TRACE, DRIZZLE])]
    rain = (1 - dry, light - dry) if is_rain else (np.nan, np.nan)
    # A speed that was clipped differs in its last bits.
    piled = _ceiling(ranked, 2e-6 * abs(float(ranked[-1]))) if ranked[-1] > TRACE else 0
    return np.array([*quantiles, *rain, weight[weight.size - piled :].sum() / weight.sum()])


def evaluate(snapshot: Snapshot) -> Output:
    """The tails of wind, temperature and rain."""
    grid, chosen = snapshot.grid, list(points_by_cell(snapshot, MOST_POINTS))
    for names, level in quantities(snapshot.dataset):
        if level is not None:
            yield LevelBarrier(level)
        if not all(snapshot.forecast.has(name, snapshot.moment, level) for name in names):
            continue
        is_rain = names == ("precipitation",)
        hours = snapshot.forecast.accumulation_hours(names[0], snapshot.moment) if is_rain else None
        if is_rain and not hours:
            continue
        fields, found = [snapshot.shared_field(name, level) for name in names], {}
        for regime, zone, points, stands_for in chosen:
            parts = [field[points] for field in fields]
            values = np.hypot(*parts) if parts[1:] else parts[0] * np.float32(24 / (hours or 24))
            known = np.isfinite(values) & (grid.area[points] > 0)
            if (count := known.sum()) >= FEWEST_IN_A_CELL:
                weight = grid.area[points[known]]
                spacing = np.average(grid.spacing[points[known]], weights=weight)
                extent = weight.sum(dtype=np.float64) * stands_for, count, spacing
                found[regime, zone] = (*extent, *statistics(values[known], weight, is_rain=is_rain))
        if found:
            tails = Tails(tuple(found), np.array(list(found.values()), np.float32), hours)
            yield Measurement(" ".join(names), tails, level)
