"""Cyclones: the surroundings of closed lows."""

from collections.abc import Iterable

from ..core.arrays import Mask
from ..features.storms.criteria import CycloneThresholds, tracked_field
from ..snapshot.snapshot import Dataset, Snapshot
from ..snapshot.tracks import Centre
from .contract import Regime


def define(dataset: Dataset, thresholds: CycloneThresholds) -> str:
    """The regime's definition in words. Raises Unavailable if the dataset cannot show it."""
    _, level = tracked_field(dataset.forecast)
    field, contour = (
        ("sea-level pressure", f"{thresholds.contour_hpa:g} hPa")
        if level is None
        else (f"{level:g} hPa height", f"{thresholds.contour_m:g} m")
    )
    terrain = (
        f"not on terrain above {thresholds.highest_terrain_m:g} m"
        if dataset.knows_terrain
        else "on any terrain, since its height is not given"
    )
    return (
        f"Within {thresholds.radius_km:g} km of a minimum of {field} that a +{contour} contour "
        f"closes within {thresholds.closed_within_km:g} km, after Gaussian smoothing "
        f"(sigma {thresholds.smoothing_km:g} km). Under a warm core, "
        f"{thresholds.warm_core_share:g} of that contour is enough, and a low on the grid's rim "
        f"counts if its isobars curve round it; {terrain}; at most "
        f"{thresholds.most_centres} at one time."
    )


def around(snapshot: Snapshot, centres: Iterable[Centre]) -> Mask | None:
    """The points near these centres; None if the snapshot lacks the field that is tracked."""
    variable, level = tracked_field(snapshot.forecast)
    was_searched = snapshot.forecast.has(variable, snapshot.moment, level)
    return snapshot.around(centres) if was_searched else None


def mask(snapshot: Snapshot, thresholds: CycloneThresholds) -> Mask | None:
    """The points within the cyclone radius of any centre."""
    return around(snapshot, snapshot.centres)


CYCLONE = Regime(
    name="cyclone",
    rank=10,
    description="Around closed lows, which are tracked through time.",
    citation="Ullrich et al. (2021), doi:10.5194/gmd-14-5023-2021",
    thresholds=CycloneThresholds,
    define=define,
    mask=mask,
    uses_storms=True,
)
