"""What grids of rows and columns share: separable filters and neighbours by index."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wxaudit.physics.core.arrays import Doubles, Field, Indices
from wxaudit.physics.core.compiled import kernel
from wxaudit.physics.grids.cache import Arrays, cached
from wxaudit.physics.grids.grid import LARGEST_UNSAMPLED, Grid, SmallScales

# Half-widths, in spacings, of the local quadratic fits that halve waves of 3.5 and 6 spacings.
FINEST_REACH, GRID_REACH = 3.0, 5.0
MAX_WIDENING = 6.0  # near a pole, where columns crowd, the zonal window stops growing
EVERYWHERE = np.empty(0, np.int32)


class RowsAndColumns(Grid):
    closed: bool
    """Whether the last column is next to the first."""
    row_steps: tuple[Doubles, Doubles]
    """For each row, the distance between columns and between rows."""

    def _lay_out(self, area: Doubles, spacing: Doubles, edge: NDArray[np.bool_]) -> None:
        shape = self.geometry.shape
        self.area = np.broadcast_to(area, shape).astype(np.float32).ravel()
        self.spacing = np.broadcast_to(spacing, shape).astype(np.float32).ravel()
        self.edge = edge.ravel()
        self.zone = np.zeros(self.size, np.uint8)
        row, column = np.ogrid[: shape[0], : shape[1]]
        # Thinning by three meets every phase of the 2, 4 and 8-point patterns that networks leave,
        # and spares the filters two rows in three.
        rows, columns = (3 if self.size > factor * LARGEST_UNSAMPLED else 1 for factor in (1, 3))
        chosen = (row % rows == 0) & ((column + row // rows) % columns == 0)
        self.sample = np.flatnonzero(chosen).astype(np.int32)

    def _high_pass(self, field: Field, reach: float, points: Indices, step: int = 1) -> Field:
        """At `points`, which are in order; at every point if there are none."""

        def compute() -> list[Any]:
            larger = np.maximum(*self.row_steps)
            return [
                _taps(reach * np.minimum(larger / np.maximum(along, 1e-9), MAX_WIDENING))
                for along in self.row_steps
            ]

        (row_taps, row_counts), (column_taps, column_counts) = self._memory.recall(
            self, reach, compute
        )
        taps = row_taps, row_counts, column_taps, column_counts
        return _high_pass(field.reshape(self.geometry.shape), *taps, step, self.closed, points)

    def grid_band(self, field: Field) -> Field:
        return self._high_pass(field, GRID_REACH, self.sample)

    def without_grid_band(self, field: Field) -> Field:
        return field - self._high_pass(field, GRID_REACH, EVERYWHERE)

    def small_scales(self, field: Field) -> SmallScales:
        small = self._high_pass(field, GRID_REACH, EVERYWHERE)
        return SmallScales(
            finest=self._high_pass(field, FINEST_REACH, self.sample),
            grid=self.sampled(small),
            octave=self._high_pass(field - small, GRID_REACH, self.sample, step=2),
        )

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


def _taps(reach: Doubles) -> tuple[NDArray[np.float32], Indices]:
    """For each row, one side of a symmetric quadratic fit with parabolic weights."""
    count = np.ceil(reach - 0.25).astype(np.int32) - 1
    offset = np.arange(1, count.max() + 4)  # some to spare: taps are applied four at a time
    weight = np.where(offset <= count[:, None], 1 - (offset / reach[:, None]) ** 2, 0)
    zeroth = 1 + 2 * weight.sum(1, keepdims=True)
    second, fourth = (2 * (weight * offset**power).sum(1, keepdims=True) for power in (2, 4))
    taps = weight * (fourth - second * offset**2) / (zeroth * fourth - second**2)
    return taps.astype(np.float32), count


@kernel
def _add_curvature(
    out: Field, values: Field, centre: int, stride: int, taps: Field, count: int
) -> None:
    """Adds each tap times the second difference of `values` across so many strides."""
    here = values[centre:]
    for first in range(0, count, 4):
        # Past the last tap, the difference across no distance adds nothing.
        a, b = stride * (first + 1), stride * (first + 2) * (first + 1 < count)
        c, d = (
            stride * (first + 3) * (first + 2 < count),
            stride * (first + 4) * (first + 3 < count),
        )
        a0, b0, c0, d0 = (
            values[centre - a :],
            values[centre - b :],
            values[centre - c :],
            values[centre - d :],
        )
        a1, b1, c1, d1 = here[a:], here[b:], here[c:], here[d:]
        wa, wb, wc, wd = taps[first], taps[first + 1], taps[first + 2], taps[first + 3]
        for i in range(out.size):
            twice = here[i] + here[i]
            out[i] += (
                wa * (twice - a0[i] - a1[i])
                + wb * (twice - b0[i] - b1[i])
                + wc * (twice - c0[i] - c1[i])
                + wd * (twice - d0[i] - d1[i])
            )


@kernel
def _high_pass(
    plane: NDArray[np.float32],
    row_taps: NDArray[np.float32],
    row_counts: Indices,
    column_taps: NDArray[np.float32],
    column_counts: Indices,
    step: int,
    closed: bool,
    points: Indices,
) -> Field:
    """The field minus its fit, NaN where the window leaves the grid. One row stays in cache."""
    (height, width), flat = plane.shape, plane.ravel()
    out = np.empty(points.size or plane.size, np.float32)
    margin = row_taps.shape[1] * step
    padded = np.full(width + 2 * margin, np.nan, np.float32)
    line, buffer, taken = padded[margin : margin + width], np.empty(width, np.float32), 0
    for row in range(height):
        first, reach = row * width, column_counts[row] * step
        if points.size and (taken == points.size or points[taken] >= first + width):
            continue
        here, high = plane[row], buffer if points.size else out[first : first + width]
        inside = reach <= row < height - reach
        for i in range(width):
            high[i] = 0 if inside else np.nan
        if inside:
            _add_curvature(high, flat, first, step * width, column_taps[row], column_counts[row])
            for i in range(width):
                line[i] = here[i] - high[i]
            for i in range(row_counts[row] * step * closed):
                padded[margin + width + i] = line[i % width]
                padded[margin - 1 - i] = line[width - 1 - i % width]
            _add_curvature(high, padded, margin, step, row_taps[row], row_counts[row])
        while taken < points.size and points[taken] < first + width:
            out[taken] = high[np.uint64(points[taken] - first)]
            taken += 1
    return out
