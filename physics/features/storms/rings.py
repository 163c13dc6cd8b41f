"""A storm in its own frame: means around its centre, in which its motion cancels."""

import numpy as np

from ...core import sphere
from ...core.arrays import Doubles, Field
from ...core.constants import EARTH_ROTATION
from ...core.pointwise import take
from ...equations.winds import gradient_wind
from ...snapshot.snapshot import Snapshot
from ...snapshot.tracks import Centre

NARROWEST_RING = 10e3  # m
MAX_LOPSIDEDNESS = 0.45  # length of a ring's mean direction: 0 if whole, 0.64 for a half


class Rings:
    """The points around one cyclone centre, in rings one spacing wide."""

    def __init__(self, snapshot: Snapshot, centre: Centre, reach: float | None = None) -> None:
        grid, place = snapshot.grid, (centre.fitted_lat, centre.fitted_lon)
        points, distance = grid.within(*place, reach or snapshot.cyclone_radius)
        width = max(float(grid.spacing[centre.point]), NARROWEST_RING)
        apart = distance > width / 2  # direction has no meaning at the centre itself
        self.points, distance = points[apart], distance[apart]
        self.ring = (distance / width - 0.5).astype(np.int64)
        self.distance, self.area = distance, grid.area[self.points].astype(np.float64)
        frames = sphere.east_north(grid.latitude[self.points], grid.longitude[self.points])
        outward = -np.stack([axis @ sphere.unit_vectors(*place) for axis in frames])
        self.outward = outward / np.hypot(*outward)
        self.turning = 1.0 if centre.fitted_lat >= 0 else -1.0
        self.coriolis = 2 * EARTH_ROTATION * abs(np.sin(np.radians(centre.fitted_lat)))

    def profile(
        self, wind: tuple[Field, Field], slope: tuple[Field, Field], density: float = 1.0
    ) -> Doubles:
        """By ring: radius, cyclonic wind, gradient wind, and the discriminant.

        The slope is of geopotential, or of pressure if a density is given.
        """
        (u, v), (east, north) = (
            [take(part, self.points) for part in pair] for pair in (wind, slope)
        )
        x, y = self.outward
        quantities = np.stack([self.distance, self.turning * (v * x - u * y), east * x + north * y])
        known = np.isfinite(quantities.sum(axis=0))
        weight, quantities[:, ~known] = self.area * known, 0
        total = np.bincount(self.ring, weight)
        radius, cyclonic, rise, mean_x, mean_y = (
            np.bincount(self.ring, weight * values) / total for values in (*quantities, x, y)
        )
        # Half a ring would mistake the storm's motion for rotation.
        rise[np.hypot(mean_x, mean_y) > MAX_LOPSIDEDNESS] = np.nan
        return np.stack([radius, cyclonic, *gradient_wind(radius, rise / density, self.coriolis)])

    def mean(self, values: Doubles | Field) -> Doubles:
        """By ring, of values at `points`."""
        weight = self.area * np.isfinite(values)
        sums = np.bincount(self.ring, weight * np.nan_to_num(values))
        return sums / np.bincount(self.ring, weight)
