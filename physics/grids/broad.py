"""Fields and their slopes at scales over about 1000 km, on cells far fewer than the points."""

from typing import NamedTuple

import numpy as np

from ..core.arrays import Doubles, Field, Indices, Mask
from ..core.pointwise import take
from .lattice import Lattice


class Plane(NamedTuple):
    """A plane fitted around each cell; NaN where too little of its window has values."""

    value: Field
    east: Field
    north: Field
    """With `east`, the slopes per metre."""


MIN_WINDOW_SHARE = 0.55  # of a full window; a plane fitted to less is biased to one side


class BroadCells:
    """Cells on which a Gaussian-smoothed field and its slopes are evaluated. `sigma` is in m."""

    def __init__(
        self, lattice: Lattice, sigma: float, latitude: Field, point_area: float, usable: Mask
    ) -> None:
        from scipy.sparse import csr_array

        self._lattice, self._sigma = lattice, np.float32(sigma)
        cells, copies = len(lattice.whole), usable.size // lattice.cell.size  # see RepeatedGrid
        cell = np.add.outer(cells * np.arange(copies), lattice.cell).ravel()
        self._cell = np.where(usable, cell, cells * copies).astype(np.int32)
        shape = cells, cells
        self._window = csr_array((lattice.links[:, 0], lattice.neighbours, lattice.starts), shape)
        self._least = MIN_WINDOW_SHARE * 2 * np.pi * sigma**2 / point_area
        self._whole = self._are_filled(np.tile(lattice.whole[:, 0], copies))
        self.latitude = lattice.pool(latitude)[1]

    @property
    def parts(self) -> tuple[Lattice, float, float, Indices]:
        """The lattice, its sigma, a window's least weight, and each sampled point's cell."""
        return self._lattice, float(self._sigma), self._least, self._cell

    def _are_filled(self, weight: Doubles) -> Mask:
        by_copy = weight.astype(np.float32).reshape(-1, self._window.shape[0])
        return np.ravel(self._least <= (self._window @ by_copy.T).T)

    def plane(self, sampled: Field) -> Plane:
        """Each cell's smoothed value and slopes, from a field's values at `Grid.sample`."""
        pooled, intact = self._lattice.pool(sampled)
        planes, held = self._lattice.planes(pooled, intact).T.copy(), self._whole
        if np.isnan(intact).any():
            held = self._are_filled(pooled[:, 0]) & (pooled[:, 0] > 0)
        planes[:, ~held] = np.nan
        return Plane(planes[0], planes[1] / self._sigma, planes[2] / self._sigma)

    def at_sample(self, values: Field) -> Field:
        """Values by cell, copied to every point of `Grid.sample`."""
        return take(np.append(values, np.nan).astype(np.float32), self._cell)

    def at_places(self, values: Field, places: Indices) -> Field:
        """Values by cell, copied to the given positions in `Grid.sample`."""
        return np.append(values, np.nan).astype(np.float32).take(self._cell[places])
