"""The user's own regimes. A point is in one where all that was given holds."""

from datetime import datetime
from typing import Any

import numpy as np

from ..core.arrays import Mask
from ..core.custom_regimes import Condition, CustomRegime
from ..core.errors import Unavailable
from ..core.memory import Cache
from ..core.places import format_utc, inside, track_position
from ..core.settings import Settings
from ..features.levels import listed
from ..grids.grid import Grid
from ..snapshot.snapshot import Dataset, Snapshot
from .contract import Regime, all_regimes, require

TRACK_RADIUS_KM = 500.0
_areas = Cache(32)


def _fixed_area(grid: Grid, custom: CustomRegime) -> Mask:
    def compute() -> Mask:
        if custom.box:
            return custom.box.contains(grid.latitude, grid.longitude)
        if custom.polygon:
            return inside(custom.polygon, grid.latitude, grid.longitude)
        return np.ones(grid.size, bool)

    return _areas.get_or_compute(grid, (custom.box, custom.polygon), compute)


def _described(condition: Condition, dataset: Dataset) -> str:
    """The condition in words. Raises Unavailable if the dataset lacks its variable or level."""
    require(dataset.forecast, *condition.inputs)
    field = condition.variable
    if condition.level_hpa is not None:
        field += f" at {condition.level_hpa:g} hPa"
        if condition.level_hpa not in (levels := dataset.levels(*condition.inputs)):
            raise Unavailable(f"needs {field}, and the data have it at {listed(levels)}")
    bounds = {"above": condition.above, "below": condition.below}
    text = " and ".join(f"{side} {at:g}" for side, at in bounds.items() if at is not None)
    return f"{field} {text} {condition.units or condition.si_units}"


def _met(condition: Condition, snapshot: Snapshot) -> Mask | None:
    inputs, level = condition.inputs, condition.level_hpa
    if not all(snapshot.forecast.has(name, snapshot.moment, level) for name in inputs):
        return None
    fields = [snapshot.field(name, level) for name in inputs]
    values = np.sqrt(fields[0] ** 2 + fields[1] ** 2) if len(fields) == 2 else fields[0]
    met = np.ones(values.size, bool)
    if condition.above is not None:
        met &= values > condition.in_si(condition.above)
    if condition.below is not None:
        met &= values < condition.in_si(condition.below)
    return met


def define(dataset: Dataset, custom: CustomRegime) -> str:
    """The user's regime in words, with a warning if no time or point of the data is in it."""
    first, last = custom.window
    parts = [
        custom.box and custom.box.describe(),
        custom.polygon and f"inside a polygon of {len(custom.polygon)} vertices",
        custom.track
        and f"within {custom.radius_km or TRACK_RADIUS_KM:g} km of a track of "
        f"{len(custom.track)} positions",
        custom.threshold and _described(custom.threshold, dataset),
        first > datetime.min and f"from {format_utc(first)}",
        last < datetime.max and f"until {format_utc(last)}",
    ]
    text = f"User-defined: {', '.join(part for part in parts if isinstance(part, str))}."
    if not any(custom.covers(moment.valid) for moment in dataset.forecast.moments):
        text += " No valid time of the data lies in that window."
    if not _fixed_area(dataset.grid, custom).any():
        text += " No point of the grid lies in that area."
    return text


def mask(snapshot: Snapshot, custom: CustomRegime) -> Mask | None:
    """The points that meet all of the user's conditions; None if a needed field is absent."""
    grid = snapshot.grid
    found = np.zeros(grid.size, bool)
    if not custom.covers(snapshot.moment.valid):
        return found
    if custom.track:
        reach = 1e3 * (custom.radius_km or TRACK_RADIUS_KM)
        found[grid.within(*track_position(custom.track, snapshot.moment.valid), reach)[0]] = True
    else:
        found |= _fixed_area(grid, custom)
    if not custom.threshold:
        return found
    met = _met(custom.threshold, snapshot)
    return None if met is None else found & met


def as_regime(custom: CustomRegime) -> Regime[Any]:
    """A regime whose thresholds are `custom` itself."""
    return Regime(
        name=custom.name,
        rank=1000,
        description="The user's own.",
        citation="",
        thresholds=CustomRegime,
        define=define,
        mask=mask,
    )


def chosen_regimes(settings: Settings) -> dict[str, Regime[Any]]:
    """The selected and the custom regimes by name, without the implied `all` and `quiet`."""
    built_in = {name: regime for name, regime in all_regimes().items() if settings.wants(name)}
    return built_in | {custom.name: as_regime(custom) for custom in settings.custom_regimes}
