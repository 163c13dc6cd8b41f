"""Where a fault is planted."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import datetime

from ..core.arrays import Doubles, Mask
from ..core.geometry import Geometry
from ..forecast.model import Moment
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
