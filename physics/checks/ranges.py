"""Readings of a metric that every sound forecast keeps within a known range.

One weather system strays further from the usual than a hemisphere does, so a range narrows with
the area and the days that are pooled.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..core.arrays import Doubles, Mask
from ..core.metrics import Averages
from ..snapshot.snapshot import Dataset
from ..statistics.estimates import Estimate
from ..statistics.totals import Address
from .evidence import Evidence
from .readings import Allowance, Limits, Numbers, Reading, Symptom, WarnFail

SYSTEM, CONTINENT, GLOBE = 6e11, 2e13, 2e14  # m2
FEWEST_POINTS = 60
FAILING_CHANGE = 1.5  # times the change that warns
UNLIKE_LENIENCE = 2.0  # another resolution has other terrain, and other errors of differencing
LIKE_OFFSETS = {
    "geopotential": 80.0,
    "temperature": 1.0,
    "t2m": 1.0,
    "mslp": 100.0,
    "surface_pressure": 100.0,
    "orography": 8.0,
}
"""Those that upset a relation about equally."""
WEATHER_REGIMES = 2  # `all` and `quiet` come first; the others select for strong winds or rain


class Scope(NamedTuple):
    """What a range may depend on. Arrays are by regime and zone."""

    address: Address
    terms: Mapping[str, Averages]
    area: Doubles
    days: float
    spacing: Doubles
    near_ground: bool
    dataset: Dataset

    def by_sample(self, system: float, continent: float, globe: float | None = None) -> Doubles:
        """Of a quantity that the weather moves. NaN for less than one weather system."""
        judged = self.area >= SYSTEM
        return by_area(np.where(judged, self.area * self.days, 0), system, continent, globe)

    def by_area(self, system: float, continent: float, globe: float | None = None) -> Doubles:
        """Of a quantity that differs between climates, however many days are pooled."""
        return by_area(self.area, system, continent, globe)


def by_area(
    area: Numbers,
    system: float,
    continent: float,
    globe: float | None = None,
    *,
    smallest: float = np.nan,
) -> Doubles:
    """A limit for each of those areas, and between them; `smallest` for less than the first."""
    values = system, continent, continent if globe is None else globe
    return np.asarray(np.interp(np.log(area), np.log([SYSTEM, CONTINENT, GLOBE]), values, smallest))


Bound = Callable[[Scope], Numbers]


@dataclass(frozen=True)
class Range:
    """A value outside it warns. A bound that is NaN leaves that side unjudged."""

    metric: str
    suspects: tuple[str, ...]
    margin: float
    """How much further out a value fails."""
    least: tuple[Bound, Symptom] | None = None
    most: tuple[Bound, Symptom] | None = None
    change: Bound | None = None
    """How far it may lie from a sound reference's value, or from its own at the start."""
    judged: Callable[[Scope], Mask | bool] = lambda scope: True
    vouches: tuple[str, ...] = ()
    whole_column: bool = False
    """Judged on all levels together."""
    in_every_regime: bool = False
    narrowed: Callable[[Evidence, Address], tuple[str, ...]] = lambda evidence, address: ()
    """The suspects of one reading, where other evidence says better than `suspects`."""


def within(check: str, *ranges: Range) -> Callable[[Evidence], Iterator[Reading]]:
    """A check's `read`."""

    def read(evidence: Evidence) -> Iterator[Reading]:
        for sound in ranges:
            addresses = list(evidence.addresses(check, sound.metric))
            if sound.whole_column:
                addresses = [*dict.fromkeys(a._replace(level=None, top=None) for a in addresses)]
            for address in addresses:
                if own := evidence.own(address):
                    yield from _reading(evidence, sound, address, own)

    return read


def scope_of(evidence: Evidence, address: Address, own: Estimate) -> Scope:
    return Scope(
        address,
        evidence.estimates.terms(address),
        evidence.area(address, own),
        evidence.days[address.when],
        evidence.spacing,
        evidence.near_ground(address),
        evidence.dataset,
    )


def _reading(evidence: Evidence, sound: Range, address: Address, own: Estimate) -> list[Reading]:
    scope = scope_of(evidence, address, own)
    least, most = (side[0](scope) if side else np.nan for side in (sound.least, sound.most))
    judged = sound.judged(scope) & ~(np.isnan(least) & np.isnan(most))
    judged = judged & (own.points >= FEWEST_POINTS * evidence.snapshots[address.when])
    judged[WEATHER_REGIMES:] &= sound.in_every_regime
    if "seam" in evidence.zones:  # too narrow to hold weather
        judged[:, evidence.zones.index("seam")] = False
    if not judged.any():
        return []
    symptoms = [side[1] for side in (sound.most, sound.least) if side]
    value = np.where(judged, own.value, np.nan)
    reading = Reading(
        address,
        value,
        symptoms[0],
        symptoms[-1],
        firm=True,
        suspects=sound.suspects,
        held=sound.suspects,
        vouches=sound.vouches,
    )
    if sound.change:
        change = sound.change(scope)
        reading = replace(reading, from_start=_allowance(sound, change))
        trusted = evidence.distrusted.isdisjoint(sound.suspects)
        if trusted and (both := evidence.comparison(address)):
            change = change * np.where(evidence.unlike, UNLIKE_LENIENCE, 1)
            pair = evidence.pair(address, both, both.difference_error)
            pair = replace(pair, judged=pair.judged & pair.covers & judged)
            reading = replace(reading, pair=pair, from_reference=_allowance(sound, change))
            # What a trusted reference does in the same place is sound there.
            least = np.where(pair.judged, np.minimum(least, pair.theirs - change), least)
            most = np.where(pair.judged, np.maximum(most, pair.theirs + change), most)
    least, most = np.nan_to_num(least, nan=-np.inf), np.nan_to_num(most, nan=np.inf)
    limits = Limits(WarnFail(most, most + sound.margin), WarnFail(least, least - sound.margin))
    if ((value < least) | (value > most)).any() or reading.pair:
        suspects = sound.narrowed(evidence, address) or sound.suspects
        if reading.high.aspect == "mean" and (moved := _moved(evidence, address, suspects)):
            suspects = (moved,)
        reading = replace(reading, suspects=suspects)
    return [replace(reading, limits=limits)]


def _moved(evidence: Evidence, address: Address, suspects: tuple[str, ...]) -> str | None:
    """The one variable whose mean is far from the reference's."""
    sizes = {}
    for name in suspects:
        levels = (
            [address.level, address.top] if address.level else evidence.dataset.levels(name)[:1]
        )
        offsets = [evidence.offsets.get((name, level), np.nan) for level in levels or [None]]
        sizes[name] = np.max(np.abs(offsets)) / LIKE_OFFSETS.get(name, np.nan)
    *others, (largest, name) = sorted((size, name) for name, size in sizes.items())
    alone = all(largest > 3 * size for size, _ in others)
    return name if largest > 1 and alone else None


def _allowance(sound: Range, change: Numbers) -> Allowance:
    steps = WarnFail(change, FAILING_CHANGE * change)
    above, below = (steps if side else WarnFail() for side in (sound.most, sound.least))
    return Allowance(above, below, ratios=False, scatter=0.0)
