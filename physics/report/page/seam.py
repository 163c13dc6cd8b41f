"""A residual's profile across the seam of a stretched grid."""

import numpy as np

from ...core import sphere
from ...core.arrays import Doubles, Field
from ...grids.grid import FINE, SEAM, Grid

REACH_CELLS = 8  # of the coarse mesh, on each side
FINE_BINS = 16
MOST_POINTS = 100_000  # of a zone
LEAST_SHARE = 0.25  # of the fullest bin; a few points lie along only part of the seam


def across_seam(grid: Grid, size: Field) -> tuple[Doubles, Doubles]:
    """The RMS of `size` by distance from the seam in km, which is negative in the fine zone."""
    fine, _, coarse = grid.zone_spacing
    reach = REACH_CELLS * coarse
    tree = sphere.search_tree(grid.position[grid.zone == SEAM])
    places, values = [], []
    for zone in range(len(grid.zones)):
        points = np.flatnonzero((grid.zone == zone) & np.isfinite(size) & (grid.area > 0))
        points = points[:: max(-(-points.size // MOST_POINTS), 1)]
        chord, _ = tree.query(grid.position[points], distance_upper_bound=reach / grid.radius)
        points, distance = points[np.isfinite(chord)], chord[np.isfinite(chord)] * grid.radius
        width = max(fine, reach / FINE_BINS) if zone == FINE else coarse
        bins, area = (distance // width).astype(int), grid.area[points].astype(np.float64)
        counts = np.bincount(bins)
        weight, at, square = (
            np.bincount(bins, area * term)[counts > LEAST_SHARE * counts.max(initial=0)]
            for term in (1, distance, size[points].astype(np.float64) ** 2)
        )
        places.append((-1 if zone == FINE else 1) * at / weight / 1e3)
        values.append(np.sqrt(square / weight))
    order = np.argsort(np.concatenate(places))
    return np.concatenate(places)[order], np.concatenate(values)[order]
