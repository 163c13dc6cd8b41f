"""Cuts forecasts to the area that they share, on their own points."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ...core import sphere
from ...core.arrays import Field, Mask
from ...core.geometry import Geometry
from ...forecast.model import Forecast, Moment
from ...forecast.view import View
from ...grids.building import grid_for
from ...grids.grid import Grid
from ...grids.remap import remap

FEWEST_POINTS = 25
ON_THE_RIM = 0.1  # of a spacing


def _span(kept: Mask) -> NDArray[np.intp]:
    """The lines that are kept, in one stretch, which on a global grid may run over its end."""
    lines = np.flatnonzero(kept)
    gaps = np.flatnonzero(np.diff(lines) > 1)
    return np.roll(lines, -1 - gaps[0]) if gaps.size == 1 and kept[0] and kept[-1] else lines


class Cropped(View):
    """The points of a forecast that are `inside`, or the rows and columns that hold those."""

    def __init__(self, source: Forecast, inside: Mask) -> None:
        super().__init__(source)
        whole = source.geometry
        if whole.form == "points":
            self._points = np.flatnonzero(inside)
            latitude, longitude = whole.latitude[inside], whole.longitude[inside]
        else:
            inside = inside.reshape(whole.shape)
            rows, columns = (
                np.flatnonzero(inside.any(axis=1)),
                _span(np.asarray(inside.any(axis=0))),
            )
            block = np.ix_(rows, columns)
            self._points = np.arange(whole.size).reshape(whole.shape)[block].ravel()
            north, east = (rows, columns) if whole.form == "regular" else (block, block)
            latitude, longitude = whole.latitude[north], whole.longitude[east]
        self.geometry = Geometry(whole.form, latitude, longitude, whole.radius)

    def read(self, variable: str, moment: Moment, level: float | None = None) -> Field:
        return super().read(variable, moment, level)[self._points]

    def known_gaps(self, variable: str, moment: Moment, level: float | None = None) -> Mask | None:
        gaps = self.source.known_gaps(variable, moment, level)
        return None if gaps is None else gaps[self._points]


def _covered(grid: Grid, other: Grid) -> Mask:
    """The points of a grid that lie within the other's rim, or on it."""
    mapping = remap(other, grid)
    if mapping.identical or other.is_global:
        return mapping.inside
    apart = grid.radius * sphere.angle(grid.position, other.position[mapping.nearest])
    is_near = apart < ON_THE_RIM * other.spacing[mapping.nearest]
    return np.asarray(mapping.inside & (is_near | ~other.edge[mapping.nearest]))


def cropped_to_common_area(forecasts: Mapping[str, Forecast]) -> dict[str, Forecast]:
    """Those that reach beyond another, cut. None is, if they share too few points to audit."""
    if len({forecast.geometry.fingerprint for forecast in forecasts.values()}) < 2:
        return {}
    grids = {name: grid_for(forecast.geometry) for name, forecast in forecasts.items()}
    inside = {
        name: np.logical_and.reduce([_covered(grid, other) for other in grids.values()])
        for name, grid in grids.items()
    }
    if min(map(np.count_nonzero, inside.values())) < FEWEST_POINTS:
        return {}
    return {name: Cropped(forecasts[name], own) for name, own in inside.items() if not own.all()}
