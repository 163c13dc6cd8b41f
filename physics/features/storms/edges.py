"""Storms whose centre lies on the rim of a region, or just beyond it.

Every region has a lowest point on its rim. It belongs to a storm only if the isobars curve round
it, which is to say that the lines of steepest descent meet nearby.
"""

import numpy as np

from ...core import sphere
from ...core.arrays import Field
from ...grids.grid import Grid

LOOKED_AT = 300e3  # m around the lowest point: the circular core of a storm
FEWEST_SPACINGS, FEWEST_POINTS = 4, 8  # on a coarse grid, so that there is a curve to see
FARTHEST_CENTRE = 120e3  # m; further out, too little of the core is inside to call it found
LEAST_FAN = 0.05  # the weaker over the stronger direction of the slopes; 0 for straight isobars
MOST_ASKEW = 0.3  # RMS sine of the angle by which the slopes miss the centre


def centre_beyond(grid: Grid, slope: tuple[Field, Field], low: int) -> tuple[float, float] | None:
    """The latitude and longitude at which the slopes around a low on the rim converge."""
    place, spacing = (grid.latitude[low], grid.longitude[low]), float(grid.spacing[low])
    near, _ = grid.within(*place, max(LOOKED_AT, FEWEST_SPACINGS * spacing))
    near = near[np.isfinite(slope[0][near] + slope[1][near])]
    if near.size < FEWEST_POINTS:
        return None
    frame = np.stack(sphere.east_north(*place))
    offset = frame @ grid.position[near].T * grid.radius
    east, north = sphere.east_north(grid.latitude[near], grid.longitude[near])
    rise = frame @ (east * slope[0][near, None] + north * slope[1][near, None]).T
    along_isobar = np.stack([-rise[1], rise[0]])
    weaker, stronger = np.linalg.eigvalsh(along_isobar @ along_isobar.T)
    if not weaker > LEAST_FAN * stronger:
        return None
    centre = np.linalg.lstsq(along_isobar.T, (along_isobar * offset).sum(axis=0), rcond=None)[0]
    outward = offset - centre[:, None]
    miss, aim = ((part * outward).sum(axis=0) for part in (along_isobar, rise))
    is_round = aim.sum() > 0 and miss @ miss < MOST_ASKEW**2 * (miss @ miss + aim @ aim)
    if not is_round or np.hypot(*centre) > max(FARTHEST_CENTRE, spacing):
        return None
    lat, lon = sphere.coordinates(grid.position[low] + centre @ frame / grid.radius)
    return float(lat), float(lon)
