"""Regional, global and stretched grids for synthetic forecasts. Angles are in degrees."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ..core.arrays import Doubles, Mask
from ..core.constants import EARTH_RADIUS
from ..core.geometry import Geometry
from .sphere import Points


def regional(step: float, *, south: float, north: float, west: float, east: float) -> Geometry:
    """A latitude-longitude box, from south to north."""

    def axis(first: float, last: float) -> Doubles:
        return first + step * np.arange(round((last - first) / step) + 1, dtype=np.float64)

    return Geometry("regular", axis(south, north), axis(west, east))


def gaussian_latitudes(n: int) -> Doubles:
    """The `2 n` latitudes of a Gaussian grid, from north to south."""
    latitudes: Doubles = np.degrees(np.arcsin(np.polynomial.legendre.leggauss(2 * n)[0]))
    return latitudes[::-1].copy()


def octahedral(n: int) -> Geometry:
    """The reduced Gaussian grid O`n`: 20 points beside each pole, and 4 more in each row."""
    half = 20 + 4 * np.arange(n)
    counts = np.concatenate([half, half[::-1]])
    longitude = np.concatenate([np.arange(count) * 360 / count for count in counts])
    return Geometry("points", np.repeat(gaussian_latitudes(n), counts), longitude)


def centred_axes(shape: tuple[int, int], step: float) -> tuple[Doubles, Doubles]:
    """The y and x of each point of a rectangle centred on zero, in the units of `step`."""
    rows, columns = (step * (np.arange(count) - (count - 1) / 2) for count in shape)
    y, x = np.meshgrid(rows, columns, indexing="ij")
    return y, x


def lambert(
    spacing_km: float, shape: tuple[int, int], *, latitude: float = 55.0, longitude: float = 10.0
) -> Geometry:
    """A Lambert conformal grid whose cone touches the sphere at its centre."""
    if not 0 < abs(latitude) < 90:
        raise ValueError("a Lambert cone needs a centre between the equator and a pole")
    hemisphere, parallel = np.sign(latitude), np.radians(abs(latitude))
    cone, apex = np.sin(parallel), EARTH_RADIUS / np.tan(parallel)
    y, x = centred_axes(shape, 1e3 * spacing_km)
    from_apex = apex - hemisphere * y
    scale = (np.hypot(x, from_apex) / apex) ** (1 / cone)
    colatitude = 2 * np.arctan(scale * np.tan(np.pi / 4 - parallel / 2))
    return Geometry(
        "curvilinear",
        hemisphere * (90 - np.degrees(colatitude)),
        longitude + np.degrees(np.arctan2(x, from_apex) / cone),
    )


class Stretched(NamedTuple):
    """A stretched grid, and which of its points are in the fine zone."""

    geometry: Geometry
    fine: Mask


def stretched(patch: Geometry, globe: Geometry, *, gap_km: float | None = None) -> Stretched:
    """The patch's points, then the globe's that are outside it: the order of an Anemoi cutout.

    Global points within `gap_km` of a patch point are dropped too. The default gap is the globe's
    spacing at the patch. It is never under the patch's spacing, which is what cuts the hole.
    """
    inner, outer = Points.of(patch), Points.of(globe)
    to_km = 1e-3 * globe.radius
    tree = KDTree(inner.position)
    if gap_km is None:
        nearest = outer.position[np.argmax(outer.position @ inner.position.mean(axis=0))]
        around, _ = KDTree(outer.position).query(nearest, k=[2])
        gap_km = float(around[0]) * to_km
    patch_spacing = tree.query(inner.position[:: max(1, patch.size // 1000)], k=[2])[0].max()
    reach = max(gap_km / to_km, float(patch_spacing))
    outside = np.isinf(tree.query(outer.position, distance_upper_bound=reach)[0])
    geometry = Geometry(
        "points",
        np.concatenate([inner.latitude, outer.latitude[outside]]),
        np.concatenate([inner.longitude, outer.longitude[outside]]),
        globe.radius,
    )
    return Stretched(geometry, np.arange(geometry.size) < patch.size)
