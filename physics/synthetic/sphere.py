"""Points on the sphere, with the frames that analytic fields are written in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Doubles
from ..core.constants import EARTH_RADIUS, EARTH_ROTATION
from ..core.geometry import Geometry


def unit_vector(latitude: Doubles | float, longitude: Doubles | float) -> Doubles:
    """Cartesian positions, along a last axis of three, of coordinates in degrees."""
    lat, lon = np.radians(latitude), np.radians(longitude)
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)


def coordinates(position: Doubles) -> tuple[Doubles, Doubles]:
    """Latitude and longitude in degrees of Cartesian positions."""
    x, y, z = np.moveaxis(position, -1, 0)
    return np.degrees(np.arctan2(z, np.sqrt(x * x + y * y))), np.degrees(np.arctan2(y, x))


def coriolis(latitude: float) -> float:
    """The Coriolis parameter f, in 1/s."""
    return 2 * EARTH_ROTATION * float(np.sin(np.radians(latitude)))


def dot(first: Doubles, second: Doubles) -> Doubles:
    """The scalar product along the last axis."""
    product: Doubles = np.einsum("...i,...i->...", first, second)
    return product


@dataclass(frozen=True, eq=False)
class Points:
    """Flat coordinates in degrees. At a pole, east and north are those of the point's meridian."""

    latitude: Doubles
    longitude: Doubles
    radius: float = EARTH_RADIUS

    @classmethod
    def of(cls, geometry: Geometry) -> "Points":
        latitude, longitude = (np.asarray(values, np.float64) for values in geometry.flat())
        return cls(latitude, longitude, geometry.radius)

    def moved(self, by: Doubles) -> "Points":
        """Displaced by Cartesian vectors along the sphere, in radians."""
        position = self.position + by
        position /= np.sqrt(dot(position, position))[:, None]
        moved = Points(*coordinates(position), self.radius)
        vars(moved)["position"] = position  # fills the cached property
        return moved

    @cached_property
    def position(self) -> Doubles:
        return unit_vector(self.latitude, self.longitude)

    @cached_property
    def east(self) -> Doubles:
        return unit_vector(np.zeros_like(self.latitude), self.longitude + 90)

    @cached_property
    def north(self) -> Doubles:
        return unit_vector(self.latitude + 90, self.longitude)

    @property
    def coriolis(self) -> Doubles:
        return 2 * EARTH_ROTATION * self.position[:, 2]

    def tangent(self, vector: Doubles) -> tuple[Doubles, Doubles]:
        """The east and north parts of one Cartesian vector, or of one for each point."""
        return dot(self.east, vector), dot(self.north, vector)

    def distance_km(self, latitude: float, longitude: float) -> Doubles:
        """Along the great circle."""
        offset = self.position - unit_vector(latitude, longitude)
        chord = np.sqrt(dot(offset, offset))
        distance: Doubles = 2e-3 * self.radius * np.arcsin(np.minimum(chord / 2, 1))
        return distance
