"""Jets: the columns under strong upper-level wind."""

import numpy as np
from pydantic import PositiveFloat

from ..core.arrays import Mask
from ..core.errors import Unavailable
from ..core.pointwise import mark_long
from ..features.levels import Layer, listed
from ..snapshot.snapshot import Dataset, Snapshot
from .contract import Regime


class JetThresholds(Layer):
    """The layer and the wind speed that make a jet."""

    speed_ms: PositiveFloat = 40
    bottom_hpa: PositiveFloat = 400
    top_hpa: PositiveFloat = 100


def define(dataset: Dataset, thresholds: JetThresholds) -> str:
    """The regime's definition in words. Raises Unavailable if the dataset cannot show it."""
    if not (levels := thresholds.among(dataset.levels("u", "v"))):
        raise Unavailable(
            f"needs u and v at a level from {thresholds.bottom_hpa:g} to {thresholds.top_hpa:g} hPa"
        )
    return f"Wind of {thresholds.speed_ms:g} m/s or more at any of {listed(levels)}."


def mask(snapshot: Snapshot, thresholds: JetThresholds) -> Mask | None:
    """The points at which the wind reaches the threshold at any level of the layer."""

    if not (levels := thresholds.among(snapshot.levels("u", "v"))):
        return None
    found = np.zeros(snapshot.grid.size, bool)
    for level in levels:
        u, v = snapshot.field("u", level), snapshot.field("v", level)
        mark_long(found, u, v, float(thresholds.speed_ms))
    return found


JET = Regime(
    name="jet",
    rank=100,
    description="The columns under a jet stream.",
    citation="Manney et al. (2011), doi:10.5194/acp-11-6115-2011",
    thresholds=JetThresholds,
    define=define,
    mask=mask,
)
