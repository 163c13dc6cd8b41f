"""One field written twice: RMS(x - y) / spread(x), for each two fields of the same units."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import compress
from math import isfinite

import numpy as np

from ...core.arrays import Doubles, Field
from ...core.errors import Unavailable
from ...core.limits import at_least
from ...core.metrics import Metric
from ...grids.scattered import scattered
from ...snapshot.snapshot import Dataset, Snapshot
from ..cells import FEWEST_IN_A_CELL
from ..contract import Check, LevelBarrier, Measured, Measurement, Output, Summary, always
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
    grid = snapshot.dataset.grid
    points = grid.sample[np.concatenate(list(scattered(grid).values()))]
    groups: dict[str, dict[Key, Field]] = defaultdict(dict)
    for name, level in each_field(snapshot, ALIKE):
        yield LevelBarrier(level)
        groups[ALIKE[name]][name, level] = snapshot.by_moment(snapshot.field(name, level))[
            :, points
        ]
    for fields in groups.values():
        values = np.stack(list(fields.values()), axis=1)  # by snapshot, field and point
        ranked = np.sort(np.where(np.isfinite(values), values, np.nan))
        is_varied = 1 + np.count_nonzero(np.diff(ranked) > 0, axis=2) >= FEWEST_VALUES
        for varied in np.unique(is_varied[is_varied.any(axis=1)], axis=0):
            positions = np.flatnonzero((is_varied == varied).all(axis=1))
            keys = [*compress(fields, varied)]
            yield from _nearest(snapshot, positions.tolist(), keys, values[positions][:, varied])


def _distances(fields: Field) -> Doubles:
    """By snapshot: how far each field is from each earlier one, over its spread; else infinite."""
    values = fields.astype(np.float64)
    known = np.isfinite(values).astype(np.float64)
    values -= np.nanmean(values, axis=(1, 2), keepdims=True)
    spread, values = np.nanstd(values, axis=2, keepdims=True), np.nan_to_num(values)
    squares, shared = values**2 @ known.mT, known @ known.mT
    apart: Doubles = (
        np.sqrt(np.abs(squares + squares.mT - 2 * values @ values.mT) / shared) / spread
    )
    apart[(shared < FEWEST_IN_A_CELL) | ~np.tri(values.shape[1], k=-1, dtype=bool)] = np.inf
    return apart


def _nearest(
    snapshot: Snapshot, positions: list[int], keys: list[Key], fields: Field
) -> Iterator[Measurement]:
    """For each variable, the closest that any of its fields comes to an earlier one."""
    apart, names = _distances(fields), np.array([name for name, _ in keys])
    if not snapshot.dataset.knows_terrain:
        low, same = np.array([(p or 0) >= MAY_BE_BURIED for _, p in keys]), names[:, None] == names
        is_like_lowest = apart[:, np.arange(len(keys)), same.argmax(axis=1), None] < SAME
        apart[np.outer(low, low) & same & is_like_lowest] = np.inf
    for name in dict.fromkeys(names.tolist()):
        own = np.flatnonzero(names == name)
        is_uniform = (apart[:, own[1:], own[0]] < SAME).all(axis=1) & (own.size > 1)
        for at in np.flatnonzero(is_uniform & (name != "geopotential")):
            if _is_smooth(snapshot.parts[positions[at]], keys[own[0]]):
                apart[at][np.ix_(own, own)] = np.inf  # an idealised flow, the same at all heights
        each = apart[:, own].reshape(len(positions), -1)
        for position, nearest, least in zip(positions, each.argmin(1), each.min(1), strict=True):
            if isfinite(least):
                row, column = divmod(int(nearest), len(keys))
                found = keys[own[row]], keys[column], float(least)
                yield Measurement("nearest", found, position=position)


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
    stacks=always,
    require=require,
    summarise=summarise,
    has_usual_size=False,
)
