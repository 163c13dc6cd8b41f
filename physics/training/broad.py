"""The divergence of a vector at scales over about 1000 km, as nonlinear balance takes it."""

from functools import cached_property

import numpy as np

from ..checks.agreement.nonlinear_balance import LEAST_LATITUDE, MOST_LATITUDE, UNIT
from ..core.arrays import AnyArray, Mask
from ..grids.grid import Grid
from .derivatives import Pair
from .library import Library
from .planes import PlaneFit, owners
from .sparse import SparseMatrices


class BroadDivergence:
    """Takes vectors of shape (..., row, column) to their divergence, as one row of cells.

    Its cells are those of `Grid.broad` in which the balance is measured, and its unit is 1e-10/s2.
    """

    def __init__(self, grid: Grid, edge: Mask) -> None:
        self._sample = grid.sample
        self._lattice, sigma, self._least, cell = grid.broad.parts
        latitude = grid.broad.latitude
        rim = np.where(grid.sampled(edge), np.float32(np.nan), np.float32(0))
        self._inner = self._lattice.pool(rim)[0]
        weight, self._targets = self._inner[:, 0], owners(self._lattice.starts)
        linked = self._lattice.links[:, 0] * weight[self._lattice.neighbours]
        usable = (np.bincount(self._targets, linked) >= self._least) & (weight > 0)
        usable &= (np.abs(latitude) >= LEAST_LATITUDE) & (np.abs(latitude) <= MOST_LATITUDE)
        self.cells = np.flatnonzero(usable)
        self._number = np.full(usable.size + 1, -1)
        self._number[self.cells] = np.arange(self.cells.size)
        self._per_sigma = 1 / (sigma * float(UNIT))
        self._curvature = np.tan(np.radians(latitude[self.cells])) / (grid.radius * float(UNIT))
        self._is_inner = ~grid.sampled(edge)
        counted = self._number[cell] >= 0
        area = grid.sampled(grid.area)[counted] / grid.total_area
        self._areas = SparseMatrices(
            self._number[cell][counted], grid.sample[counted], area[None], self.cells.size
        )

    def areas(self, library: Library, weights: AnyArray) -> AnyArray:
        """Each cell's area, from weights that multiply its points' areas."""
        return self._areas.times(library, library.one_row(weights))[0]

    @cached_property
    def _fit(self) -> PlaneFit:
        return PlaneFit(self._lattice, self._sample)

    def fitted(self, library: Library, vector: Pair) -> AnyArray:
        """As the audit has it: planes are fitted anew around whatever is NaN."""
        x, y = (self._fit.planes(library, library.one_row(part)) for part in vector)
        spread = library.take((x.east + y.north) * self._per_sigma, self.cells)
        spread = spread - library.take(y.value, self.cells) * library.constant(self._curvature)
        held = (x.window_weight >= self._least) & (x.own_weight > 0)
        return spread + library.gaps(~library.take(held, self.cells))

    @cached_property
    def _fixed(self) -> tuple[SparseMatrices, SparseMatrices, SparseMatrices]:
        """The matrices that take points to cells, and cells to each component's share."""
        lattice, weight = self._lattice, self._inner[:, 0]
        linked = (self._number[self._targets] >= 0) & (weight[lattice.neighbours] > 0)
        rows = self._number[self._targets[linked]]
        sources, columns = np.unique(lattice.neighbours[linked], return_inverse=True)
        value, east, north = lattice.shares_around_gaps(self._inner)[linked].T
        eastward, northward = (
            SparseMatrices(rows, columns, shares[None], self.cells.size)
            for shares in (
                east * self._per_sigma,
                north * self._per_sigma - value * self._curvature[rows],
            )
        )
        cell = owners(lattice.member_starts)
        pooled = np.isin(cell, sources) & self._is_inner[lattice.members]
        cell, points = cell[pooled], self._sample[lattice.members[pooled]]
        shares = lattice.weights[pooled] / weight[cell]
        pool = SparseMatrices(np.searchsorted(sources, cell), points, shares[None], sources.size)
        return pool, eastward, northward

    def linear(self, library: Library, vector: Pair) -> AnyArray:
        """The same with fixed weights, at far less cost. A window with a NaN gives NaN."""
        pool, *windows = self._fixed
        x, y = (
            window.times(library, pool.times(library, library.one_row(part))[0])[0]
            for window, part in zip(windows, vector, strict=True)
        )
        return x + y
