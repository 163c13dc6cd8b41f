"""For a reading, what a sound forecast would give and how widely that varies."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..checks.evidence import Evidence
from ..checks.rules import Pair, Reading
from ..core import report
from ..core.arrays import Mask
from ..core.limits import Limits, Numbers, Tolerance, WarnFail
from ..core.options import Waiver

GROSS = 1.5  # times the failing size (its logarithm, for a ratio): a departure beyond doubt


class Expectation(NamedTuple):
    """A yardstick's answer for one reading."""

    value: Numbers
    """The reading's value, as far as this yardstick covers it."""
    limits: Limits
    normal: Numbers | None = None
    """What a sound forecast gives; None for a bare limit."""
    judged: Mask | bool = True
    settles: Mask | bool = False
    """Where the yardsticks after this one are not asked."""
    name: report.Yardstick | None = None
    """By default the yardstick's own."""


class Yardstick(ABC):
    """A source of what a sound forecast would give."""

    name: report.Yardstick

    @abstractmethod
    def expect(self, reading: Reading) -> Expectation | None:
        """The limits for a reading, or None if it has nothing to say of it."""


def around(pair: Pair, tolerance: Tolerance) -> Limits:
    """The limits around a sound value. A departure is large, over a floor, and beyond chance."""

    def effect(size: Numbers) -> Numbers:
        return size if tolerance.difference else np.log(size)

    failing = effect(np.minimum(tolerance.fail, tolerance.below.fail))
    scatter = failing if tolerance.scatter is None else effect(tolerance.scatter)
    gross = GROSS * failing if tolerance.gross is None else effect(tolerance.gross)
    error = np.hypot(pair.error, np.where(pair.weather > 0, scatter, 0) * pair.weather)
    strict, lenient = (error * sigmas for sigmas in pair.sigmas)
    # A reference of exactly zero leaves the error undefined, and nothing to chance.
    chance = np.fmax(np.minimum(strict, np.maximum(lenient, gross)), 0)

    def limit(size: Numbers, sign: int) -> Numbers:
        reach, sound = sign * np.maximum(effect(size), chance), pair.theirs
        moved = sound + reach if tolerance.difference else sound * np.exp(reach)
        floor = sound + sign * tolerance.floor
        if tolerance.in_quadrature:
            floor = np.sqrt(np.maximum(sound**2 + sign * tolerance.floor**2, 0))
        further = np.maximum(moved, floor) if sign > 0 else np.minimum(moved, floor)
        return np.where(np.isinf(reach), sign * np.inf, further)

    above, below = tolerance.above, tolerance.below
    return Limits(WarnFail(*(limit(s, 1) for s in above)), WarnFail(*(limit(s, -1) for s in below)))


class ReferenceYardstick(Yardstick):
    """A trusted model or analysis for the same times."""

    name = "reference"

    def expect(self, reading: Reading) -> Expectation | None:
        pair, tolerance = reading.pair, reading.rule.from_reference
        if pair is None or tolerance is None:
            return None
        judged = pair.judged & np.isfinite(pair.theirs)
        settles = pair.covers & (not reading.rule.always_applies)
        return Expectation(pair.ours, around(pair, tolerance), pair.theirs, judged, settles)


class StartYardstick(Yardstick):
    """The forecast's own first time. Weather passes and a fault stays, so a change must last."""

    name = "start"

    def __init__(self, readings: Iterable[Reading], leads: Sequence[float]) -> None:
        """`leads` are the forecast's, from the first."""
        self._leads = leads
        self._by_lead: dict[object, dict[float, Numbers]] = defaultdict(dict)
        for reading in (reading for reading in readings if reading.rule.from_start):
            value, limits = reading.value, reading.rule.limits or Limits()
            sound = np.where(limits.are_left_by(value), np.nan, value)
            holds = reading.rule.holds if reading.address.along else True
            each = (self._at_each_lead(reading, part) for part in (value, sound, holds))
            for lead, own, if_sound, where in zip(self._leads_of(reading), *each, strict=False):
                if where.any():  # a start that is unsound is no yardstick
                    self._by_lead[self._key(reading)][lead] = if_sound if lead == leads[0] else own

    @staticmethod
    def _key(reading: Reading) -> object:
        _, start, member = reading.address.when
        return reading.address.at((None, start, member)), reading.rule.symptom, reading.cell

    def _leads_of(self, reading: Reading) -> Sequence[float]:
        if reading.address.lead is not None:
            return [reading.address.lead]
        return self._leads if "lead" in reading.address.along else []

    @staticmethod
    def _at_each_lead(reading: Reading, values: Numbers | Mask) -> NDArray[Any]:
        values = np.broadcast_to(values, np.shape(reading.value))
        return values if reading.address.along else values[None]

    def expect(self, reading: Reading) -> Expectation | None:
        tolerance = reading.rule.from_start
        if tolerance is None or not (leads := self._leads_of(reading)):
            return None
        by_lead, shape = self._by_lead[self._key(reading)], np.shape(reading.value)
        if (first := by_lead.get(self._leads[0])) is None:
            return None
        known, values = np.array([*by_lead]), np.array([*by_lead.values()])

        def lasting(limits: WarnFail, sign: int) -> WarnFail:
            """The limits, where most of the values from then on are beyond them."""
            ends = zip(leads, self._at_each_lead(reading, limits.warn), strict=True)
            beyond = (sign * values[known >= lead] > sign * limit for lead, limit in ends)
            stays = np.reshape([2 * each.sum(axis=0) > len(each) for each in beyond], shape)
            return limits.times(sign).only(stays).times(sign)

        above, below = around(Pair(reading.value, first), tolerance)
        limits = Limits(lasting(above, 1), lasting(below, -1))
        judged = np.reshape(
            [np.isfinite(first) & (lead != self._leads[0]) for lead in leads], shape
        )
        return Expectation(reading.value, limits, first, judged)


class BuiltInYardstick(Yardstick):
    """The rule's own limits, as far as a team's policy does not loosen or waive them."""

    name = "built_in"

    def __init__(self, waivers: Sequence[Waiver], evidence: Evidence) -> None:
        self._waivers, self._evidence = waivers, evidence

    def expect(self, reading: Reading) -> Expectation | None:
        if (limits := reading.rule.limits) is None:
            return None
        for waiver in (waiver for waiver in self._waivers if _is_for(waiver, reading)):
            factor = np.where(self._cells(waiver, reading), waiver.factor or np.nan, 1)
            limits = Limits(_loosened(limits.above, factor, 1), _loosened(limits.below, factor, -1))
        return Expectation(reading.value, limits, name=reading.rule.limits_from)

    def _cells(self, waiver: Waiver, reading: Reading) -> Mask:
        regimes, zones = self._evidence.regimes, self._evidence.zones
        if reading.cell:
            regimes, zones = reading.cell[:1], reading.cell[1:]
        rows = [
            waiver.regime in (None, r) for r in regimes[: np.atleast_2d(reading.value).shape[-2]]
        ]
        return np.outer(rows, [waiver.zone in (None, zone) for zone in zones])


def _is_for(waiver: Waiver, reading: Reading) -> bool:
    return (
        waiver.check == reading.address.check
        and waiver.metric in (None, reading.address.metric)
        and waiver.variable in (None, *reading.variables)
        and waiver.level_hpa in (None, reading.address.level, reading.address.top)
    )


def _loosened(limits: WarnFail, factor: Numbers, sign: int) -> WarnFail:
    """Moves limits away from the sound side, whichever side of zero they are on."""
    return WarnFail(*(np.where(sign * at > 0, at * factor, at / factor) for at in limits))
