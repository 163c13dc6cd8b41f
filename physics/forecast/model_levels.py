"""From model levels to pressure levels, linearly in the logarithm of pressure.

Nothing is extrapolated: a point below the lowest model level or above the highest is NaN.
"""

import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Field, Mask
from ..core.constants import DRY_AIR_GAS_CONSTANT, GRAVITY, VIRTUAL_TEMPERATURE_FACTOR
from ..core.memory import Cache
from .fields import SINGLE, Fields
from .vertical import Coefficients

STANDARD_LEVELS = (1000, 925, 850, 700, 600, 500, 400, 300, 250, 200, 150, 100, 50)
LEAST_COVERAGE = 0.05
THICKEST_LAYER = 0.35  # in ln p; the levels of a model are closer, so one is missing
LOWEST_LEVEL = 0.95  # of the surface pressure, for an integration from the ground
KEPT_RESULTS = 6  # for three neighbouring times
Result = TypeVar("Result")
_recent = Cache(KEPT_RESULTS)


def _cached(key: tuple[Any, ...], compute: Callable[[], Result]) -> Result:
    return _recent.get_or_compute(threading.current_thread(), key, compute)


def forget_columns() -> None:
    """Frees this thread's cached interpolation weights and integrals."""
    _recent.forget(threading.current_thread())


class HybridPressure(Fields):
    """Pressure in Pa on hybrid levels: a + b x surface pressure."""

    def __init__(self, coefficients: Coefficients, surface: Fields) -> None:
        self._coefficients, self._surface = coefficients, surface
        self._token = uuid.uuid4().hex
        self.levels = tuple(coefficients)
        self.present = np.repeat(surface.present, len(self.levels), axis=1)

    def read(self, moment: int, level: float) -> Field:
        a, b = self._coefficients[level]
        surface = _cached((self._token, moment), lambda: self._surface.read(moment, SINGLE))
        return np.float32(a) + np.float32(b) * surface

    def precision(self, moment: int, level: float) -> float:
        return 0.0


class BetweenHalfLevels(Fields):
    """Fields on full levels, each the mean of the half levels k and k + 1."""

    def __init__(self, half: Fields) -> None:
        self._half = half
        self.levels = half.levels[1:]
        self.present = half.present[:, 1:] & half.present[:, :-1]

    def read(self, moment: int, level: float) -> Field:
        return (self._half.read(moment, level) + self._half.read(moment, level + 1)) / 2

    def precision(self, moment: int, level: float) -> float:
        return self._half.precision(moment, level)


class Bracket(NamedTuple):
    """For each point, the model level below a pressure level, and how far up the next it lies."""

    below: NDArray[np.int16]  # -1 outside the column
    weight: Field
    depth: Field  # of the layer, in ln p


class Columns:
    """Where the pressure levels lie among the model levels."""

    def __init__(self, pressure: Fields, levels: Sequence[float], wanted: Sequence[float]) -> None:
        self.pressure = pressure
        self._token = uuid.uuid4().hex
        self.present = pressure.present_at(levels).all(axis=1)
        first = int(self.present.argmax())
        ends = [np.nanmedian(pressure.read(first, levels[end])) for end in (0, -1)]
        self.levels = tuple(levels if ends[0] > ends[1] else reversed(levels))  # from the ground up
        self.targets = tuple(sorted(map(float, set(wanted)), reverse=True))
        brackets = self._search(first)
        covered = {target: np.mean(brackets[target].below >= 0) for target in self.targets}
        self.targets = tuple(t for t in self.targets if covered[t] >= LEAST_COVERAGE)

    def log_pressures(self, moment: int) -> Iterator[Field]:
        """ln(pressure in Pa) on each model level, from the ground up."""
        for level in self.levels:
            with np.errstate(all="ignore"):
                values = np.log(self.pressure.read(moment, level))
            yield values

    def bracket(self, moment: int, target: float) -> Bracket:
        """Where the pressure level `target`, in hPa, lies among the model levels."""
        return _cached((self._token, moment), lambda: self._search(moment))[target]

    def _search(self, moment: int) -> dict[float, Bracket]:
        logs = self.log_pressures(moment)
        lower = next(logs)
        brackets = {
            target: Bracket(np.full(lower.size, -1, np.int16), *np.zeros((2, lower.size), "f4"))
            for target in self.targets
        }
        for number, upper in enumerate(logs):
            reach = np.fmin.reduce(upper), np.fmax.reduce(lower)
            skips = abs(self.levels[number + 1] - self.levels[number]) > 1
            for target, bracket in brackets.items():
                goal = np.float32(np.log(target * 100))
                if reach[0] <= goal <= reach[1]:
                    depth = lower - upper
                    inside = (upper <= goal) & (goal <= lower) & (depth > 0)
                    if skips:
                        inside &= depth < THICKEST_LAYER
                    bracket.below[inside] = number
                    bracket.depth[inside] = depth[inside]
                    bracket.weight[inside] = (lower[inside] - goal) / depth[inside]
            lower = upper
        return brackets

    def outside(self, moment: int, target: float) -> Mask:
        """Where the model's levels do not reach, though their pressure is known."""
        is_known = np.logical_and.reduce([np.isfinite(logs) for logs in self.log_pressures(moment)])
        return np.asarray(is_known & (self.bracket(moment, target).below < 0))

    def has_all(self, source: Fields) -> Mask:
        """For each moment, whether the source and the pressure are there on every model level."""
        return np.asarray(self.present & source.present_at(self.levels).all(axis=1))

    def around(self, source: Fields, moment: int, bracket: Bracket) -> tuple[Field, Field]:
        """A variable at the model levels below and above."""
        below, above = np.full((2, bracket.below.size), np.nan, np.float32)
        layers = np.flatnonzero(np.bincount(bracket.below + 1)[1:])
        for number in np.union1d(layers, layers + 1).tolist():
            values = source.read(moment, self.levels[number])
            np.copyto(below, values, where=bracket.below == number)
            if number:
                np.copyto(above, values, where=bracket.below == number - 1)
        return below, above


