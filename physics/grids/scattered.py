"""A few points that stand for a whole mesh, and are the same however a file orders its points."""

import numpy as np

from ..core.arrays import Indices
from ..core.constants import GOLDEN
from ..core.memory import Cache
from .cache import Arrays, cached
from .grid import Grid

POINTS = 256

_cache = Cache(1)


def scattered(grid: Grid) -> dict[str, Indices]:
    """For each zone but the seam, up to `POINTS` positions in `Grid.sample`, evenly spread.

    Any leading part of each list is spread evenly too.
    """

    def build() -> Arrays:
        latitude, longitude = grid.sampled(grid.latitude), grid.sampled(grid.longitude)
        area, zone = grid.sampled(grid.area), grid.sampled(grid.zone)
        order = np.lexsort((np.round(longitude, 3) % 360, np.round(latitude, 3)))
        shares = (np.arange(POINTS) * GOLDEN + 0.5) % 1
        found = {}
        for index, name in enumerate(grid.zones):
            if name != "seam" and (own := order[zone[order] == index]).size:
                covered = np.cumsum(area[own], dtype=np.float64)
                picks = own[np.searchsorted(covered, shares * covered[-1])]
                found[name] = picks[np.sort(np.unique(picks, return_index=True)[1])].astype(
                    np.int32
                )
        return found

    return _cache.get_or_compute(
        grid, "scattered", lambda: cached(grid.geometry, "scattered", build)
    )
