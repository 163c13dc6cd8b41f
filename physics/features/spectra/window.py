"""A smooth elliptical taper that fits inside an area.

It follows from the area alone, so two grids that cover one area weigh the same weather alike.
"""

from dataclasses import dataclass

import numpy as np

from ...core import sphere
from ...core.arrays import Doubles, Mask
from ...grids.grid import Grid

WIDEST_ANGLE = np.radians(60)  # from the centre; a plane distorts more distant waves too much
FLAT_SHARE = 0.4  # of the radius
LEAST_CENTROID = 0.3  # of the Earth's radius; an area that wraps the globe has a shorter one


@dataclass(frozen=True)
class Window:
    """An ellipse on the plane that is tangent to the sphere at its centre."""

    axes: Doubles
    """East, north and up at the centre."""
    shape: Doubles
    """Maps a place on the plane to a vector whose length is 1 on the rim."""

    @property
    def centre(self) -> tuple[float, float]:
        """Its latitude and longitude, in degrees."""
        latitude, longitude = sphere.coordinates(self.axes[2])
        return float(latitude), float(longitude)

    @property
    def radii(self) -> Doubles:
        """In radians, the shorter first."""
        radii: Doubles = 1 / np.linalg.svd(self.shape, compute_uv=False)
        return radii

    def project(self, position: Doubles) -> Doubles:
        """Radians east and north on the plane that keeps distances from the centre."""
        local = position @ self.axes.T
        sine = np.hypot(local[:, 0], local[:, 1])
        angle = np.arctan2(sine, local[:, 2])
        place: Doubles = np.where(sine[:, None] > 0, local[:, :2], (1.0, 0.0))
        return place * (angle / np.where(sine > 0, sine, 1))[:, None]

    def lift(self, place: Doubles) -> Doubles:
        """The unit vectors of places on the plane: the inverse of `project`."""
        angle = np.hypot(*place.T)[:, None]
        position: Doubles = np.hstack([place * np.sinc(angle / np.pi), np.cos(angle)]) @ self.axes
        return position

    def weight(self, place: Doubles) -> Doubles:
        """The taper. It is twice differentiable, so it leaks less than a real spectrum holds."""
        t = np.clip((1 - np.hypot(*(place @ self.shape).T)) / (1 - FLAT_SHARE), 0, 1)
        weight: Doubles = t**3 * (10 + t * (6 * t - 15))
        return weight


def window_in(grid: Grid, usable: Mask) -> Window | None:
    """The largest ellipse with the area's own centre and proportions; None if it is empty."""
    area = grid.area.astype(np.float64) * usable
    if not area.any():
        return None
    centroid = area @ grid.position / area.sum()
    latitude, longitude = sphere.coordinates(centroid)
    if np.linalg.norm(centroid) < LEAST_CENTROID:
        latitude, longitude = area @ grid.latitude / area.sum(), np.zeros(())
    axes = np.stack(
        [*sphere.east_north(latitude, longitude), sphere.unit_vectors(latitude, longitude)]
    )
    place = Window(axes, np.eye(2)).project(grid.position)
    inside = usable & (np.hypot(*place.T) < WIDEST_ANGLE)
    variances, directions = np.linalg.eigh((place.T * (area * inside)) @ place)
    if not variances[0] > 1e-6 * variances[1]:
        return None
    shape = directions / np.sqrt(variances)
    rim = np.hypot(*(place[~inside | grid.edge] @ shape).T).min()
    return Window(axes, shape / rim) if rim > 0 else None
