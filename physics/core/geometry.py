"""Where a dataset's points are."""

from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np
import xxhash

from .arrays import Doubles
from .constants import EARTH_RADIUS


@dataclass(frozen=True, eq=False)
class Geometry:
    """Coordinates in degrees, in one of three forms. Fields are flat, in row-major order.

    - `regular`: one latitude for each row and one longitude for each column, both monotonic in
      either direction (longitude modulo 360), with no column repeated.
    - `curvilinear`: both of shape (rows, columns).
    - `points`: both of shape (points,), in any order.
    """

    form: str
    latitude: Doubles
    longitude: Doubles
    radius: float = EARTH_RADIUS

    @property
    def shape(self) -> tuple[int, ...]:
        """(rows, columns), or (points,) for a list of points."""
        if self.form == "regular":
            return (self.latitude.size, self.longitude.size)
        return self.latitude.shape

    @property
    def size(self) -> int:
        """The number of points."""
        return prod(self.shape)

    def flat(self) -> tuple[Doubles, Doubles]:
        """Latitude and longitude of every point."""
        if self.form == "regular":
            rows, columns = self.shape
            return np.repeat(self.latitude, columns), np.tile(self.longitude, rows)
        return self.latitude.ravel(), self.longitude.ravel()

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the coordinates, which is equal only for identical grids."""
        digest = xxhash.xxh3_128(f"{self.form} {self.shape} {self.radius}".encode())
        for coordinate in (self.latitude, self.longitude):
            digest.update(np.ascontiguousarray(coordinate, np.float64).tobytes())
        return digest.hexdigest()