class Interpolated(Fields):
    """Fields interpolated from model levels to pressure levels, linearly in ln p.

    With `temperature`, the source is geopotential, and its curvature in ln p is allowed for.
    """

    def __init__(self, source: Fields, columns: Columns, temperature: Fields | None = None) -> None:
        self._source, self._columns, self._temperature = source, columns, temperature
        self.levels = columns.targets
        present = columns.has_all(source) & columns.has_all(temperature or source)
        self.present = np.repeat(present[:, None], len(self.levels), axis=1)

    def read(self, moment: int, level: float) -> Field:
        bracket = self._columns.bracket(moment, level)
        below, above = self._columns.around(self._source, moment, bracket)
        with np.errstate(all="ignore"):
            values = below + bracket.weight * (above - below)
            if self._temperature:
                below, above = self._columns.around(self._temperature, moment, bracket)
                bend = bracket.weight * (1 - bracket.weight) * bracket.depth / 2
                values -= DRY_AIR_GAS_CONSTANT * bend * (above - below)
        return values

    def precision(self, moment: int, level: float) -> float:
        below = self._columns.bracket(moment, level).below
        return self._source.precision(moment, self._columns.levels[max(int(below.max()), 0)])

    def known_gaps(self, moment: int, level: float) -> Mask | None:
        return self._columns.outside(moment, level)


class Integrated(Fields):
    """Geopotential, by the hydrostatic equation from the ground up."""

    def __init__(
        self, columns: Columns, aloft: dict[str, Fields], ground: dict[str, Fields]
    ) -> None:
        self._columns, self._token = columns, uuid.uuid4().hex
        self._temperature, self._humidity = aloft["temperature"], aloft.get("specific_humidity")
        self._pressure, self._orography = ground["surface_pressure"], ground["orography"]
        self.levels = columns.targets
        present = columns.has_all(self._temperature) & self._pressure.present[:, 0]
        present &= columns.has_all(self._humidity or self._temperature)
        self.present = np.repeat(present[:, None], len(self.levels), axis=1)

    def reaches_ground(self) -> bool:
        """Whether the model levels run without a gap from near the ground."""
        moment, levels = int(self.present.any(axis=1).argmax()), self._columns.levels
        if not self.present.any() or (levels[0] % 1 == 0 and np.abs(np.diff(levels)).max() > 1):
            return False
        lowest = self._columns.pressure.read(moment, levels[0])
        return bool(np.nanmedian(lowest / self._pressure.read(moment, SINGLE)) > LOWEST_LEVEL)

    def read(self, moment: int, level: float) -> Field:
        with np.errstate(all="ignore"):
            return _cached((self._token, moment), lambda: self._integrate(moment))[level].copy()

    def _integrate(self, moment: int) -> dict[float, Field]:
        geopotential = GRAVITY * self._orography.read(moment, SINGLE).astype(np.float64)
        lower, virtual_below = np.log(self._pressure.read(moment, SINGLE)), None
        brackets = {target: self._columns.bracket(moment, target) for target in self.levels}
        layers = {target: set(np.unique(b.below).tolist()) for target, b in brackets.items()}
        found = {target: np.full(geopotential.size, np.nan, np.float32) for target in self.levels}
        for number, upper in enumerate(self._columns.log_pressures(moment)):
            level = self._columns.levels[number]
            virtual = self._temperature.read(moment, level)
            if self._humidity:
                virtual *= 1 + VIRTUAL_TEMPERATURE_FACTOR * self._humidity.read(moment, level)
            virtual_below = virtual if virtual_below is None else virtual_below
            for target, bracket in brackets.items():
                if number and number - 1 in layers[target]:
                    mean = virtual_below + bracket.weight * (virtual - virtual_below) / 2
                    rise = DRY_AIR_GAS_CONSTANT * mean * bracket.weight * bracket.depth
                    np.copyto(found[target], geopotential + rise, where=bracket.below == number - 1)
            geopotential += DRY_AIR_GAS_CONSTANT * (virtual_below + virtual) / 2 * (lower - upper)
            lower, virtual_below = upper, virtual
            if number > max(max(numbers) for numbers in layers.values()):
                break
        return found

    def precision(self, moment: int, level: float) -> float:
        return 0.0

    def known_gaps(self, moment: int, level: float) -> Mask | None:
        return self._columns.outside(moment, level)
