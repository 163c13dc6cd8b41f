"""A flag is one cell that departs from its yardstick. Findings are made by grouping them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from wxaudit.physics.checks.contract import all_checks
from wxaudit.physics.core.arrays import Doubles, Mask
from wxaudit.physics.core.report import Status, Yardstick
from wxaudit.physics.statistics.estimates import Comparison, Estimate, Estimates
from wxaudit.physics.statistics.partition import UNIT_AREA
from wxaudit.physics.statistics.totals import TIME_AXES, Address
from wxaudit.physics.statistics.weather import weather_error

STATUSES: tuple[Status, ...] = ("not_assessed", "pass", "warn", "fail")
UNJUDGED, PASS, WARN, FAIL = range(4)

FEWEST_POINTS = 30
MANY_GROUPS = 8
FRICTION_DEPTH = 150  # hPa
TAIL = 0.001  # on each side: far stricter than the 95% that is reported, for the many cells tested
TAIL_OF_GROSS_EFFECTS = 0.025

Symptom = Literal["excess", "deficit", "changed", "bias", "step", "noise", "smooth"]
Grades = NDArray[np.int_]


@dataclass(frozen=True)
class Flag:
    address: Address
    cell: tuple[int, int]
    regime: str
    zone: str
    grade: int
    symptom: Symptom
    yardstick: Yardstick
    value: float
    standard: float
    """The reference's value, or the limit."""

    @property
    def levels(self) -> set[float]:
        return {level for level in (self.address.level, self.address.top) if level}

    @property
    def pooled_in_time(self) -> bool:
        return not self.address.axes & TIME_AXES

    @property
    def inputs(self) -> set[str]:
        return inputs_of(self.address)

    @property
    def strength(self) -> float:
        """How far from its yardstick, as a log ratio."""
        return abs(float(np.log((abs(self.value) + 1e-30) / (abs(self.standard) + 1e-30))))


def inputs_of(address: Address) -> set[str]:
    return {address.variable} if address.variable else set(all_checks()[address.check].inputs)


@dataclass
class Ledger:
    """What the tests read, and where they write their grades."""

    estimates: Estimates
    regimes: tuple[str, ...]
    zones: tuple[str, ...]
    spacing: Doubles
    """By zone; for `all`, the coarsest."""
    unlike: Mask
    """By zone: whether the reference has another resolution there."""
    surface_hpa: float
    min_latitude: float
    knows_terrain: bool
    snapshots: dict[tuple[Any, ...], int]
    """How many are pooled, by lead, start and member."""
    weather: dict[tuple[Any, ...], float]
    """Their `weather_share`, likewise."""
    distrusted: set[str]
    """The variables that are broken in the reference."""
    flags: list[Flag] = field(default_factory=list)
    judged: dict[Address, Mask] = field(default_factory=dict)

    def comparison(self, address: Address) -> Comparison | None:
        return None if inputs_of(address) & self.distrusted else self.estimates.compared(address)

    def area(self, address: Address, estimate: Estimate) -> Doubles:
        """In m2, of the points that count in a mean snapshot."""
        return estimate.weight * float(UNIT_AREA) / self.snapshots[address[6:]]

    def weather_error(self, address: Address, comparison: Comparison) -> Doubles:
        """In units of a metric's failing departure."""
        area = self.area(address, comparison.forecast)
        return weather_error(self.weather.get(address[6:], 0), area)

    def near_ground(self, address: Address) -> bool:
        return address.level is None or address.level > self.surface_hpa - FRICTION_DEPTH

    def judgeable(self, address: Address, cells: Mask) -> Mask:
        """Through time, only the regime `all` is judged."""
        return cells[:1] if address.axes & TIME_AXES else cells

    def record(
        self,
        address: Address,
        judged: Mask,
        grades: Grades,
        symptom: Symptom,
        yardstick: Yardstick,
        values: tuple[Doubles, Doubles | float],
    ) -> None:
        """Arrays are by regime and zone."""
        judged = self.judgeable(address, judged)
        if not judged.any():
            return
        self.judged[address] = self.judged.get(address, np.zeros_like(judged)) | judged
        raised = judged & (grades[: len(judged)] > PASS)
        if not raised.any():
            return
        value, standard = np.broadcast_arrays(*values)
        for regime, zone in np.argwhere(raised).tolist():
            cell, names = (regime, zone), (self.regimes[regime], self.zones[zone])
            numbers = value.item(cell), standard.item(cell)
            self.flags.append(
                Flag(address, cell, *names, grades.item(cell), symptom, yardstick, *numbers)
            )

    @cached_property
    def statuses(self) -> dict[Address, Grades]:
        """A row takes the worst grade of the cells that it pools."""
        shape = len(self.regimes), len(self.zones)
        statuses: dict[Address, Grades] = defaultdict(lambda: np.zeros(shape, int))
        for address, judged in self.judged.items():
            for pool in _pools(address):
                grades = statuses[pool][: len(judged)]
                grades |= judged
                grades[:, 0] |= judged.any(axis=1)
        for flag in self.flags:
            for pool in _pools(flag.address):
                grades = statuses[pool]
                for cell in (flag.cell, (flag.cell[0], 0)):
                    grades[cell] = max(grades[cell], flag.grade)
        return dict(statuses)


def _pools(address: Address) -> Iterator[Address]:
    axes = sorted(address.axes)
    for count in range(len(axes) + 1):
        for kept in combinations(axes, count):
            pool = address.seen_in(frozenset(kept))
            yield pool if "band" in kept else pool._replace(band="all")


def grade(warn: Mask | bool, fail: Mask | bool = False) -> Grades:
    return np.where(warn, np.where(fail, FAIL, WARN), PASS)


def comparable(comparison: Comparison) -> Mask:
    points = np.minimum(comparison.forecast.points, comparison.reference.points)
    return (points >= FEWEST_POINTS) & np.isfinite(comparison.errors_spanning(TAIL))


def beyond_chance(comparison: Comparison, effect: Doubles, error: Doubles, gross: Mask) -> Mask:
    errors = comparison.errors_spanning(TAIL), comparison.errors_spanning(TAIL_OF_GROSS_EFFECTS)
    # A reference of exactly zero leaves the error undefined, and nothing to chance.
    return ~(np.abs(effect) <= error * np.where(gross, errors[1], errors[0]))


def excess(forecast: Doubles, reference: Doubles) -> Doubles:
    """The RMS of what would have to be added to the smaller."""
    added: Doubles = np.sqrt(np.abs(forecast**2 - reference**2))
    return added
