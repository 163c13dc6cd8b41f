"""Latitude-longitude and Gaussian grids: centred differences with the metric of the sphere."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..core import sphere
from ..core.arrays import Doubles, Field, plain
from ..core.compiled import inlined, kernel
from ..core.geometry import Geometry
from .fits import Surface, even_starts
from .rows import RowsAndColumns
from .stencil import Stencil, stencil_arrays

Table = NDArray[np.float32]


class RegularGrid(RowsAndColumns):
    """A grid with one latitude for each row and one longitude for each column."""

    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry)
        self.kind = "regular"
        lat, lon = np.radians(geometry.latitude), np.unwrap(np.radians(geometry.longitude))
        lat_steps, lon_steps = np.diff(lat), np.diff(lon)
        closing = np.sign(lon_steps[0]) * 2 * np.pi - (lon[-1] - lon[0])
        self.closed = bool(abs(closing) < 1.5 * np.abs(lon_steps).max())
        lon_steps = np.pad(lon_steps, 1, constant_values=closing if self.closed else np.nan)
        # Against the sine of the step, flow straight across a pole is differenced exactly.
        self._along_row = _centred_weights(np.sin(lon_steps), 1.0)
        self._along_column = _centred_weights(
            np.pad(lat_steps, 1, constant_values=np.nan), self.radius
        )
        cosine = np.maximum(np.cos(lat), 1e-9)
        self._metric = (np.stack([1 / cosine, np.tan(lat)]) / self.radius).astype(np.float32)

        polar = [
            end
            for end in (0, -1)
            if self.closed and np.pi / 2 - abs(lat[end]) < 1.1 * abs(lat_steps[end])
        ]
        self._polar = {end: self._polar_stencil(end) for end in polar}
        edge = np.zeros(geometry.shape, bool)
        edge[[end for end in (0, -1) if end not in polar]] = True
        edge[:, [0, -1]] |= not self.closed

        borders = np.pad(lat, 1, mode="reflect", reflect_type="odd")
        borders = np.clip((borders[1:] + borders[:-1]) / 2, -np.pi / 2, np.pi / 2)
        for end in polar:
            borders[end] = np.sign(lat[end]) * np.pi / 2
        widths = np.abs(np.gradient(lon))
        area = self.radius**2 * np.abs(np.diff(np.sin(borders)))[:, None] * widths
        self.row_steps = (
            self.radius * cosine * np.median(widths),
            self.radius * np.abs(np.gradient(lat)),
        )
        self._lay_out(area, np.maximum(*self.row_steps)[:, None], edge)

    def _polar_stencil(self, end: int) -> Stencil:
        """The row at or next to a pole, fitted to eight meridians of the two nearest rings."""
        height, width = self.geometry.shape
        rows = np.arange(3) if end == 0 else height - 1 - np.arange(3)
        on_pole = abs(self.geometry.latitude[end]) > 89.999
        rings = np.array([1, 2] if on_pole else [0, 1])
        turn = np.arange(8) * width // 8
        columns = (np.arange(width)[:, None] + turn) % width
        neighbours = (rings[:, None] * width + columns[:, None, :]).reshape(width, -1)
        neighbours = neighbours if on_pole else neighbours[:, 1:]  # without the point itself

        index = (rows[:, None] * width + np.arange(width)).ravel().astype(np.int32)
        place = self.latitude[index], self.longitude[index]
        surface = Surface(sphere.unit_vectors(*place), *sphere.east_north(*place))
        fit = (
            np.arange(width, dtype=np.int32),
            even_starts(*neighbours.shape),
            neighbours.astype(np.int32).ravel(),
        )
        weights = surface.slopes(fit) / self.radius
        arrays = stencil_arrays(*fit, weights, (surface.east, surface.north), width)
        return Stencil.of(arrays | {"centres": index[:width], "neighbours": index[fit[2]]})

    @property
    def weights(self) -> tuple[Table, Table, Table, dict[int, Stencil]]:
        """Weights along rows and columns; each row's 1 / (a cos) and tan / a; the polar rows."""
        return self._along_row, self._along_column, self._metric, self._polar

    def gradient(self, field: Field) -> tuple[Field, Field]:
        return self._gradient(field, every=1)

    def sampled_gradient(self, field: Field) -> tuple[Field, Field]:
        east, north = self._gradient(field, every=self._thinning[0])
        return self.sampled(east), self.sampled(north)

    def _gradient(self, field: Field, every: int) -> tuple[Field, Field]:
        both = _gradient(plain(field), self._along_row, self._along_column, self._metric, every)
        return self._with_poles(both, lambda stencil: stencil.gradient(field, self.size))

    def divergence_and_vorticity(self, u: Field, v: Field) -> tuple[Field, Field]:
        weights = self._along_row, self._along_column, self._metric
        return self._with_poles(
            _divergence_and_vorticity(plain(u), plain(v), *weights),
            lambda stencil: stencil.divergence_and_vorticity(u, v, self.size),
        )

    def _with_poles(
        self, both: tuple[Field, Field], polar: Callable[[Stencil], tuple[Field, Field]]
    ) -> tuple[Field, Field]:
        height, width = self.geometry.shape
        for end, stencil in self._polar.items():
            for field, rows in zip(both, polar(stencil), strict=True):
                field.reshape(-1, height, width)[:, end] = rows.reshape(-1, width)
        return both


