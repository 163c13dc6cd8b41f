"""The Earth's terrain at 0.25 degree, for files that have none. `data/NOTICE` gives the source.

It only leaves points out of a judgement, or sorts them into land and sea, so it does no harm
on an idealised planet.
"""

from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Doubles, Field, Indices, Mask
from ..core.constants import STANDARD_PRESSURE, STANDARD_TEMPERATURE
from ..core.memory import Cache
from ..equations.hydrostatics import pressure_below
from .grid import Grid

CELLS_PER_DEGREE, METRES_PER_UNIT = 4, 25
MOUNTAIN_RELIEF = 400  # m, from the lowest to the highest cell nearby
NEARBY = 5  # cells across, about 140 km
COAST = (0, 0), (0.75, 0), (-0.75, 0), (0, 1), (0, -1)  # degrees north and east

_on_grids = Cache(3)


@cache
def _heights() -> NDArray[np.uint8]:
    with (files(__package__) / "data" / "elevation.npz").open("rb") as file:
        return np.asarray(np.load(file)["height"])


@cache
def _mountains() -> Mask:
    from scipy.ndimage import maximum_filter, minimum_filter

    most, least = (
        f(_heights(), NEARBY, mode=("nearest", "wrap")) for f in (maximum_filter, minimum_filter)
    )
    return np.asarray(most - least > MOUNTAIN_RELIEF / METRES_PER_UNIT)


def _cells(latitude: Doubles, longitude: Doubles) -> tuple[Indices, Indices]:
    rows = ((latitude + 90) * CELLS_PER_DEGREE).astype(np.int32).clip(0, 180 * CELLS_PER_DEGREE - 1)
    return rows, np.floor(longitude * CELLS_PER_DEGREE).astype(np.int32) % (360 * CELLS_PER_DEGREE)


def elevation_at(latitude: Doubles, longitude: Doubles) -> Field:
    """The height of the ground in m, at places that are given in degrees."""
    return _heights()[_cells(latitude, longitude)] * np.float32(METRES_PER_UNIT)


def sampled_elevation(grid: Grid) -> Field:
    """The height of the ground in m, at the points of `Grid.sample`."""
    return _on_grids.get_or_compute(grid, "elevation", lambda: elevation_at(*_sample(grid)))


def sampled_mountains(grid: Grid) -> Mask:
    """True at the points of `Grid.sample` that lie among mountains or beside them."""
    return _on_grids.get_or_compute(grid, "mountains", lambda: _mountains()[_cells(*_sample(grid))])


def sampled_sea(grid: Grid) -> Field:
    """At `Grid.sample`: 1 on the open sea, 0 inland, and between them along low coasts."""

    def compute() -> Field:
        latitude, longitude = _sample(grid)
        around = [elevation_at(latitude + y, longitude + x) == 0 for y, x in COAST]
        return np.asarray(np.mean(around, axis=0), np.float32)

    return _on_grids.get_or_compute(grid, "sea", compute)


def _sample(grid: Grid) -> tuple[Doubles, Doubles]:
    return grid.latitude[grid.sample], grid.longitude[grid.sample]


def standard_surface_pressure(height: Field) -> Field:
    """The standard atmosphere's pressure in Pa on ground of some height in m."""
    sea = np.full_like(height, STANDARD_PRESSURE), np.full_like(height, STANDARD_TEMPERATURE)
    return np.asarray(pressure_below(*sea, -height))
