"""Several copies of a small grid, end to end, so that many snapshots are computed in one call."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..core.arrays import Field, Indices
from ..core.memory import Cache
from .grid import Grid, SmallScales
from .lattice import Lattice
from .rows import RowsAndColumns

_recent = Cache(4)


def repeated(grid: Grid, copies: int) -> Grid:
    """The grid of so many snapshots. Its `sample` must be the whole grid."""
    if copies == 1:
        return grid
    return _recent.get_or_compute(Grid, (id(grid), copies), lambda: RepeatedGrid(grid, copies))


class RepeatedGrid(Grid):
    """No operator reaches from one copy into the next. Areas and spacings are those of one copy.

    It has derivatives and filters, but cannot say which points are near a place or each other.
    """

    def __init__(self, grid: Grid, copies: int) -> None:
        super().__init__(grid.geometry)
        self._one, self._copies = grid, copies
        self.kind, self.size = grid.kind, grid.size * copies
        self.sample = np.arange(self.size, dtype=np.int32)
        for name in ("latitude", "longitude", "area", "spacing", "edge", "zone"):
            setattr(self, name, np.tile(getattr(grid, name), copies))
        for name in ("zone_spacing", "zone_area", "total_area"):
            setattr(self, name, getattr(grid, name))

    def gradient(self, field: Field) -> tuple[Field, Field]:
        return self._one.gradient(field)

    def divergence_and_vorticity(self, u: Field, v: Field) -> tuple[Field, Field]:
        return self._one.divergence_and_vorticity(u, v)

    def _filtered(self, filters: Callable[[Sequence[Field]], list[Any]], field: Field) -> Any:
        if isinstance(self._one, RowsAndColumns):
            return filters([field])[0]
        return np.concatenate(filters(np.split(field, self._copies)), axis=-1)

    def grid_bands(self, fields: Sequence[Field]) -> list[Field]:
        return [self._filtered(self._one.grid_bands, field) for field in fields]

    def small_scales_of(self, fields: Sequence[Field]) -> list[SmallScales]:
        return [SmallScales(*self._filtered(self._one.small_scales_of, field)) for field in fields]

    def without_grid_band(self, field: Field) -> Field:
        return field - self.grid_band(field)

    def seam_step(self, field: Field) -> Field:
        return np.concatenate([*map(self._one.seam_step, np.split(field, self._copies))])

    def _lattice(self, sigma: float, *, sampled: bool) -> Lattice:
        return self._one._lattice(sigma, sampled=sampled)

    @property
    def neighbours(self) -> tuple[Indices, Indices]:
        raise TypeError("ask the grid of a single snapshot for its neighbours")
