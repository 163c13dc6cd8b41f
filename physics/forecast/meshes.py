"""From coordinates as a file stores them to a Geometry, and the reordering that it needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from ..core.arrays import Doubles, Field
from ..core.constants import EARTH_RADIUS
from ..core.errors import InputError
from ..core.geometry import Geometry

SAME_DEGREES = 4e-5  # single precision holds a longitude to about this
NEAR_DEGREES = 2e-3  # GRIB 1 rounds coordinates to a thousandth
JUMP = 3  # times the steps on either side
Positions = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Mesh:
    """Coordinates in degrees that broadcast to the shape of a stored field."""

    file: str
    latitude: Doubles
    longitude: Doubles
    radius: float | None = None
    projection: Mapping[str, Any] = field(default_factory=dict)  # CF attributes
    x_axis: tuple[int, int] = (1, 1)  # the array axis along which x runs, and its sign
    moves: bool = False  # one position of a nest that follows a storm

    @property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(self.latitude.shape, self.longitude.shape)


class Meshes:
    """Keeps one copy of coordinates that many files repeat."""

    def __init__(self) -> None:
        self._known: dict[tuple[Any, ...], Mesh] = {}

    def share(self, mesh: Mesh) -> Mesh:
        """The mesh, or an earlier one with the same coordinates."""
        digests = [
            xxhash.xxh3_128_digest(np.ascontiguousarray(values).data)
            for values in (mesh.latitude, mesh.longitude)
        ]
        return self._known.setdefault((mesh.shape, mesh.radius, *digests), mesh)


@dataclass(frozen=True, eq=False)
class Selection:
    """Picks and reorders the points of a flat field, along each axis of `shape`."""

    shape: tuple[int, ...]
    positions: tuple[Positions, ...]

    def apply(self, values: Field) -> Field:
        """The chosen points of a flat field, or of one in each row, in their new order."""
        rows = values.shape[:-1]
        values = values.reshape(*rows, *self.shape)
        for axis, positions in enumerate(self.positions):
            if not np.array_equal(positions, np.arange(self.shape[axis])):
                values = values.take(positions, len(rows) + axis)
        return values.reshape(*rows, -1)


def selection(shape: tuple[int, ...], *positions: Positions) -> list[Selection]:
    """A list of one Selection, or an empty list if no point would move."""
    pairs = zip(positions, shape, strict=True)
    same = all(np.array_equal(chosen, np.arange(size)) for chosen, size in pairs)
    return [] if same else [Selection(shape, positions)]


def arrange(mesh: Mesh) -> tuple[Geometry, list[Selection]]:
    """The most structured Geometry that the points allow, and how to reorder fields onto it."""
    radius = mesh.radius if mesh.radius and 6.3e6 < mesh.radius < 6.4e6 else EARTH_RADIUS
    latitude, longitude = np.broadcast_arrays(mesh.latitude, mesh.longitude)
    known = np.isfinite(latitude) & np.isfinite(longitude)
    is_product = mesh.latitude.shape != mesh.longitude.shape
    if not known.any() or (is_product and not known.all()):
        raise _impossible(mesh, "has missing coordinates")
    if np.nanmax(np.abs(mesh.latitude)) > 90.01 or np.nanmax(np.abs(mesh.longitude)) > 720:
        raise _impossible(mesh, "has a latitude beyond a pole, or an impossible longitude")
    if not known.all():
        steps = selection((known.size,), np.flatnonzero(known))
        return Geometry("points", latitude[known], longitude[known], radius), steps
    if is_product or (latitude.ndim == 2 and _is_separable(latitude, longitude)):
        return _regular(mesh, latitude[:, 0], longitude[0], radius)
    if product := _as_product(latitude.ravel(), longitude.ravel()):
        rows, columns, order = product
        geometry, steps = _regular(mesh, rows, columns, radius)
        return geometry, selection((order.size,), order) + steps
    if latitude.ndim == 2 and min(latitude.shape) > 1 and _is_continuous(latitude, longitude):
        return Geometry("curvilinear", latitude.copy(), longitude.copy(), radius), []
    return Geometry("points", latitude.flatten(), longitude.flatten(), radius), []


def _impossible(mesh: Mesh, cause: str) -> InputError:
    return InputError(
        f"{mesh.file}: the grid {cause}. If the file is not damaged, set the options "
        "names.latitude and names.longitude, or grid_file."
    )


def _is_separable(latitude: Doubles, longitude: Doubles) -> bool:
    return bool(
        np.abs(latitude - latitude[:, :1]).max() < SAME_DEGREES
        and np.abs(wrapped(longitude - longitude[:1])).max() < SAME_DEGREES
    )


def _is_continuous(latitude: Doubles, longitude: Doubles) -> bool:
    """Whether rows and columns run without the jumps of stacked tiles, such as a cube's faces."""
    for axis in (0, 1):
        for line in (0, latitude.shape[axis] // 2):
            path = unit_vectors(*(part.swapaxes(0, axis)[line] for part in (latitude, longitude)))
            steps = np.linalg.norm(np.diff(path, axis=0), axis=1)
            if np.any(steps[1:-1] > JUMP * np.maximum(steps[:-2], steps[2:]) + 1e-6):
                return False
    return True


def wrapped(degrees: Doubles) -> Doubles:
    """Angles in degrees, brought into -180 to 180."""
    return degrees - 360 * np.round(degrees / 360)


def _as_product(latitude: Doubles, longitude: Doubles) -> tuple[Doubles, Doubles, Positions] | None:
    """Rows, columns and the order of the points, if each row meets each column once."""
    lines = []
    for values in (latitude, longitude):
        ordered = np.sort(values)
        lines.append(ordered[np.diff(ordered, prepend=-np.inf) > SAME_DEGREES])
        if lines[-1].size < 2 or values.size % lines[-1].size:
            return None
    rows, columns = lines
    if rows.size * columns.size != latitude.size:
        return None
    shaped = latitude.reshape(rows.size, -1), longitude.reshape(rows.size, -1)
    if _is_separable(*shaped):
        return shaped[0][:, 0], shaped[1][0], np.arange(latitude.size)
    cell = (rows.searchsorted(latitude, "right") - 1) * columns.size
    cell += columns.searchsorted(longitude, "right") - 1
    order = np.argsort(cell)
    return (rows, columns, order) if np.array_equal(cell[order], np.arange(cell.size)) else None


def _regular(
    mesh: Mesh, latitude: Doubles, longitude: Doubles, radius: float
) -> tuple[Geometry, list[Selection]]:
    rows = np.argsort(latitude)
    if np.any(np.diff(latitude[rows]) < 1e-7):
        raise _impossible(mesh, "repeats a latitude")
    if np.all(np.diff(latitude) < 0):
        rows = rows[::-1]
    columns = _column_order(mesh, longitude)
    geometry = Geometry("regular", np.clip(latitude[rows], -90, 90), longitude[columns], radius)
    return geometry, selection((latitude.size, longitude.size), rows, columns)


def _column_order(mesh: Mesh, longitude: Doubles) -> Positions:
    east = (longitude - longitude[0] + SAME_DEGREES) % 360
    order = np.argsort(np.round(east / SAME_DEGREES / 4), kind="stable")
    repeats = np.flatnonzero(np.diff(east[order]) < SAME_DEGREES) + 1
    if np.any(np.abs(longitude[order[repeats]] - longitude[order[repeats - 1]]) < 180):
        raise _impossible(mesh, "repeats a longitude")
    order = np.delete(order, repeats)
    gaps = np.diff(east[order], append=east[order[0]] + 360)
    is_open = gaps.size > 1 and gaps.max() > 1.5 * np.sort(gaps)[-2]
    if is_open:  # a region begins after its widest gap
        order = np.roll(order, -1 - int(gaps.argmax()))
    backward = order[::-1] if is_open else np.roll(order[::-1], 1)
    return backward if np.all(np.diff(backward) > 0) else order


def unit_vectors(latitude: Doubles, longitude: Doubles) -> Doubles:
    """Latitudes and longitudes in degrees as unit vectors, with x, y and z on the last axis."""
    north, east = np.radians(latitude), np.radians(longitude)
    return np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], -1)


def spherical(vectors: Doubles) -> tuple[Doubles, Doubles]:
    """Latitude and longitude of vectors of any length."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def describe(geometry: Geometry) -> str:
    """A grid's size and place in words, for messages."""
    size = " x ".join(map(str, geometry.shape))
    south, north = geometry.latitude.min(), geometry.latitude.max()
    first = geometry.longitude.flat[0]
    return f"{size} points, latitude {south:.6g} to {north:.6g}, first longitude {first:.6g}"
