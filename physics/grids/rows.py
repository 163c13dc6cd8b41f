"""What grids of rows and columns share: separable filters and neighbours by index."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Doubles, Field, Indices, plain
from .cache import Arrays, cached
from .grid import LARGEST_UNSAMPLED, Grid, SmallScales
from .row_filters import OCTAVE_STEP, THIRD, Taps, high_pass, one_side

# Half-widths, in spacings, of the local quadratic fits that halve waves of 3.5 and 6 spacings.
FINEST_REACH, GRID_REACH = 3.0, 5.0
MAX_WIDENING = 6.0  # near a pole, where columns crowd, the zonal window stops growing
NOT_WANTED = np.empty(0, np.float32)


class RowsAndColumns(Grid):
    """The base of grids whose points form rows and columns."""

    closed: bool
    """Whether the last column is next to the first."""
    row_steps: tuple[Doubles, Doubles]
    """For each row, the distance in m between columns and between rows."""

    def _lay_out(self, area: Doubles, spacing: Doubles, edge: NDArray[np.bool_]) -> None:
        shape = self.geometry.shape
        self.area = np.broadcast_to(area, shape).astype(np.float32).ravel()
        self.spacing = np.broadcast_to(spacing, shape).astype(np.float32).ravel()
        self.edge = edge.ravel()
        self.zone = np.zeros(self.size, np.uint8)
        row, column = np.ogrid[: shape[0], : shape[1]]
        # Thinning by three meets every phase of the 2, 4 and 8-point patterns that networks leave,
        # and spares the filters two rows in three.
        rows, columns = (THIRD if self.size > n * LARGEST_UNSAMPLED else 1 for n in (1, THIRD))
        self._thinning = rows, columns
        chosen = (row % rows == 0) & ((column + row // rows) % columns == 0)
        self.sample = np.flatnonzero(chosen).astype(np.int32)

    def _fit(self, reach: float) -> Taps:
        def compute() -> Taps:
            larger = np.maximum(*self.row_steps)
            along_row, along_column = (
                one_side(reach * np.minimum(larger / np.maximum(along, 1e-9), MAX_WIDENING))
                for along in self.row_steps
            )
            return *along_row, *along_column

        return self._memory.get_or_compute(self, reach, compute)

    def _high_pass(
        self, field: Field, reach: float, step: int = 1, rest: Field = NOT_WANTED
    ) -> Field:
        out = np.empty(field.size // self.size * self.sample.size, np.float32)
        layout = self.geometry.shape[1], self.closed, self._fit(reach)
        high_pass(plain(field), *layout, step, self._thinning, out, rest)
        return out

    def grid_bands(self, fields: Sequence[Field]) -> list[Field]:
        return [self._high_pass(field, GRID_REACH) for field in fields]

    def without_grid_band(self, field: Field) -> Field:
        rest = np.empty(field.size, np.float32)
        self._high_pass(field, GRID_REACH, rest=rest)
        return rest

    def small_scales_of(self, fields: Sequence[Field]) -> list[SmallScales]:
        return [
            SmallScales(
                self._high_pass(field, FINEST_REACH),
                self._high_pass(field, GRID_REACH, rest=rest),
                self._high_pass(rest, GRID_REACH, OCTAVE_STEP),
            )
            for field in fields
            for rest in [np.empty(field.size, np.float32)]
        ]

    def _adjacent(self, rows: int, columns: int) -> Indices:
        """Each point's neighbour so many rows and columns away, stopping at the rim."""
        height, width = self.geometry.shape
        row = np.clip(np.arange(height) + rows, 0, height - 1)
        column = np.arange(width) + columns
        column = column % width if self.closed else np.clip(column, 0, width - 1)
        return (row[:, None] * width + column).astype(np.int32).ravel()

    @cached_property
    def neighbours(self) -> tuple[Indices, Indices]:
        def build() -> Arrays:
            offsets = [(i, j) for i in (0, -1, 1) for j in (0, -1, 1) if i or j]
            return {
                "starts": np.arange(0, 8 * self.size + 1, 8, dtype=np.int32),
                "indices": np.stack([self._adjacent(*offset) for offset in offsets], 1).ravel(),
            }

        arrays = cached(self.geometry, "neighbours", build)
        return arrays["starts"], arrays["indices"]
