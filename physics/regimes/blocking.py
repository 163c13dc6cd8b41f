"""Blocking: highs that reverse the meridional gradient of mid-latitude height."""

from typing import Any, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from ..core import sphere
from ..core.arrays import Field as Values
from ..core.arrays import Mask
from ..core.constants import GRAVITY
from ..core.errors import Unavailable
from ..core.memory import Cache
from ..core.strict import StrictModel
from ..features.days import Day, Days, daily, duration_note
from ..features.shapes.meridians import Meridians, meridians
from ..grids.grid import Grid
from ..snapshot.snapshot import Dataset, Snapshot
from .contract import Regime

_blocked_days = Cache(16)


class BlockingThresholds(StrictModel):
    """The belt, height gradients and duration that make a block."""

    level_hpa: PositiveFloat = 500
    min_latitude: float = Field(45, gt=0, lt=90)
    max_latitude: float = Field(70, gt=0, lt=90)
    span_degrees: PositiveFloat = 15
    equatorward_m_per_degree: float = 0
    poleward_m_per_degree: float = -10
    days: int = Field(5, ge=1, le=60, description="1 gives instantaneous blocking.")
    drift_km: float = Field(500, ge=1, le=5000, description="How far off it may be on other days.")

    @model_validator(mode="after")
    def _fits_a_hemisphere(self) -> Self:
        if not self.span_degrees <= self.min_latitude < self.max_latitude <= 90 - self.span_degrees:
            raise ValueError(
                "min_latitude must be under max_latitude, and both at least span_degrees from the "
                "equator and the pole"
            )
        return self


def _meridians(grid: Grid, thresholds: BlockingThresholds) -> Meridians:

    return meridians(
        grid, thresholds.min_latitude, thresholds.max_latitude, thresholds.span_degrees
    )


def define(dataset: Dataset, thresholds: BlockingThresholds) -> str:
    """The regime's definition in words. Raises Unavailable if the dataset cannot show it."""
    belt = f"{thresholds.min_latitude:g} to {thresholds.max_latitude:g} degrees"
    span = f"{thresholds.span_degrees:g} degrees"
    if thresholds.level_hpa not in dataset.levels("geopotential"):
        raise Unavailable(f"needs geopotential at {thresholds.level_hpa:g} hPa")
    if not _meridians(dataset.grid, thresholds).points.size:
        raise Unavailable(f"needs a grid that reaches {span} north and south of a point at {belt}")
    duration = duration_note(
        dataset,
        thresholds.days,
        f"The daily mean must be blocked within {thresholds.drift_km:g} km for {thresholds.days} "
        "days in a row.",
        f"Instantaneous, for want of {thresholds.days} days in a row.",
    )
    return (
        f"At {belt}, {thresholds.level_hpa:g} hPa height that changes poleward by more than "
        f"{thresholds.equatorward_m_per_degree:g} m a degree over the {span} equatorward and by "
        f"less than {thresholds.poleward_m_per_degree:g} over the {span} poleward. "
        + ("" if dataset.grid.is_global else "Only where the grid reaches that far. ")
        + (duration if thresholds.days > 1 else "Instantaneous.")
    )


def _blocked(grid: Grid, geopotential: Values, thresholds: BlockingThresholds) -> Mask:
    table, scale = _meridians(grid, thresholds), GRAVITY * thresholds.span_degrees
    equatorward, poleward = table.rises(grid, geopotential)
    reversed_ = equatorward > scale * thresholds.equatorward_m_per_degree
    reversed_ &= poleward < scale * thresholds.poleward_m_per_degree
    found = np.zeros(grid.size, bool)
    found[table.points[reversed_]] = True
    return found


def _blocked_on(dataset: Dataset, day: Day, thresholds: BlockingThresholds) -> tuple[Mask, Any]:
    """Where the day's mean is blocked, and a search tree of those points."""
    forecast, grid, level = dataset.forecast, dataset.grid, thresholds.level_hpa
    found = np.zeros(grid.size, bool)
    if moments := [moment for moment in day if forecast.has("geopotential", moment, level)]:
        mean = daily((forecast.read("geopotential", moment, level) for moment in moments), "mean")
        found = _blocked(grid, mean, thresholds)
    return found, sphere.search_tree(grid.position[found])


def mask(snapshot: Snapshot, thresholds: BlockingThresholds) -> Mask | None:
    """The points with a reversed height gradient, which must last if the run is long enough."""
    dataset, grid = snapshot.dataset, snapshot.grid
    if thresholds.level_hpa not in snapshot.levels("geopotential"):
        return None

    def holds(day: Day, points: Mask) -> Mask:
        blocked, tree = _blocked_days.get_or_compute(
            dataset, day, lambda: _blocked_on(dataset, day, thresholds)
        )
        near, outside = points & blocked, np.flatnonzero(points & ~blocked)
        reach = 1e3 * thresholds.drift_km / grid.radius
        near[outside] = tree.query(grid.position[outside], distance_upper_bound=reach)[0] <= reach
        return near

    found = _blocked(grid, snapshot.field("geopotential", thresholds.level_hpa), thresholds)
    days = Days(dataset.timeline.run(snapshot.moment))
    if not days.hold(thresholds.days):
        return found
    return days.lasting(days.number(snapshot.moment), found, thresholds.days, holds)


BLOCKING = Regime(
    name="blocking",
    rank=120,
    description="Under highs that reverse the mid-latitude westerlies.",
    citation="After Tibaldi and Molteni (1990), doi:10.3402/tellusa.v42i3.11882",
    thresholds=BlockingThresholds,
    define=define,
    mask=mask,
    needs_room=True,
)
