"""A few points of every field: small enough to keep for all snapshots, and compare at the end."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Doubles, Field, Indices
from ...forecast.model import Forecast, Moment
from ...grids.grid import Grid
from ...grids.scattered import POINTS, scattered
from ...snapshot.timeline import Timeline
from ..cells import FEWEST_IN_A_CELL
from ..contract import Series
from .levels import Key

BUDGET = 12e6  # values, for all the snapshots of an audit


def sample_places(forecast: Forecast, grid: Grid) -> dict[str, Indices]:
    """By zone, the places in `Grid.sample` that are kept. A very long forecast gets fewer."""
    fields = sum(len(levels) or 1 for levels in forecast.variables.values())
    count = int(np.clip(BUDGET / fields / len(forecast.moments), 2 * FEWEST_IN_A_CELL, POINTS))
    return {zone: points[:count] for zone, points in scattered(grid).items()}


class PointSample(NamedTuple):
    """Some points of every field of one snapshot and zone, packed into 16 bits."""

    zone: str
    keys: tuple[Key, ...]
    scales: Doubles
    """Each field's middle and half range."""
    shapes: NDArray[np.float16]

    @classmethod
    def each(cls, zone: str, fields: dict[Key, Field]) -> Iterator["PointSample"]:
        """Packs the values of fields that have a row for each snapshot of a stack."""
        keys, values = tuple(fields), np.stack(list(fields.values()), axis=1, dtype=np.float64)
        least, most = (end.reduce(values, axis=2, keepdims=True) for end in (np.fmin, np.fmax))
        middle, reach = (most + least) / 2, (most - least) / 2
        shapes = ((values - middle) / np.where(reach > 0, reach, 1)).astype(np.float16)
        return (
            cls(zone, keys, *own) for own in zip(np.dstack([middle, reach]), shapes, strict=True)
        )

    @property
    def fields(self) -> dict[Key, Doubles]:
        """The unpacked fields that have enough points."""
        values = self.scales[:, :1] + self.scales[:, 1:] * self.shapes.astype(np.float64)
        enough = np.isfinite(values).sum(axis=1) >= FEWEST_IN_A_CELL
        return {key: values[row] for row, key in enumerate(self.keys) if enough[row]}


@dataclass(frozen=True)
class FieldHistory:
    """The sampled points of one field through one run."""

    key: Key
    moments: list[Moment]
    values: Doubles
    """By time and point; NaN at the points that any time lacks."""

    @cached_property
    def hours(self) -> Doubles:
        """The length of each step."""
        times = [(moment.valid - self.moments[0].valid).total_seconds() for moment in self.moments]
        return np.diff(times) / 3600

    @cached_property
    def known(self) -> Doubles:
        """The values at the points that every time has."""
        return self.values[:, ~np.isnan(self.values[0])]


def runs(forecast: Forecast, series: Series) -> Iterator[tuple[str, dict[Key, FieldHistory]]]:
    """For each run and zone, the fields that it has at two times or more."""
    by_moment: dict[Moment, list[PointSample]] = defaultdict(list)
    for moment, measurement in series:
        by_moment[moment].append(measurement.value)
    for run in Timeline(forecast.moments).runs:
        found: dict[str, dict[Key, dict[Moment, Doubles]]] = defaultdict(lambda: defaultdict(dict))
        for moment in run:
            for sample in by_moment[moment]:
                for key, values in sample.fields.items():
                    found[sample.zone][key][moment] = values
        for zone, fields in found.items():
            histories = {}
            for key, times in fields.items():
                values = np.array(list(times.values()))
                always = np.isfinite(values).all(axis=0)
                if len(times) > 1 and np.count_nonzero(always) >= FEWEST_IN_A_CELL:
                    histories[key] = FieldHistory(
                        key, list(times), np.where(always, values, np.nan)
                    )
            yield zone, histories
