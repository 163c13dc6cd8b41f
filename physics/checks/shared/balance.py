"""What the checks of wind against mass have in common."""

import numpy as np

from ...core.arrays import Field
from ...core.errors import Unavailable
from ...core.settings import Settings
from ...forecast.model import Forecast
from ...grids.grid import Grid
from ...snapshot.snapshot import Snapshot

COARSEST_SPACING = 450e3  # m; centred differences then miss 14% of the slope of a 3000 km wave


def require_derivatives(forecast: Forecast, grid: Grid, options: Settings) -> None:
    if (spacing := min(grid.zone_spacing)) > COARSEST_SPACING:
        raise Unavailable(
            f"points {spacing / 1e3:.0f} km apart are too coarse for horizontal derivatives; "
            f"send a grid of {COARSEST_SPACING / 1e3:.0f} km or finer"
        )


def require_coriolis(forecast: Forecast, grid: Grid, options: Settings) -> None:
    require_derivatives(forecast, grid, options)
    if not np.isfinite(grid.inverse_coriolis(options.min_latitude)[~grid.edge]).any():
        raise Unavailable(
            f"no interior point lies {options.min_latitude:g} degrees or more from the equator; "
            "lower the option min_latitude to include the tropics"
        )


def balanced_wind(snapshot: Snapshot, potential: Field) -> tuple[Field, Field]:
    """k x grad(potential) / f, NaN nearer the equator than the option `min_latitude`."""
    east, north = snapshot.grid.gradient(potential)
    inverse_f = snapshot.grid.inverse_coriolis(snapshot.options.min_latitude)
    return -inverse_f * north, inverse_f * east
