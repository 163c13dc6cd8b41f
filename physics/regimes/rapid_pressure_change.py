"""Rapid pressure change: where sea-level pressure rises or falls fast."""

import numpy as np
from pydantic import PositiveFloat

from ..core.arrays import Field, Mask
from ..core.errors import Unavailable
from ..core.strict import StrictModel
from ..snapshot.snapshot import Dataset, Snapshot
from .contract import Regime, require


class PressureChangeThresholds(StrictModel):
    """The rate that counts as rapid, and the longest step that can show it."""

    hpa_per_hour: PositiveFloat = 1
    longest_step_hours: PositiveFloat = 24


def define(dataset: Dataset, thresholds: PressureChangeThresholds) -> str:
    """The regime's definition in words. Raises Unavailable if the dataset cannot show it."""
    require(dataset.forecast, "mslp")
    step = dataset.timeline.shortest_step_hours
    if step is None or step > thresholds.longest_step_hours:
        raise Unavailable(f"needs two times at most {thresholds.longest_step_hours:g} h apart")
    return (
        f"Sea-level pressure changing by {thresholds.hpa_per_hour:g} hPa an hour or more since the "
        f"step before ({step:g} h), or at the first time until the step after."
    )


def mask(snapshot: Snapshot, thresholds: PressureChangeThresholds) -> Mask | None:
    """The points at which pressure changed fast since the last step, or else until the next."""
    for other in (snapshot.neighbour(-1), snapshot.neighbour(1)):
        if other and other.has("mslp") and snapshot.has("mslp"):
            hours = abs(snapshot.hours_until(other))
            if hours <= thresholds.longest_step_hours:
                change: Field = np.abs(other.field("mslp") - snapshot.field("mslp"))
                return change >= 100 * thresholds.hpa_per_hour * hours
    return None


RAPID_PRESSURE_CHANGE = Regime(
    name="rapid_pressure_change",
    rank=40,
    description="Where sea-level pressure rises or falls fast.",
    citation="wxaudit's own definition",
    thresholds=PressureChangeThresholds,
    define=define,
    mask=mask,
)
