"""From coordinates to the Grid that suits them."""

from threading import Lock

from wxaudit.physics.core.errors import InputError
from wxaudit.physics.core.geometry import Geometry
from wxaudit.physics.grids.curvilinear import CurvilinearGrid
from wxaudit.physics.grids.grid import Grid
from wxaudit.physics.grids.points import PointGrid
from wxaudit.physics.grids.regular import RegularGrid

GRIDS_KEPT = 3  # a forecast, its reference and the truth

_FORMS: dict[str, type[RegularGrid | CurvilinearGrid | PointGrid]] = {
    "regular": RegularGrid,
    "curvilinear": CurvilinearGrid,
    "points": PointGrid,
}
_recent: dict[str, Grid] = {}
_lock = Lock()


def grid_for(geometry: Geometry) -> Grid:
    if min(geometry.shape) < 3:
        shape = " x ".join(map(str, geometry.shape))
        raise InputError(f"a grid of {shape} points has no interior; send at least 3 x 3")
    with _lock:
        grid = _recent.pop(geometry.fingerprint, None) or _FORMS[geometry.form](geometry)
        _recent[geometry.fingerprint] = grid
        if len(_recent) > GRIDS_KEPT:
            del _recent[next(iter(_recent))]
    return grid
