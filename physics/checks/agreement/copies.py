"""One field written twice: RMS(x - y) / spread(x), for each two fields of the same units."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ...core.arrays import Field
from ...core.errors import Unavailable
from ...core.limits import at_least
from ...core.metrics import Metric
from ...grids.scattered import scattered
from ...snapshot.snapshot import Dataset, Snapshot
from ..cells import FEWEST_IN_A_CELL
from ..contract import Check, LevelBarrier, Measured, Measurement, Output, Summary
from ..rules import Rule, Symptom
from ..shared.levels import Key, each_field
from ..shared.scores import score, summary_of
from ..shared.tables import at_level

# Surface and sea-level pressure are rightly the same at sea, so `terrain` judges those.
ALIKE = {
    "u": "wind",
    "v": "wind",
    "u10": "wind",
    "v10": "wind",
    "temperature": "warmth",
    "t2m": "warmth",
    "geopotential": "height",
    "specific_humidity": "humidity",
}
SAME = 1e-3  # of a field's spread
COPIED = at_least(2e-4, 1.5e-4)  # repacking leaves less; the closest real levels differ by far more
FEWEST_VALUES = 20  # coarse packing makes two calm levels the same
MAY_BE_BURIED = 500  # hPa; under the ground, producers repeat the lowest wind and humidity
COPY = Symptom("copy", "$variable$at is the same at every point as $other: one is a copy.")


def require(dataset: Dataset) -> None:
    """It needs two fields that could be copies."""
    forecast = dataset.forecast
    counts: dict[str, int] = defaultdict(int)
    for name in ALIKE.keys() & forecast.variables.keys():
        counts[ALIKE[name]] += len(forecast.variables[name]) or 1
    if max(counts.values(), default=0) < 2:
        raise Unavailable("needs two fields in the same units")


def evaluate(snapshot: Snapshot) -> Output:
    """Compares a few points of each field with those of every other in the same units."""
    points = snapshot.grid.sample[np.concatenate(list(scattered(snapshot.grid).values()))]
    groups: dict[str, dict[Key, Field]] = defaultdict(dict)
    for name, level in each_field(snapshot, ALIKE):
        yield LevelBarrier(level)
        values = snapshot.field(name, level)[points]
        if np.unique(values[np.isfinite(values)]).size >= FEWEST_VALUES:
            groups[ALIKE[name]][name, level] = values
    for fields in groups.values():
        yield from _nearest(snapshot, fields)


def _nearest(snapshot: Snapshot, fields: dict[Key, Field]) -> Iterator[Measurement]:
    """For each variable, the closest that any of its fields comes to an earlier one."""
    keys, values = list(fields), np.array(list(fields.values()), np.float64)
    known, values = np.isfinite(values).astype(np.float64), values - np.nanmean(values)
    spread, values = np.nanstd(values, axis=1), np.nan_to_num(values)
    squares, shared = values**2 @ known.T, known @ known.T
    apart = np.sqrt(np.abs(squares + squares.T - 2 * values @ values.T) / shared) / spread[:, None]
    apart[(shared < FEWEST_IN_A_CELL) | ~np.tri(len(keys), k=-1, dtype=bool)] = np.inf
    names = np.array([name for name, _ in keys])
    if not snapshot.dataset.knows_terrain:
        low = np.array([(level or 0) >= MAY_BE_BURIED for _, level in keys])
        apart[np.outer(low, low) & (names[:, None] == names) & _filled_downward(apart, names)] = (
            np.inf
        )
    for name in dict.fromkeys(names.tolist()):
        own = np.flatnonzero(names == name)
        between_levels = apart[np.ix_(own, own)]
        if (
            (between_levels[1:, 0] < SAME).all()
            and name != "geopotential"
            and _is_smooth(snapshot, keys[own[0]])
        ):
            apart[np.ix_(own, own)] = np.inf  # an idealised flow, the same at all heights
        row, column = np.unravel_index(np.argmin(apart[own]), (own.size, len(keys)))
        yield Measurement("nearest", (keys[own[row]], keys[column], apart.item(own[row], column)))


def _filled_downward(apart: np.ndarray, names: np.ndarray) -> np.ndarray:
    """The fields that are the same as their variable's lowest level."""
    lowest = np.argmax(names[:, None] == names, axis=1)
    filled: np.ndarray = (apart[np.arange(len(names)), lowest] < SAME)[:, None]
    return filled


def _is_smooth(snapshot: Snapshot, key: Key) -> bool:
    small = snapshot.grid.grid_band(snapshot.field(*key))
    known = np.abs(small[np.isfinite(small)])
    return not (known.size and np.median(known) > SAME * np.nanstd(snapshot.sampled(*key)))


def summarise(measured: Measured) -> Summary:
    """Judges each variable's closest likeness."""
    found = []
    for moment, measurement in measured.own:
        key, (other, other_level), apart = measurement.value
        notes = {"other": other + at_level(other_level), "variable": key[0]}
        rule = Rule(COPY, COPIED, is_law=True, accuses=tuple(dict.fromkeys((key[0], other))))
        found.append(score("copies", "main", key, apart, rule, moment, notes=notes))
    return summary_of(measured.forecast, found)


COPIES = Check(
    name="copies",
    rank=246,
    title="The likeness of two fields",
    equation="RMS(x - y) / spread(x), for the nearest other field y in the same units",
    citation="No two fields of a real atmosphere are the same",
    inputs=(),
    metrics={"main": Metric("Distance to the nearest other field, over its own spread", "1")},
    evaluate=evaluate,
    require=require,
    summarise=summarise,
    has_usual_size=False,
)
