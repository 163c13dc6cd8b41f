"""Many snapshots of a small grid as one, since a call costs more than its few points do."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import cache, cached_property
from weakref import proxy

import numpy as np

from ..core.arrays import Field
from ..forecast.model import Forecast, Moment
from ..forecast.view import View
from ..grids.grid import SmallScales
from ..grids.repeated import repeated
from .snapshot import Dataset, Snapshot, Survey
from .tracks import Track

NEVER_ZERO = ("temperature", "surface_pressure", "mslp")


class NotStackable(Exception):
    """A field has zeros that may stand for gaps, which each snapshot must judge by itself."""


class _ReadTogether(View):
    """A forecast that reads a field of all the given moments as soon as one is asked for."""

    def __init__(self, source: Forecast, moments: Sequence[Moment]) -> None:
        super().__init__(source)
        self._rows = {moment: row for row, moment in enumerate(moments)}
        self._fields = cache(lambda variable, level: source.read_many(variable, moments, level))
        self._has = cache(lambda variable, level: source.has(variable, moments[0], level))

    def read(self, variable: str, moment: Moment, level: float | None = None) -> Field:
        if (row := self._rows.get(moment)) is None:
            return self.source.read(variable, moment, level)
        return np.array(self._fields(variable, level)[row])

    def read_many(
        self, variable: str, moments: Sequence[Moment], level: float | None = None
    ) -> Field:
        return self.source.read_many(variable, moments, level)

    def has(self, variable: str, moment: Moment, level: float | None = None) -> bool:
        if moment in self._rows:
            return self._has(variable, level)
        return self.source.has(variable, moment, level)


class Stack(Snapshot):
    """Snapshots that have the same variables and levels, with their fields laid end to end.

    It keeps all that it reads and computes, and its `parts` share that. `moment` is the first of
    its `moments`. For `tracks`, `truth` or a `neighbour`, ask one of its parts.
    """

    def __init__(
        self, dataset: Dataset, moments: Sequence[Moment], tracks: Sequence[Track]
    ) -> None:
        super().__init__(dataset, moments[0])
        self.forecast = _ReadTogether(dataset.forecast, moments)
        self.grid, self.moments = repeated(dataset.grid, len(moments)), moments
        self._kept: dict[Hashable, Field] = {}
        self._scales: dict[Hashable, SmallScales] = {}
        self._levels: dict[tuple[str, ...], list[float]] = {}
        self._parts = [Part(self, first, first + 1, tracks) for first in range(len(moments))]

    @property
    def parts(self) -> Sequence[Snapshot]:
        return self._parts

    def levels(self, *variables: str) -> list[float]:
        if variables not in self._levels:
            self._levels[variables] = super().levels(*variables)
        return list(self._levels[variables])

    def _cached(self, name: Hashable, level: float | None, compute: Callable[[], Field]) -> Field:
        if (name, level) not in self._kept:
            self._kept[name, level] = compute()
        return self._kept[name, level]

    def _read(self, variable: str, level: float | None) -> Field:
        fields = self.forecast.read_many(variable, self.moments, level)
        missing = np.isnan(fields).mean(axis=1)
        if level is not None and self.ground is not None:
            fields[self.ground.reshape(fields.shape) < np.float32(100 * level)] = np.nan
        zeros = (fields.view(np.int32) == 0).mean(axis=1)
        least, greatest = np.fmin.reduce(fields, axis=1), np.fmax.reduce(fields, axis=1)
        if variable in NEVER_ZERO and ((least <= 0) | (np.isnan(least) & (not level))).any():
            raise NotStackable
        if level and zeros.any() and self.forecast.has("temperature", self.moment, level):
            self.field("temperature", level)  # whose zeros would show that these are gaps
        columns = least, greatest, missing, zeros, 1 - np.isnan(fields).mean(axis=1)
        for part, *survey in zip(self.parts, *(each.tolist() for each in columns), strict=True):
            part.surveys[variable, level] = Survey(*survey)
        return fields.ravel()

    def small_scales_of(self, variables: Sequence[str], level: float | None) -> list[SmallScales]:
        for name in (name for name in variables if (name, level) not in self._scales):
            self._scales[name, level] = self.grid.small_scales(self.field(name, level))
        return [self._scales[name, level] for name in variables]


class Part(Snapshot):
    """One snapshot of a stack, or several in a row. It is of use only while the stack is held."""

    def __init__(self, stack: Stack, first: int, end: int, tracks: Sequence[Track] = ()) -> None:
        super().__init__(stack.dataset, stack.moments[first], tracks)
        self.forecast, size = stack.forecast, self.grid.size
        self.grid, self.moments = repeated(self.grid, end - first), stack.moments[first:end]
        # A cycle of references would keep all the stack's fields until Python next looks for one.
        self._stack: Stack = proxy(stack)
        self._span = slice(first, end)
        self.points = slice(first * size, end * size)
        """Its points among the stack's."""
        self.regimes = {name: mask[self.points] for name, mask in stack.regimes.items()}

    @property
    def parts(self) -> Sequence[Snapshot]:
        return self._stack.parts[self._span]

    @cached_property
    def ground(self) -> Field | None:
        return None if self._stack.ground is None else self._stack.ground[self.points]

    def levels(self, *variables: str) -> list[float]:
        return self._stack.levels(*variables)

    def field(self, variable: str, level: float | None = None) -> Field:
        return self._stack.field(variable, level)[self.points]

    sampled = field

    def small_scales_of(self, variables: Sequence[str], level: float | None) -> list[SmallScales]:
        whole = self._stack.small_scales_of(variables, level)
        return [SmallScales(*(band[self.points] for band in bands)) for bands in whole]

    def gradient(self, variable: str, level: float | None) -> tuple[Field, Field]:
        east, north = self._stack.gradient(variable, level)
        return east[self.points], north[self.points]

    def divergence(self, level: float) -> Field:
        return self._stack.divergence(level)[self.points]

    def vorticity(self, level: float) -> Field:
        return self._stack.vorticity(level)[self.points]