def _centred_weights(steps: Doubles, scale: float) -> Table:
    """The weights of the backward and forward difference, second order on uneven steps."""
    back, ahead = steps[:-1], steps[1:]
    weights = np.stack([ahead / back, back / ahead]) / ((back + ahead) * scale)
    return weights.astype(np.float32)


@inlined
def _part_of_row(part: int, width: int, height: int) -> tuple[np.uint64, ...]:
    """Each row has three parts: its first column, those between, and its last.

    Returns the part's row, first column and length; and the places in the field of its first point
    and of that point's neighbours before and after, in the row and then in the column.
    """
    line, side = part // 3, part % 3
    row, column = line % height, width - 1 if side == 2 else side
    here = line * width + column
    return (
        np.uint64(row),
        np.uint64(column),
        np.uint64(width - 2 if side == 1 else 1),
        np.uint64(here),
        np.uint64(here + width - 1 if side == 0 else here - 1),
        np.uint64(here - width + 1 if side == 2 else here + 1),
        np.uint64(here - width if row > 0 else here),
        np.uint64(here + width if row < height - 1 else here),
    )


@kernel
def _gradient(
    field: Field, along_row: Table, along_column: Table, metric: Table, every: int
) -> tuple[Field, Field]:
    """Only one row in `every` is written."""
    east, north = np.empty(field.size, np.float32), np.empty(field.size, np.float32)
    width, height = along_row.shape[1], along_column.shape[1]
    for part in range(3 * field.size // width):
        row, column, length, here, left, right, before, after = _part_of_row(part, width, height)
        if row % np.uint64(every):
            continue
        scale, back, ahead = metric[0, row], along_column[0, row], along_column[1, row]
        for i in range(length):
            value = field[here + i]
            behind, beyond = along_row[0, column + i], along_row[1, column + i]
            x = scale * (behind * (value - field[left + i]) + beyond * (field[right + i] - value))
            y = back * (value - field[before + i]) + ahead * (field[after + i] - value)
            # A gradient is whole or missing.
            east[here + i], north[here + i] = x + np.float32(0) * y, y + np.float32(0) * x
    return east, north


@kernel
def _divergence_and_vorticity(
    u: Field, v: Field, along_row: Table, along_column: Table, metric: Table
) -> tuple[Field, Field]:
    divergence, vorticity = np.empty(u.size, np.float32), np.empty(u.size, np.float32)
    width, height = along_row.shape[1], along_column.shape[1]
    for part in range(3 * u.size // width):
        row, column, length, here, left, right, before, after = _part_of_row(part, width, height)
        scale, back, ahead = metric[0, row], along_column[0, row], along_column[1, row]
        curvature, one = metric[1, row], np.float32(1)
        # The vorticity of (u, v) is the divergence of (v, -u).
        for out, x, y, sign in ((divergence, u, v, one), (vorticity, v, u, -one)):
            for i in range(length):
                along, across = x[here + i], y[here + i]
                behind, beyond = along_row[0, column + i], along_row[1, column + i]
                dx = scale * (behind * (along - x[left + i]) + beyond * (x[right + i] - along))
                dy = back * (across - y[before + i]) + ahead * (y[after + i] - across)
                out[here + i] = dx + sign * (dy - curvature * across)
    return divergence, vorticity
