"""Gales: where the 10 m wind reaches gale force."""

import numpy as np
from pydantic import PositiveFloat

from ..core.arrays import Mask
from ..core.pointwise import mark_long
from ..core.strict import StrictModel
from ..snapshot.snapshot import Dataset, Snapshot
from .contract import Regime, require


class GaleThresholds(StrictModel):
    """The 10 m wind speed that makes a gale."""

    speed_ms: PositiveFloat = 17.2


def define(dataset: Dataset, thresholds: GaleThresholds) -> str:
    """The regime's definition in words. Raises Unavailable if the dataset cannot show it."""
    require(dataset.forecast, "u10", "v10")
    return f"10 m wind of {thresholds.speed_ms:g} m/s or more, not counting gusts."


def mask(snapshot: Snapshot, thresholds: GaleThresholds) -> Mask | None:
    """The points at which the 10 m wind reaches the threshold."""

    if not snapshot.has("u10", "v10"):
        return None
    found = np.zeros(snapshot.grid.size, bool)
    mark_long(found, snapshot.field("u10"), snapshot.field("v10"), float(thresholds.speed_ms))
    return found


GALE = Regime(
    name="gale",
    rank=50,
    description="Where the 10 m wind reaches gale force.",
    citation="Force 8 on the Beaufort scale",
    thresholds=GaleThresholds,
    define=define,
    mask=mask,
)
