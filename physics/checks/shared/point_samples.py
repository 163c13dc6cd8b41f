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
from ..contract import Series
from .levels import Key

BUDGET = 12e6  # values, for all the snapshots of an audit
FEWEST_POINTS = 30


def sketch_points(forecast: Forecast, grid: Grid) -> dict[str, Indices]:
    """By zone, as places in `Grid.sample`. A very long forecast gets fewer."""
    fields = sum(len(levels) or 1 for levels in forecast.variables.values())
    count = int(np.clip(BUDGET / fields / len(forecast.moments), 2 * FEWEST_POINTS, POINTS))
    return {zone: points[:count] for zone, points in scattered(grid).items()}


class PointSample(NamedTuple):
    zone: str
    keys: tuple[Key, ...]
    scales: Doubles
    """Each field's middle and half range."""
    shapes: NDArray[np.float16]

    @classmethod
    def of(cls, zone: str, fields: dict[Key, Field]) -> "PointSample":
        values = np.array(list(fields.values()), np.float64)
        least, most = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
        middle, reach = (most + least)[:, None] / 2, (most - least)[:, None] / 2
        shapes = ((values - middle) / np.where(reach > 0, reach, 1)).astype(np.float16)
        return cls(zone, tuple(fields), np.hstack([middle, reach]), shapes)

    @property
    def fields(self) -> dict[Key, Doubles]:
        """Those that have enough points."""
        values = self.scales[:, :1] + self.scales[:, 1:] * self.shapes.astype(np.float64)
        enough = np.isfinite(values).sum(axis=1) >= FEWEST_POINTS
        return {key: values[row] for row, key in enumerate(self.keys) if enough[row]}


@dataclass(frozen=True)
class FieldHistory:
    """One field through one run."""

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
        return self.values[:, ~np.isnan(self.values[0])]


def runs(forecast: Forecast, series: Series) -> Iterator[tuple[str, dict[Key, FieldHistory]]]:
    """For each run and zone, the fields that it has at two times or more."""
    by_moment: dict[Moment, list[PointSample]] = defaultdict(list)
    for moment, measurement in series:
        by_moment[moment].append(measurement.value)
    for run in Timeline(forecast.moments).runs:
        found: dict[str, dict[Key, dict[Moment, Doubles]]] = defaultdict(lambda: defaultdict(dict))
        for moment in run:
            for sketch in by_moment[moment]:
                for key, values in sketch.fields.items():
                    found[sketch.zone][key][moment] = values
        for zone, fields in found.items():
            courses = {}
            for key, times in fields.items():
                values = np.array(list(times.values()))
                always = np.isfinite(values).all(axis=0)
                if len(times) > 1 and np.count_nonzero(always) >= FEWEST_POINTS:
                    courses[key] = FieldHistory(key, list(times), np.where(always, values, np.nan))
            yield zone, courses
