"""Tropical cyclones: the surroundings of lows with a warm core aloft."""

from ..core.arrays import Mask
from ..features.storms.criteria import TropicalThresholds, core_layer, tracked_field
from ..snapshot.snapshot import Dataset, Snapshot
from . import cyclone
from .contract import Regime


def define(dataset: Dataset, thresholds: TropicalThresholds) -> str:
    """The regime's definition in words. Raises Unavailable if the dataset cannot show it."""
    tracked_field(dataset.forecast)
    bottom, top = core_layer(dataset, thresholds)
    return (
        f"Around a cyclone within {thresholds.max_latitude:g} degrees of the equator that has a "
        f"maximum of {top:g}-{bottom:g} hPa thickness within {thresholds.core_within_km:g} km, "
        f"enclosed in every direction by a contour {thresholds.contour_m:g} m lower within "
        f"{thresholds.closed_within_km:g} km."
    )


def mask(snapshot: Snapshot, thresholds: TropicalThresholds) -> Mask | None:
    """The points around the cyclones that have a warm core."""
    layer = core_layer(snapshot.dataset, thresholds)
    if not set(layer) <= set(snapshot.levels("geopotential")):
        return None
    warm = [centre for centre in snapshot.centres if centre.warm_core]
    return cyclone.around(snapshot, warm)


TROPICAL_CYCLONE = Regime(
    name="tropical_cyclone",
    rank=30,
    description="Around cyclones with a warm core aloft.",
    citation="Ullrich et al. (2021), doi:10.5194/gmd-14-5023-2021",
    thresholds=TropicalThresholds,
    define=define,
    mask=mask,
    uses_storms=True,
)
