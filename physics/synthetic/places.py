"""Where a fault is planted."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from ..core.arrays import Doubles, Mask
from ..core.geometry import Geometry
from ..forecast.model import Forecast, Moment
from .sphere import Points

Track = Mapping[datetime, tuple[float, float]]
"""Latitude and longitude at each valid time."""


@dataclass(frozen=True, eq=False)
class Place:
    """None means everywhere. Naming `levels` leaves single-level fields alone."""

    levels: Collection[float] | None = None
    points: Mask | Doubles | Callable[[Moment], Mask | Doubles] | None = None  # or weights, 0 to 1
    leads: Collection[float] | None = None
    members: Collection[int] | None = None

    def holds(self, moment: Moment, level: float | None) -> bool:
        return (
            (self.levels is None or level in self.levels)
            and (self.leads is None or moment.lead_hours in self.leads)
            and (self.members is None or moment.member in self.members)
        )

    def weights(self, moment: Moment) -> Mask | Doubles | None:
        return self.points(moment) if callable(self.points) else self.points


@dataclass(frozen=True)
class Around:
    """The points within `radius_km` of a moving centre."""

    geometry: Geometry
    track: Track
    radius_km: float = 500.0

    def __call__(self, moment: Moment) -> Mask:
        return Points.of(self.geometry).distance_km(*self.track[moment.valid]) <= self.radius_km


def deepest_low(forecast: Forecast, among: Mask | None = None) -> Track:
    """The least sea-level pressure at each time, or else the least height of the lowest level."""
    variable = "mslp" if "mslp" in forecast.variables else "geopotential"
    level = next(iter(forecast.variables[variable]), None)
    latitude, longitude = forecast.geometry.flat()
    track = {}
    for valid, moment in {moment.valid: moment for moment in reversed(forecast.moments)}.items():
        field = forecast.read(variable, moment, level)
        index = np.nanargmin(field if among is None else np.where(among, field, np.nan))
        track[valid] = (float(latitude[index]), float(longitude[index]))
    return track
