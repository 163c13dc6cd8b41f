"""Latitude-longitude and Gaussian grids: centred differences with the metric of the sphere."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..core import sphere
from ..core.arrays import Doubles, Field
from ..core.compiled import inlined, kernel
from ..core.geometry import Geometry
from .fits import Surface, even_starts
from .rows import RowsAndColumns
from .stencil import Stencil, stencil_arrays

Plane = NDArray[np.float32]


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
        return Stencil(
            **stencil_arrays(*fit, weights, (surface.east, surface.north), fit[0], index)
        )

    def gradient(self, field: Field) -> tuple[Field, Field]:
        planes = field.reshape(-1, *self.geometry.shape)
        both = _gradient(planes, self._along_row, self._along_column, self._metric)
        return self._with_poles(both, lambda stencil: stencil.gradient(field, self.size))

    def divergence_and_vorticity(self, u: Field, v: Field) -> tuple[Field, Field]:
        planes = u.reshape(-1, *self.geometry.shape), v.reshape(-1, *self.geometry.shape)
        both = _divergence_and_vorticity(*planes, self._along_row, self._along_column, self._metric)
        return self._with_poles(
            both, lambda stencil: stencil.divergence_and_vorticity(u, v, self.size)
        )

    def _with_poles(
        self, both: tuple[Plane, Plane], polar: Callable[[Stencil], tuple[Field, Field]]
    ) -> tuple[Field, Field]:
        for end, stencil in self._polar.items():
            for planes, rows in zip(both, polar(stencil), strict=True):
                planes[:, end] = rows[:, : planes.shape[2]]
        return both[0].ravel(), both[1].ravel()


def _centred_weights(steps: Doubles, scale: float) -> Plane:
    """The weights of the backward and forward difference, second order on uneven steps."""
    back, ahead = steps[:-1], steps[1:]
    weights = np.stack([ahead / back, back / ahead]) / ((back + ahead) * scale)
    return weights.astype(np.float32)


@inlined
def _eastward(line: Field, weights: Plane, scale: float, out: Field) -> None:
    back, ahead, last = weights[0], weights[1], line.size - 1
    for i in range(last - 1):
        behind, beyond = line[i + 1] - line[i], line[i + 2] - line[i + 1]
        out[i + 1] = scale * (back[i + 1] * behind + ahead[i + 1] * beyond)
    across = line[0] - line[last]
    out[0] = scale * (back[0] * across + ahead[0] * (line[1] - line[0]))
    out[last] = scale * (back[last] * (line[last] - line[last - 1]) + ahead[last] * across)


@inlined
def _northward(plane: Plane, row: int, weights: Plane, out: Field) -> None:
    here, back, ahead = plane[row], weights[0, row], weights[1, row]
    before, after = plane[max(row - 1, 0)], plane[min(row + 1, plane.shape[0] - 1)]
    for i in range(out.size):
        out[i] = back * (here[i] - before[i]) + ahead * (after[i] - here[i])


@kernel
def _gradient(
    planes: Plane, along_row: Plane, along_column: Plane, metric: Plane
) -> tuple[Plane, Plane]:
    east, north = np.empty_like(planes), np.empty_like(planes)
    for snapshot in range(planes.shape[0]):
        plane = planes[snapshot]
        for row in range(plane.shape[0]):
            x, y = east[snapshot, row], north[snapshot, row]
            _eastward(plane[row], along_row, metric[0, row], x)
            _northward(plane, row, along_column, y)
            for i in range(x.size):  # a gradient is whole or missing
                along, across = x[i], y[i]
                x[i], y[i] = along + np.float32(0) * across, across + np.float32(0) * along
    return east, north


@kernel
def _divergence_and_vorticity(
    us: Plane, vs: Plane, along_row: Plane, along_column: Plane, metric: Plane
) -> tuple[Plane, Plane]:
    divergences, vorticities = np.empty_like(us), np.empty_like(us)
    du_dy, dv_dy = np.empty(us.shape[2], np.float32), np.empty(us.shape[2], np.float32)
    for snapshot in range(us.shape[0]):
        u, v = us[snapshot], vs[snapshot]
        divergence, vorticity = divergences[snapshot], vorticities[snapshot]
        for row in range(u.shape[0]):
            _eastward(u[row], along_row, metric[0, row], divergence[row])
            _eastward(v[row], along_row, metric[0, row], vorticity[row])
            _northward(u, row, along_column, du_dy)
            _northward(v, row, along_column, dv_dy)
            curvature = metric[1, row]
            for i in range(du_dy.size):
                divergence[row, i] += dv_dy[i] - curvature * v[row, i]
            for i in range(du_dy.size):
                vorticity[row, i] -= du_dy[i] - curvature * u[row, i]
    return divergences, vorticities
