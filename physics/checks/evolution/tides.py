"""The changes that are not weather, and so need not be smooth in time."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Doubles
from ...forecast.model import Moment
from ..rules import Reading, Rule
from ..shared import scores
from ..shared.areas import SYSTEM_AREA, by_area
from ..shared.levels import Key

STRATOSPHERE = 100  # hPa; from here up, tides grow as the air thins
HEATED = {400: 0.0, 700: 0.15, 850: 0.45, 1000: 1.0}  # by hPa: the share of the ground's cycle


class Tide(NamedTuple):
    """The RMS amplitudes in SI of a variable's cycles, at the upper end of what regions have."""

    increment: float
    """What an analysis adds at the start of its window."""
    daily: float
    half_daily: float
    from_ground: float = 0.0
    """The daily cycle at the ground. A third as much again is half-daily."""
    tropical: float = 0.0
    """More of both at the equator, falling off as the cube of the cosine of latitude."""


_WIND, _PRESSURE = Tide(1.2, 0.6, 0.4, 2.0), Tide(40, 50, 15, 0, 100)
TIDES = {
    "geopotential": Tide(35, 50, 15, 0, 100),
    "temperature": Tide(0.4, 0.3, 0.15, 3.0),
    "u": _WIND,
    "v": _WIND,
    "specific_humidity": Tide(3e-4, 1e-4, 1e-4, 8e-4),
    "mslp": _PRESSURE,
    "surface_pressure": _PRESSURE,
    "t2m": Tide(0.5, 0, 0, 6.0),
    "u10": _WIND,
    "v10": _WIND,
}
"""Omega and rain change wholly from one step to the next, so only their repeats are judged."""


class Region(NamedTuple):
    """The zone that a run was sampled in: its area in m2, and the places of its points."""

    zone: str
    area: float
    latitude: Doubles
    longitude: Doubles

    def by_area(self, system: float, continent: float, globe: float) -> float:
        """A limit for this area, from those for one weather system, a continent and the globe."""
        return float(by_area(self.area, system, continent, globe, smallest=system))

    def limit(self, system: float, continent: float, globe: float) -> float:
        """As `by_area`, but wider for a smaller area, which one front can cross in a step."""
        smallness = np.clip(np.log10(SYSTEM_AREA / self.area), 0, 1)
        return float(self.by_area(system, continent, globe) * (1 + smallness))

    def score(
        self,
        metric: str,
        key: Key,
        value: float,
        rule: Rule,
        moment: Moment | None = None,
        **notes: str,
    ) -> Reading:
        """A score of one field in this zone."""
        return scores.score("evolution", metric, key, value, rule, moment, self.zone, notes=notes)

    def amplitudes(self, key: Key) -> tuple[float, float]:
        """The amplitudes of a field's daily and half-daily cycles."""
        tide, level = TIDES[key[0]], key[1] or 1000
        ground = tide.from_ground * np.interp(level, [*HEATED], [*HEATED.values()])
        ground *= self.by_area(1, 0.8, 0.4)
        tropical = tide.tropical * np.sqrt(np.mean(np.cos(np.radians(self.latitude)) ** 6))
        thin_air = max(1, STRATOSPHERE / level) ** 0.5
        daily, half_daily = tide.daily + ground, tide.half_daily + ground / 3
        return thin_air * (daily + tropical / 2), thin_air * (half_daily + tropical)

    def excused(self, key: Key, hours: Doubles) -> Doubles:
        """The most that tides and analyses change a field by, in steps of those lengths."""
        daily, half_daily = self.amplitudes(key)
        tides = 2 * np.hypot(
            daily * np.sin(np.pi * hours / 24), half_daily * np.sin(np.pi * hours / 12)
        )
        return np.asarray(np.hypot(tides, TIDES[key[0]].increment))
