"""A grid's rows and columns, along which a neural network's layout can leave patterns."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..core.arrays import Doubles, Indices
from ..core.memory import Cache
from .cache import Arrays, cached
from .grid import FINE, Grid
from .rows import RowsAndColumns
from .walking import ABSENT, rows_under

FEWEST_LINES, ROWS_SAMPLED = 16, 64
STRIP = 8  # points on each side of a meridian

_cache = Cache(2)


class IndexBlock(NamedTuple):
    """A rectangle of points that are neighbours along its rows and columns, in one zone."""

    zone: str
    points: Indices
    """Point numbers by row from the south and column from the west, as nearly as possible."""
    closed: bool = False
    """Whether the last column is next to the first."""
    is_strip: bool = False
    """Whether it is a strip along a meridian, in which only the middle columns line up."""


def index_blocks(grid: Grid) -> list[IndexBlock]:
    """The rectangles of rows and columns in a grid; none for a mesh with no rows."""

    def load() -> list[IndexBlock]:
        found = cached(grid.geometry, "index_blocks", lambda: _build(grid))
        closed = isinstance(grid, RowsAndColumns) and grid.closed
        return [
            IndexBlock(name.partition("-")[0], points, closed, "-" in name)
            for name, points in found.items()
            if min(points.shape) >= FEWEST_LINES
        ]

    return _cache.get_or_compute(grid, "index_blocks", load)


def _build(grid: Grid) -> Arrays:
    if isinstance(grid, RowsAndColumns):
        points = np.arange(grid.size, dtype=np.int32).reshape(grid.geometry.shape)
        return {"all": _oriented(grid, points, closed=grid.closed)}
    found: Arrays = {}
    if grid.kind == "stretched" or not grid.is_global:
        own = grid.zone == FINE
        # The seam's inner side still lies on the fine rows.
        usable = grid.spacing < 1.5 * grid.zone_spacing[FINE] if grid.kind == "stretched" else own
        walked = rows_under(grid, own, usable | own, grid.position[own].mean(axis=0))
        if walked is not None and (whole := _without_gaps(walked)).size:
            found[grid.zones[FINE]] = _oriented(grid, whole, closed=False)
    for meridian in (0, 180):
        found[f"{grid.zones[-1]}-{meridian}"] = _strip(grid, meridian)
    return found


def _without_gaps(points: Indices) -> Indices:
    """Trims the most ragged side until a full rectangle is left."""
    while points.size and (gaps := points == ABSENT).any():
        sides = [side.mean() for side in (gaps[0], gaps[-1], gaps[:, 0], gaps[:, -1])]
        points = (points[1:], points[:-1], points[:, 1:], points[:, :-1])[int(np.argmax(sides))]
    return points


def _oriented(grid: Grid, points: Indices, *, closed: bool) -> Indices:
    def rise(axis: int) -> float:
        return float(np.median(np.diff(grid.latitude[points], axis=axis)))

    if not closed and abs(rise(1)) > abs(rise(0)):
        points = points.T
    points = points[::-1] if rise(0) < 0 else points
    longitude = grid.longitude[points[len(points) // 2]]
    if np.median((np.diff(longitude) + 180) % 360) < 180:
        points, longitude = points[:, ::-1], longitude[::-1]
    first = int(np.argmin(np.round(longitude, 3) % 360)) if closed else 0
    return np.ascontiguousarray(np.roll(points, -first, axis=1))


def _rings(grid: Grid, meridian: float) -> Iterator[tuple[Indices, Doubles]]:
    """Each latitude ring of a reduced grid: its points, and their degrees east of a meridian."""
    own = np.flatnonzero(grid.zone == len(grid.zones) - 1).astype(np.int32)
    east = (np.round(grid.longitude[own], 3) - meridian + 180) % 360 - 180
    latitude = np.round(grid.latitude[own], 4)
    order = np.lexsort((east, latitude))
    starts = np.flatnonzero(np.diff(latitude[order], prepend=np.nan, append=np.nan))
    for first, last in pairwise(starts):
        if last - first >= 4 * STRIP:
            yield own[order[first:last]], east[order[first:last]]


def _strip(grid: Grid, meridian: float) -> Indices:
    """The points of each ring on either side of a meridian."""
    rows = []
    for ring, east in _rings(grid, meridian):
        at = int(np.searchsorted(east, 0))
        near = slice(max(at - STRIP, 0), at + STRIP)
        steps = np.diff(east[near])
        if steps.size == 2 * STRIP - 1 and steps.max() < 1.1 * steps.min():
            rows.append(ring[near])
    return np.array(rows, np.int32).reshape(-1, 2 * STRIP)


def runs_of_points(grid: Grid) -> dict[str, list[Indices]]:
    """By zone, tables whose rows are evenly spaced neighbours: a sample of the grid's lines."""

    def build() -> Arrays:
        found = {
            f"{block.zone}-{axis}": some_rows(points)
            for block in index_blocks(grid)
            if not block.is_strip
            for axis, points in enumerate((block.points, block.points.T))
        }
        if not isinstance(grid, RowsAndColumns) and grid.is_global:
            strips = [_strip(grid, meridian) for meridian in range(10, 360, 20)]
            found[f"{grid.zones[-1]}-rings"] = np.concatenate(strips)
        return found

    def load() -> dict[str, list[Indices]]:
        by_zone: dict[str, list[Indices]] = {}
        for name, lines in cached(grid.geometry, "runs", build).items():
            if lines.size:
                by_zone.setdefault(name.partition("-")[0], []).append(lines)
        return by_zone

    return _cache.get_or_compute(grid, "runs", load)


def some_rows(points: Indices) -> Indices:
    """Up to `ROWS_SAMPLED` rows of a table of points, evenly spread."""
    rows = np.unique(np.linspace(0, len(points) - 1, min(len(points), ROWS_SAMPLED)).round())
    return np.ascontiguousarray(points[rows.astype(int)])
