"""Holds each reading against its yardsticks, and keeps what lies outside."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from ..checks.rules import EVERYWHERE, REGIME_ALL, WHOLE, Reading, Symptom
from ..core import report
from ..core.arrays import Mask
from ..core.limits import Limits, WarnFail
from ..statistics.totals import TIME_AXES, Address
from .yardsticks import Expectation, Yardstick

STATUSES: tuple[report.Status, ...] = ("not_assessed", "pass", "warn", "fail")
UNJUDGED, PASS, WARN, FAIL = range(4)

Grades = NDArray[np.int_]
"""Positions in `STATUSES`, by regime and zone."""


@dataclass(frozen=True, eq=False)
class Departure:
    """One cell of a reading that lies outside what a yardstick allows."""

    reading: Reading
    cell: tuple[int, int]
    """The positions of its regime and zone."""
    regime: str
    zone: str
    symptom: Symptom
    yardstick: report.Yardstick
    value: float
    normal: float | None
    """What a sound forecast gives; None against a bare limit."""
    sign: int
    """1 if the value is too high, and -1 if too low."""
    limits: tuple[float, float]
    """At which it warns and fails, on the side that it left by."""
    in_quiet_weather: bool = False
    """Whether the same symptom shows outside every extreme regime too."""
    sources: int | None = None
    """For a norm, how many sources of sound data stand behind it."""

    @property
    def address(self) -> Address:
        """The address of its reading."""
        return self.reading.address

    @property
    def addressed(self) -> report.Addressed:
        """Its address with its regime and zone, as a row has them."""
        at = self.address._asdict() | {"regime": self.regime, "zone": self.zone}
        at |= {"level_hpa": at["level"], "top_hpa": at["top"], "lead_hours": at["lead"]}
        return report.Addressed.model_validate(at)

    @property
    def grade(self) -> int:
        """PASS, WARN or FAIL."""
        warns, fails = (self.sign * (self.value - limit) > 0 for limit in self.limits)
        return PASS + warns + (warns and fails)

    @property
    def standard(self) -> float:
        """What it is quoted against: the normal value, or else the limit that it crossed."""
        return self.limits[self.grade == FAIL] if self.normal is None else self.normal

    @cached_property
    def levels(self) -> set[float]:
        """Its level, or the two ends of its layer, in hPa."""
        return {level for level in (self.address.level, self.address.top) if level}

    @cached_property
    def variables(self) -> set[str]:
        """The variables that it accuses."""
        return set(self.reading.variables)

    @property
    def pooled_in_time(self) -> bool:
        """Whether it is over all leads, starts and members."""
        return not self.address.axes & TIME_AXES

    @property
    def strength(self) -> float:
        """How far it is from its yardstick, as a log ratio."""
        tiny = np.finfo(np.float32).tiny
        return abs(float(np.log((abs(self.value) + tiny) / (abs(self.standard) + tiny))))

    @property
    def steps(self) -> float:
        """How far it is beyond the limit that warns, where one step reaches the one that fails."""
        step = float(WarnFail(*self.limits).step)
        return self.sign * (self.value - self.limits[0]) / step if step else np.inf

    def as_warning(self) -> "Departure":
        """The same departure, unable to fail."""
        return replace(self, limits=(self.limits[0], self.sign * np.inf))

    def at(self, value: float) -> "Departure | None":
        """The departure once a fault has taken its share of the value; None if that passes."""
        left = replace(self, value=value)
        return left if left.grade > PASS else None


@dataclass
class Results:
    """Every reading that some yardstick covered, and the departures among them."""

    regimes: Sequence[str]
    zones: Sequence[str]
    judged: list[tuple[Reading, Mask, report.Yardstick]] = field(default_factory=list)
    departures: list[Departure] = field(default_factory=list)
    doubts: list[Departure] = field(default_factory=list)
    """Departures that chance explains. They accuse no variable, but clear none either."""
    passed_through_time: dict[Address, Mask] = field(default_factory=dict, init=False)
    """For each time series and those that pool it, by time and zone."""

    def evaluate(self, readings: Iterable[Reading], yardsticks: Sequence[Yardstick]) -> None:
        """Judges each reading by each yardstick, the most trusted first."""
        for reading in readings:
            for expected, name, judged in _answers(reading, yardsticks):
                self.judged.append((reading, judged, name))
                self._add_departures(reading, expected, name, judged)

    def screen(self, readings: Sequence[Reading], yardsticks: Sequence[Yardstick]) -> Mask:
        """The times at which any reading of one time series is in doubt. The rest have passed."""
        answers = [(each, *answer) for each in readings for answer in _answers(each, yardsticks)]
        outside = [judged & e.limits.are_left_by(e.value) for _, e, _, judged in answers]
        # A waiver may name a variable, and only the reading of one time knows which it accuses.
        outside += [(r.rule.limits or Limits()).are_left_by(r.value)[REGIME_ALL] for r in readings]
        doubtful: Mask = np.any([each.any(axis=(1, 2)) for each in outside], axis=0)
        for reading, _, name, judged in answers:
            if (passed := judged & ~doubtful[:, None, None]).any():
                self.judged.append((reading, np.asarray(passed.any(axis=0)), name))
                by_zone = passed[:, WHOLE]
                by_zone[:, WHOLE] = by_zone.any(axis=1)
                for pool in (pool for pool in _pools(reading) if pool.along):
                    self.passed_through_time[pool] = by_zone | self.passed_through_time.get(
                        pool, False
                    )
        return doubtful

    def _origin(self, reading: Reading) -> tuple[int, int]:
        regime, zone = reading.cell or EVERYWHERE
        return self.regimes.index(regime), self.zones.index(zone)

    def _add_departures(
        self, reading: Reading, expected: Expectation, name: report.Yardstick, judged: Mask
    ) -> None:
        value, (above, below) = np.atleast_2d(expected.value), expected.limits
        first_regime, first_zone = self._origin(reading)
        rule = reading.rule
        excused_up_to, excuse = rule.excuse or (-np.inf, rule.symptom)
        centre = np.nan if expected.normal is None else expected.normal
        for sign, limits, beyond in (
            (1, above, value > above.warn),
            (-1, below, value < below.warn),
        ):
            outside = judged & beyond
            for row, column in np.argwhere(outside).tolist() if outside.any() else ():
                found, warn, fail, excused, normal = (
                    float(np.broadcast_to(numbers, judged.shape)[row, column])
                    for numbers in (value, *limits, excused_up_to, centre)
                )
                high = excuse if found <= excused else rule.symptom
                symptom = high if sign > 0 else rule.low_symptom or rule.symptom
                cell = first_regime + row, first_zone + column
                place = cell, self.regimes[cell[0]], self.zones[cell[1]]
                usual = None if expected.normal is None else normal
                self.departures.append(
                    Departure(reading, *place, symptom, name, found, usual, sign, (warn, fail))
                )

    def statuses(self, upheld: Iterable[Departure]) -> dict[Address, Grades]:
        """The grade of every address: the worst among the cells that it pools.

        A single time may also have passed as part of a time series: see `passed_through_time`.
        """
        shape = len(self.regimes), len(self.zones)
        # As the bits of a number, since there are very many small masks to join.
        covered: dict[Address, int] = defaultdict(int)
        for reading, judged, _ in self.judged:
            if reading.row:
                reading.row.status = worst(reading.row.status, "pass")
            bits = _cells(self._origin(reading), judged.shape[1], judged.tobytes(), shape[1])
            for pool in (pool for pool in _pools(reading) if not pool.along):
                covered[pool] |= bits
        masks = {
            bits: np.array([bits >> at & 1 for at in range(shape[0] * shape[1])]).reshape(shape)
            for bits in set(covered.values())
        }
        statuses: dict[Address, Grades] = defaultdict(lambda: np.zeros(shape, int))
        statuses |= {pool: masks[bits].copy() for pool, bits in covered.items()}
        for departure in upheld:
            if own := departure.reading.row:
                own.status = worst(own.status, STATUSES[departure.grade])
            for pool in _pools(departure.reading):
                for cell in (departure.cell, (departure.cell[0], WHOLE)):
                    statuses[pool][cell] = max(statuses[pool][cell], departure.grade)
        return dict(statuses)


def _answers(
    reading: Reading, yardsticks: Sequence[Yardstick]
) -> Iterator[tuple[Expectation, report.Yardstick, Mask]]:
    """What each yardstick expects of a reading, with its name and the cells that it judges."""
    unsettled: Mask | bool = True
    for yardstick in yardsticks:
        if (expected := yardstick.expect(reading)) is None:
            continue
        value, (above, below) = np.atleast_2d(expected.value), expected.limits
        judged = unsettled & expected.judged & (value == value)
        judged &= ~(np.isnan(above.warn) | np.isnan(below.warn))
        if reading.address.axes & TIME_AXES:  # through time, only the regime `all` is followed
            judged[..., WHOLE + 1 :, :] = False
        if judged.any():
            yield expected, expected.name or yardstick.name, judged
        unsettled = unsettled & np.logical_not(expected.settles)


def worst(*statuses: report.Status) -> report.Status:
    """The worst of some statuses."""
    return max(statuses, key=STATUSES.index)


@lru_cache(maxsize=1024)
def _cells(origin: tuple[int, int], width: int, judged: bytes, zones: int) -> int:
    """A bit for each regime and zone that a mask covers, and for the zone `all` beside it."""
    bits = 0
    for at in (at for at, holds in enumerate(judged) if holds):
        first = (origin[0] + at // width) * zones
        bits |= 1 << first | 1 << first + origin[1] + at % width
    return bits


@lru_cache(maxsize=4096)
def _places(place: Address) -> list[tuple[object, ...]]:
    """A place with each choice of its axes pooled."""
    axes = sorted(place.axes)
    return [
        (place.band if "band" in kept else "all", *place.seen_in(frozenset(kept))[4:])
        for count in range(len(axes) + 1)
        for kept in combinations(axes, count)
    ]


def _pools(reading: Reading) -> Iterator[Address]:
    address = reading.address
    if not address.check or reading.row:
        return
    # A check with no field has one headline for all that it measures.
    subjects = [address[:3], (address.check, "main", None)] if reading.cell else [address[:3]]
    for place in _places(Address("", "", None, *address[3:])):
        for subject in subjects:
            yield Address._make(subject + place)
