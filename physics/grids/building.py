"""Builds the kind of Grid that suits a set of coordinates."""

from threading import Lock

from ..core.errors import InputError
from ..core.geometry import Geometry
from ..core.memory import Cache
from .curvilinear import CurvilinearGrid
from .grid import Grid
from .points import PointGrid
from .regular import RegularGrid

GRIDS_KEPT = 3  # a forecast, its reference and the truth

_FORMS: dict[str, type[RegularGrid | CurvilinearGrid | PointGrid]] = {
    "regular": RegularGrid,
    "curvilinear": CurvilinearGrid,
    "points": PointGrid,
}
_recent = Cache(GRIDS_KEPT)
_building = Lock()  # so that threads share one grid


def grid_for(geometry: Geometry) -> Grid:
    """The Grid of a geometry. The last few are cached, and shared between threads."""
    if min(geometry.shape) < 3:
        shape = " x ".join(map(str, geometry.shape))
        raise InputError(f"a grid of {shape} points has no interior; send at least 3 x 3")
    with _building:
        return _recent.get_or_compute(
            Grid, geometry.fingerprint, lambda: _FORMS[geometry.form](geometry)
        )
