"""What the checks of wind against mass have in common."""

import numpy as np

from ...core.arrays import Field
from ...core.errors import Unavailable
from ...snapshot.snapshot import Dataset, Snapshot
from ..cells import Cells

COARSEST_SPACING = 450e3  # m; centred differences then miss 14% of the slope of a 3000 km wave
HIGHEST_JUDGED = 10  # hPa; above it tides and breaking gravity waves set their own rules


def require_derivatives(dataset: Dataset) -> None:
    """Raises Unavailable unless the grid is fine enough for horizontal derivatives."""
    if (spacing := min(dataset.grid.zone_spacing)) > COARSEST_SPACING:
        raise Unavailable(
            f"points {spacing / 1e3:.0f} km apart are too coarse for horizontal derivatives; "
            f"send a grid of {COARSEST_SPACING / 1e3:.0f} km or finer"
        )


def require_coriolis(dataset: Dataset) -> None:
    """Raises Unavailable unless derivatives can be taken somewhere away from the equator."""
    require_derivatives(dataset)
    grid, latitude = dataset.grid, dataset.options.min_latitude
    if not np.isfinite(grid.inverse_coriolis(latitude)[~grid.edge]).any():
        raise Unavailable(
            f"no interior point lies {latitude:g} degrees or more from the equator; "
            "lower the option min_latitude to include the tropics"
        )


def inverse_coriolis(snapshot: Snapshot) -> Field:
    """1 / f in s; NaN nearer the equator than the option `min_latitude`."""
    return snapshot.grid.inverse_coriolis(snapshot.options.min_latitude)


def free_of_friction(cells: Cells) -> bool:
    """Whether the level or layer lies between the boundary layer and 10 hPa."""
    return not cells.near_ground and (cells.top or cells.level) >= HIGHEST_JUDGED
