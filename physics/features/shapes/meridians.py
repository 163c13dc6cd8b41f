"""Differences of a field along meridians, over a distance of many points, on any grid."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...core import sphere
from ...core.arrays import Field, Indices
from ...core.memory import Cache
from ...core.pointwise import take
from ...grids.cache import Arrays, cached
from ...grids.grid import Grid

TIE_BREAK = 1.37e-4  # degrees; a place midway between two points must not depend on their order

_tables = Cache(4)


@dataclass(frozen=True)
class Meridians:
    """For each of `points`, the places a fixed angle towards the equator and towards the pole."""

    points: Indices
    nearest: Indices
    """The grid point nearest to each place, of shape (points, 2)."""
    offset: NDArray[np.float32]
    """Of shape (points, 2, 2): metres east and north from the nearest point to the place."""

    def rises(self, grid: Grid, field: Field) -> NDArray[np.float32]:
        """The field's poleward rise from the first place to each point, and on to the second."""
        nearest = self.nearest.ravel()
        there, east, north = (take(part, nearest) for part in (field, *grid.gradient(field)))
        there += self.offset[..., 0].ravel() * east + self.offset[..., 1].ravel() * north
        here = take(field, self.points)
        return np.stack([here - there[::2], there[1::2] - here])


def meridians(grid: Grid, lowest: float, highest: float, step: float) -> Meridians:
    """The places `step` degrees north and south of the points in a belt of each hemisphere.

    Points are left out if either place lies outside the grid.
    """

    def build() -> Arrays:
        belt = (np.abs(grid.latitude) >= lowest - 1e-6) & (np.abs(grid.latitude) <= highest + 1e-6)
        points = np.flatnonzero(belt)
        lat, lon = grid.latitude[points, None], grid.longitude[points, None]
        ends = np.broadcast_arrays(lat + np.sign(lat) * [-step, step] + TIE_BREAK, lon + TIE_BREAK)
        places = sphere.unit_vectors(*ends)
        nearest, apart = grid.nearest(places, reach=float(grid.spacing.max()))
        nearest = np.minimum(nearest, grid.size - 1)
        inside = ((apart <= grid.spacing[nearest]) & ~grid.edge[nearest]).all(axis=1)
        nearest, places = nearest[inside], places[inside]
        frame = sphere.east_north(grid.latitude[nearest], grid.longitude[nearest])
        offset = grid.radius * np.stack([sphere.dot(places, axis) for axis in frame], axis=-1)
        return {
            "points": points[inside].astype(np.int32),
            "nearest": nearest,
            "offset": offset.astype(np.float32),
        }

    name = f"meridians-{lowest}-{highest}-{step}"
    return _tables.get_or_compute(
        grid, name, lambda: Meridians(**cached(grid.geometry, name, build))
    )
