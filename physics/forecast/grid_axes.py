"""Which way a grid's x axis points, and the rows and columns hidden in a list of points."""

import math
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from ..core.arrays import Doubles
from ..core.geometry import Geometry
from ..formats.labelled import numbers
from .meshes import Mesh, unit_vectors, wrapped

SMALLEST_BLOCK = 5


def leading_block(geometry: Geometry) -> tuple[int, int] | None:
    """The shape of the rows and columns with which the points begin, if they do."""
    if geometry.form != "points":
        return geometry.shape[0], geometry.shape[1]
    head = unit_vectors(geometry.latitude[:20_000], geometry.longitude[:20_000])
    steps = np.linalg.norm(np.diff(head, axis=0), axis=1)
    jumps = np.flatnonzero(steps > 2.5 * steps[:1])
    if not jumps.size or jumps[0] + 1 < SMALLEST_BLOCK:
        return None
    columns = int(jumps[0]) + 1
    ends = np.add.outer(
        np.arange(geometry.size // columns) * columns, [0, columns // 2, columns - 1]
    )
    marks = unit_vectors(geometry.latitude[ends], geometry.longitude[ends])
    gaps = np.linalg.norm(np.diff(marks, axis=0), axis=2)
    adjacent = np.all((gaps > 0.4 * steps[0]) & (gaps < 2.5 * steps[0]), axis=1)
    rows = 1 + int(np.argmin(np.append(adjacent, False)))
    return (rows, columns) if rows >= SMALLEST_BLOCK else None


def x_axis_angle(geometry: Geometry, mesh: Mesh) -> Doubles | None:
    """The x axis's angle in radians anticlockwise from east, at the leading points with one."""
    if (cone := _cone(mesh.projection)) is not None:
        factor, meridian = cone
        return -factor * np.radians(wrapped(geometry.flat()[1] - meridian))
    shape = leading_block(geometry)
    if shape is None or geometry.form == "regular":
        return None
    axis, sign = mesh.x_axis if geometry.form == "curvilinear" else (1, 1)
    latitude, longitude = (values[: math.prod(shape)].reshape(shape) for values in geometry.flat())
    order: Literal[1, 2] = 2 if shape[axis] > 2 else 1
    along = np.gradient(unit_vectors(latitude, longitude), axis=axis, edge_order=order)
    east, north = tangent_components(sign * along, latitude, longitude)
    return np.arctan2(north, east).ravel()


def tangent_components(
    vectors: Doubles, latitude: Doubles, longitude: Doubles
) -> tuple[Doubles, Doubles]:
    """The eastward and northward components of 3-D vectors at positions in degrees."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    phi, lam = np.radians(latitude), np.radians(longitude)
    outward = x * np.cos(lam) + y * np.sin(lam)
    return y * np.cos(lam) - x * np.sin(lam), z * np.cos(phi) - outward * np.sin(phi)


def _cone(projection: Mapping[str, Any]) -> tuple[float, float] | None:
    """The cone constant and central meridian of a Lambert or polar stereographic projection."""
    name = str(projection.get("grid_mapping_name"))
    if name == "polar_stereographic":
        pole = numbers(projection.get("latitude_of_projection_origin"))
        meridian = numbers(projection.get("straight_vertical_longitude_from_pole"))
        return (math.copysign(1, pole[0]), meridian[0]) if pole and meridian else None
    parallels = np.radians(numbers(projection.get("standard_parallel")))
    meridian = numbers(projection.get("longitude_of_central_meridian"))
    if name != "lambert_conformal_conic" or not parallels.size or not meridian:
        return None
    first, last = parallels[0], parallels[-1]
    if abs(first - last) < 1e-6:
        return math.sin(first), meridian[0]
    widths = math.tan(math.pi / 4 + last / 2) / math.tan(math.pi / 4 + first / 2)
    return math.log(math.cos(first) / math.cos(last)) / math.log(widths), meridian[0]
