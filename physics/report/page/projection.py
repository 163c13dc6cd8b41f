"""A window on the globe, and the grid point under each of its pixels."""

from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pyproj import Proj

from ...core import sphere
from ...core.arrays import Doubles, Indices, Mask
from ...core.constants import EARTH_RADIUS
from ...grids.grid import Grid
from ...grids.remap import CELL_REACH

ROWS = 360
NARROWEST, WIDEST = 1.3, 1.9  # width over height
WIDEST_REGION = np.radians(75)  # from its centre; an azimuthal map distorts too much beyond
OUTLINE_POINTS = 20_000
_WORLD = (-17.4e6, 17.4e6, -8.55e6, 8.55e6)


@dataclass(frozen=True)
class MapProjection:
    """An equal-area view: Equal Earth for the world, or azimuthal about `centre` for a region."""

    centre: tuple[float, float] | None = None
    extent: tuple[float, float, float, float] = _WORLD
    """Left, right, bottom and top, in metres."""

    @classmethod
    def around(cls, latitude: float, longitude: float, height: float) -> "MapProjection":
        """A view centred on a place, `height` metres from top to bottom."""
        half = min(height / 2, EARTH_RADIUS)
        return cls((latitude, longitude), (-NARROWEST * half, NARROWEST * half, -half, half))

    @classmethod
    def of(cls, grid: Grid, where: Mask | None = None, margin: float = 0.03) -> "MapProjection":
        """The smallest view of a grid, or of some of its points."""
        points = np.arange(grid.size) if where is None else np.flatnonzero(where)
        if points.size > OUTLINE_POINTS:
            points = np.random.default_rng(0).choice(points, OUTLINE_POINTS)
        lat, lon = grid.latitude[points], grid.longitude[points]
        vectors = sphere.unit_vectors(lat, lon)
        middle = vectors.mean(axis=0)
        if (vectors @ middle).min() <= np.cos(WIDEST_REGION) * np.linalg.norm(middle):
            return cls()
        north, east = map(float, sphere.coordinates(middle))
        x, y = cls((north, east)).project(lat, lon)
        cell = float(np.median(grid.spacing[points]))
        width, height = ((1 + 2 * margin) * np.ptp(axis) + max(cell, 1.0) for axis in (x, y))
        width, height = max(width, NARROWEST * height), max(height, width / WIDEST)
        across, up = (x.min() + x.max()) / 2, (y.min() + y.max()) / 2
        extent = across - width / 2, across + width / 2, up - height / 2, up + height / 2
        return cls((north, east), extent)

    @cached_property
    def _projection(self) -> Proj:
        if self.centre is None:
            return Proj(proj="eqearth", R=EARTH_RADIUS)
        return Proj(proj="laea", lat_0=self.centre[0], lon_0=self.centre[1], R=EARTH_RADIUS)

    @property
    def pixel(self) -> float:
        """The size of one pixel, in m."""
        return (self.extent[3] - self.extent[2]) / ROWS

    @property
    def columns(self) -> int:
        """The width of the view, in pixels."""
        return round((self.extent[1] - self.extent[0]) / self.pixel)

    def project(self, latitude: ArrayLike, longitude: ArrayLike) -> tuple[Doubles, Doubles]:
        """The map's x and y in m, of positions in degrees."""
        x, y = self._projection(np.asarray(longitude, float), np.asarray(latitude, float))
        return np.asarray(x), np.asarray(y)

    def line(self, latitude: ArrayLike, longitude: ArrayLike) -> tuple[Doubles, Doubles]:
        """A projected line, broken by NaN where it would jump across the map."""
        x, y = self.project(latitude, longitude)
        jumps = np.flatnonzero(np.hypot(np.diff(x), np.diff(y)) > EARTH_RADIUS) + 1
        return np.insert(x, jumps, np.nan), np.insert(y, jumps, np.nan)

    @cached_property
    def axes(self) -> tuple[Doubles, Doubles]:
        """The centres of the columns, and of the rows from the top."""
        left, right, _, top = self.extent
        x = left + (right - left) * (np.arange(self.columns) + 0.5) / self.columns
        return x, top - self.pixel * (np.arange(ROWS) + 0.5)

    @cached_property
    def places(self) -> tuple[Doubles, Doubles]:
        """Each pixel's latitude and longitude; NaN off the globe."""
        x, y = self.axes
        if self.centre is None:  # parallels are straight and evenly divided
            lat = self._projection(np.zeros(ROWS), y, inverse=True)[1]
            lon = 90 * x / self.project(lat, np.full(ROWS, 90.0))[0][:, None]
            lat = np.where(np.abs(y) < self.project(90, 0)[1], lat, np.nan)[:, None]
        else:
            lon, lat = self._projection(*np.meshgrid(x, y), inverse=True)
        on_globe = (np.abs(lon) <= 180) & (np.abs(lat) <= 90)
        return np.where(on_globe, lat, np.nan), np.where(on_globe, lon, np.nan)

    @cached_property
    def coast(self) -> tuple[Doubles, Doubles]:
        """The projected coastlines."""
        return self.line(*_coastlines())


