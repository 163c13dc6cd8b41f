"""Storms whose centre lies on the rim of a region, or just beyond it.

Every region has a lowest point on its rim. It belongs to a storm only if the isobars curve round
it, which is to say that the lines of steepest descent meet nearby.
"""

import numpy as np

from ...core import sphere
from ...core.arrays import Field
from ...grids.grid import Grid

CORE_RADIUS = 300e3  # m around the lowest point: the circular core of a storm
MIN_RADIUS_SPACINGS = 4  # widens that radius on a coarse grid
MIN_SLOPE_POINTS = 8  # with a slope within that radius, for the isobars' curvature to show
FARTHEST_CENTRE = 120e3  # m; further out, too little of the core is inside to call it found
MIN_SLOPE_SPREAD = 0.05  # the slopes' weaker over stronger direction; 0 for straight isobars
MAX_MISS_SINE = 0.3  # RMS sine of the angle by which the slopes miss the centre


def centre_beyond(grid: Grid, slope: tuple[Field, Field], low: int) -> tuple[float, float] | None:
    """The latitude and longitude at which the slopes around a low on the rim converge."""
    place, spacing = (grid.latitude[low], grid.longitude[low]), float(grid.spacing[low])
    near, _ = grid.within(*place, max(CORE_RADIUS, MIN_RADIUS_SPACINGS * spacing))
    near = near[np.isfinite(slope[0][near] + slope[1][near])]
    if near.size < MIN_SLOPE_POINTS:
        return None
    frame = np.stack(sphere.east_north(*place))
    offset = frame @ grid.position[near].T * grid.radius
    east, north = sphere.east_north(grid.latitude[near], grid.longitude[near])
    rise = frame @ (east * slope[0][near, None] + north * slope[1][near, None]).T
    along_isobar = np.stack([-rise[1], rise[0]])
    weaker, stronger = np.linalg.eigvalsh(along_isobar @ along_isobar.T)
    if not weaker > MIN_SLOPE_SPREAD * stronger:
        return None
    centre = np.linalg.lstsq(along_isobar.T, (along_isobar * offset).sum(axis=0), rcond=None)[0]
    outward = offset - centre[:, None]
    miss, aim = ((part * outward).sum(axis=0) for part in (along_isobar, rise))
    is_round = aim.sum() > 0 and miss @ miss < MAX_MISS_SINE**2 * (miss @ miss + aim @ aim)
    if not is_round or np.hypot(*centre) > max(FARTHEST_CENTRE, spacing):
        return None
    lat, lon = sphere.coordinates(grid.position[low] + centre @ frame / grid.radius)
    return float(lat), float(lon)
