"""For a reading, what a sound forecast would give and how widely that varies."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..checks.readings import Allowance, Limits, Numbers, Pair, Reading, WarnFail
from ..core import report
from ..core.arrays import Mask

GROSS = 1.5  # failing departures, on a log scale for a ratio


class Expectation(NamedTuple):
    value: Numbers
    """The reading, as far as this yardstick covers it."""
    limits: Limits
    normal: Numbers | None = None
    """None for a bare limit."""
    judged: Mask | bool = True
    settles: Mask | bool = False
    """Where the yardsticks after this one are not asked."""
    name: report.Yardstick | None = None


class Yardstick(ABC):
    name: report.Yardstick

    @abstractmethod
    def expect(self, reading: Reading) -> Expectation | None: ...


def around(pair: Pair, allowance: Allowance) -> Limits:
    """A departure is large, beyond a floor in physical units, and beyond chance."""

    def effect(size: Numbers) -> Numbers:
        return np.log(size) if allowance.ratios else size

    failing = effect(np.minimum(allowance.above.fail, allowance.below.fail))
    scatter = failing if allowance.scatter is None else effect(allowance.scatter)
    gross = GROSS * failing if allowance.gross is None else effect(allowance.gross)
    error = np.hypot(pair.error, np.where(pair.weather > 0, scatter, 0) * pair.weather)
    # A reference of exactly zero leaves the error undefined, and nothing to chance.
    chance = np.fmax(np.minimum(error * pair.spans[0], np.maximum(error * pair.spans[1], gross)), 0)

    def limit(size: Numbers, sign: int) -> Numbers:
        reach = np.maximum(effect(size), chance)
        moved = (
            pair.theirs * np.exp(sign * reach) if allowance.ratios else pair.theirs + sign * reach
        )
        floor = pair.theirs + sign * allowance.floor
        if allowance.in_quadrature:
            floor = np.sqrt(np.maximum(pair.theirs**2 + sign * allowance.floor**2, 0))
        further = np.maximum(moved, floor) if sign > 0 else np.minimum(moved, floor)
        return np.where(np.isinf(reach), sign * np.inf, further)

    above, below = allowance.above, allowance.below
    return Limits(WarnFail(*(limit(s, 1) for s in above)), WarnFail(*(limit(s, -1) for s in below)))


class ReferenceYardstick(Yardstick):
    """A trusted model or analysis for the same times."""

    name = "reference"

    def expect(self, reading: Reading) -> Expectation | None:
        pair, allowance = reading.pair, reading.from_reference
        if pair is None or allowance is None:
            return None
        judged = pair.judged & np.isfinite(pair.theirs)
        settles = pair.covers & (not reading.firm)
        return Expectation(pair.ours, around(pair, allowance), pair.theirs, judged, settles)


class StartYardstick(Yardstick):
    """The forecast's own first time. Weather passes and a fault stays, so it must last."""

    name = "start"

    def __init__(self, readings: Iterable[Reading], first_lead: float) -> None:
        self._first_lead = first_lead
        self._courses: dict[object, dict[float, Numbers]] = defaultdict(dict)
        for reading in readings:
            if reading.from_start and reading.address.lead is not None:
                self._courses[self._course(reading)][reading.address.lead] = reading.value

    @staticmethod
    def _course(reading: Reading) -> object:
        return reading.address._replace(lead=None), reading.high, reading.cell

    def expect(self, reading: Reading) -> Expectation | None:
        lead, allowance = reading.address.lead, reading.from_start
        if allowance is None or lead in (None, self._first_lead):
            return None
        course = self._courses[self._course(reading)]
        if (first := course.get(self._first_lead)) is None:
            return None
        above, below = around(Pair(reading.value, first), allowance)
        rest = np.array([value for then, value in course.items() if then >= lead])
        stays_high, stays_low = (
            np.mean(beyond, axis=0) > 0.5 for beyond in (rest > above.warn, rest < below.warn)
        )
        limits = Limits(above.only(stays_high), below.times(-1).only(stays_low).times(-1))
        return Expectation(reading.value, limits, first, np.isfinite(first))


class BuiltIn(Yardstick):
    """The limits that come with the reading: from physics, or from the truth's statistics."""

    name = "built_in"

    def expect(self, reading: Reading) -> Expectation | None:
        return reading.limits and Expectation(reading.value, reading.limits, name=reading.basis)