@cache
def _coastlines() -> tuple[Doubles, Doubles]:
    with (files("wxaudit.physics.report.page") / "data" / "coastlines.npz").open("rb") as file:
        stored = np.load(file)
        points = np.cumsum(stored["steps"], axis=1, dtype=np.int16) / 100
        longitude, latitude = np.insert(points, stored["starts"], np.nan, axis=1)
    return latitude, longitude


def _nearest_on_axis(axis: Doubles, wanted: Doubles) -> tuple[Indices, Mask]:
    order = np.argsort(axis).astype(np.int32)
    padded = np.pad(axis[order], 1, mode="reflect", reflect_type="odd")
    cell = np.searchsorted((padded[1:] + padded[:-1]) / 2, wanted) - 1
    return order[np.clip(cell, 0, axis.size - 1)], (cell >= 0) & (cell < axis.size)


def _nearest_in_rows(grid: Grid, lat: Doubles, lon: Doubles) -> tuple[Indices, Mask]:
    longitudes = np.unwrap(grid.geometry.longitude, period=360)
    west = (longitudes.min() + longitudes.max()) / 2 - 180
    row, in_rows = _nearest_on_axis(grid.geometry.latitude, lat)
    column, in_columns = _nearest_on_axis(longitudes, west + (lon - west) % 360)
    return row * np.int32(longitudes.size) + column, in_rows & in_columns | grid.is_global


def _nearest_anywhere(grid: Grid, lat: Doubles, lon: Doubles) -> tuple[Indices, Mask]:
    reach = np.inf if grid.is_global else float(grid.spacing.max())
    nearest, distance = grid.nearest(sphere.unit_vectors(lat, lon), reach=reach)
    nearest = np.minimum(nearest, grid.size - 1)
    return nearest, distance < np.where(
        grid.edge[nearest], CELL_REACH * grid.spacing[nearest], np.inf
    )


class Raster:
    """The grid point nearest to each pixel of a view. Averaging would hide grid-scale noise."""

    def __init__(self, view: MapProjection, grid: Grid) -> None:
        self.view, self.grid = view, grid
        lat, lon = view.places
        on_globe = np.isfinite(lat)
        find = _nearest_in_rows if grid.geometry.form == "regular" else _nearest_anywhere
        self.nearest, self.inside = np.zeros(lat.shape, np.int32), np.zeros(lat.shape, bool)
        self.nearest[on_globe], self.inside[on_globe] = find(grid, lat[on_globe], lon[on_globe])

    def of(self, values: NDArray[Any]) -> Doubles:
        """A field as pixels; NaN outside the grid, and for what is not finite."""
        pixels = values.take(self.nearest).astype(np.float64)
        return np.where(self.inside & np.isfinite(pixels), pixels, np.nan)

    @cached_property
    def cell_pixels(self) -> float:
        """The width of a typical grid cell, in pixels."""
        spacing = self.grid.spacing[self.nearest[self.inside]]
        return float(np.median(spacing)) / self.view.pixel if spacing.size else 1.0
