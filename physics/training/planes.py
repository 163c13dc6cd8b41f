"""The audit's Gaussian filter (`grids/lattice.py`) for any array library.

Points are pooled into cells, and a plane is fitted around each cell to the points that have values.
"""

from typing import NamedTuple

import numpy as np

from ..core.arrays import AnyArray, Indices
from ..grids.lattice import Lattice
from .library import Library
from .sparse import SparseMatrices

RIDGE = 1e-4  # levels a plane along any direction in which the cells do not spread
LEAST_WEIGHT = 1e-30


class Planes(NamedTuple):
    """For each cell: the smoothed value, its slopes per sigma, and the weight behind them."""

    value: AnyArray
    east: AnyArray
    north: AnyArray
    own_weight: AnyArray
    window_weight: AnyArray


def owners(starts: Indices) -> Indices:
    """The row of each entry of a sparse matrix, from the offsets at which its rows start."""
    return np.repeat(np.arange(starts.size - 1, dtype=np.int32), np.diff(starts))


class PlaneFit:
    """Fits planes to fields of shape (..., points), in which NaN may be anywhere."""

    def __init__(self, lattice: Lattice, points: Indices | None = None) -> None:
        """`points` are the places in a field of the lattice's points, if it has only some."""
        cells, members = len(lattice.whole), lattice.members
        x, y = lattice.place[members].T
        self._pool = SparseMatrices(
            owners(lattice.member_starts),
            members if points is None else points[members],
            lattice.weights * np.stack([np.ones_like(x), x, y]),
            cells,
        )
        gaussian, x, y = lattice.links.T
        moments = gaussian * np.stack([np.ones_like(x), x, y, x * x, x * y, y * y])
        self._window = SparseMatrices(owners(lattice.starts), lattice.neighbours, moments, cells)
        self._cell, (self._x, self._y) = lattice.cell.astype(np.int64), lattice.place.T.copy()

    def planes(self, library: Library, field: AnyArray) -> Planes:
        """The weighted least-squares plane around each cell."""
        present, xp = library.is_finite(field), library.xp
        w, wx, wy = self._pool.times(library, library.floats(present))
        (wf,) = self._pool.times(library, library.zero_unless(present, field), 1)
        x, y = (moment / xp.clip(w, LEAST_WEIGHT, None) for moment in (wx, wy))

        def window(count: int, *values: AnyArray) -> list[AnyArray]:
            return self._window.times(library, xp.stack(values), count)

        # A neighbour's place is that of its centre, which is fixed, plus x and y within it.
        total, sum_x, sum_y, sum_xx, sum_xy, sum_yy = self._window.times(library, w)
        plain, by_x, by_y = window(3, wx, wy, wf)
        (inner,) = window(1, wx * x, wx * y, wy * y, wf * x, wf * y)
        scale = 1 / xp.clip(total, LEAST_WEIGHT, None)
        mx, my, mf = (sum_x + plain[0]) * scale, (sum_y + plain[1]) * scale, plain[2] * scale
        xx = (sum_xx + 2 * by_x[0] + inner[0]) * scale - mx * mx + RIDGE
        xy = (sum_xy + by_x[1] + by_y[0] + inner[1]) * scale - mx * my
        yy = (sum_yy + 2 * by_y[1] + inner[2]) * scale - my * my + RIDGE
        xf, yf = (by_x[2] + inner[3]) * scale - mx * mf, (by_y[2] + inner[4]) * scale - my * mf
        determinant = xx * yy - xy * xy
        east, north = (yy * xf - xy * yf) / determinant, (xx * yf - xy * xf) / determinant
        return Planes(mf - east * mx - north * my, east, north, w, total)

    def smooth(self, library: Library, field: AnyArray) -> AnyArray:
        """A field of shape (..., row, column), as `Grid.smooth` gives it. NaN stays NaN."""
        planes = self.planes(library, library.one_row(field))
        value, east, north = (library.take(part, self._cell) for part in planes[:3])
        rise = east * library.constant(self._x) + north * library.constant(self._y)
        return library.xp.reshape(value + rise, field.shape) + 0 * field
