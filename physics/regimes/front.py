"""Fronts: where cyclonic vorticity meets a strong temperature gradient at a low level."""

from pydantic import Field, PositiveFloat

from ..core.arrays import Mask
from ..core.errors import Unavailable
from ..core.strict import StrictModel
from ..features.levels import nearest_level
from ..snapshot.snapshot import Dataset, Snapshot
from .contract import Regime

INPUTS = ("temperature", "u", "v")
LEVEL_TOLERANCE = 100  # hPa, but never as far as the surface layer
SURFACE_LAYER = 975  # hPa


class FrontThresholds(StrictModel):
    """The level, smoothing and frontal index that make a front."""

    index: PositiveFloat = 1
    gradient_k_per_100km: PositiveFloat = 0.45
    level_hpa: PositiveFloat = 900
    smoothing_km: float = Field(100, ge=20, le=2000, description="Twice the Gaussian's sigma.")
    min_latitude: float = Field(20, ge=1, lt=90)


def _level(dataset: Dataset, thresholds: FrontThresholds) -> float:
    lowest = max(SURFACE_LAYER, thresholds.level_hpa)
    aloft = (level for level in dataset.levels(*INPUTS) if level <= lowest)
    if (level := nearest_level(aloft, thresholds.level_hpa, LEVEL_TOLERANCE)) is None:
        raise Unavailable(
            f"needs temperature, u and v at a level near {thresholds.level_hpa:g} hPa"
        )
    return level


def define(dataset: Dataset, thresholds: FrontThresholds) -> str:
    """The regime's definition in words. Raises Unavailable if the dataset cannot show it."""
    level = _level(dataset, thresholds)
    if abs(dataset.grid.latitude).max() < thresholds.min_latitude:
        raise Unavailable(f"needs points poleward of {thresholds.min_latitude:g} degrees")
    return (
        f"Vorticity x |grad T| / (f x {thresholds.gradient_k_per_100km:g} K per 100 km) above "
        f"{thresholds.index:g} at {level:g} hPa, smoothed to {thresholds.smoothing_km:g} km, "
        f"poleward of {thresholds.min_latitude:g} degrees."
    )


def mask(snapshot: Snapshot, thresholds: FrontThresholds) -> Mask | None:
    """The points at which vorticity x |grad T| / f exceeds the threshold."""
    level, grid = _level(snapshot.dataset, thresholds), snapshot.grid
    if level not in snapshot.levels(*INPUTS):
        return None
    # The derivatives are smoothed, since a smoothed field is only piecewise smooth.
    east, north, vorticity = (
        grid.smooth(derivative, 500 * thresholds.smoothing_km)
        for derivative in (
            *grid.gradient(snapshot.field("temperature", level)),
            snapshot.vorticity(level),
        )
    )
    east *= east
    north *= north
    east += north
    east **= 0.5
    east *= vorticity
    east *= grid.inverse_coriolis(thresholds.min_latitude)
    return east > thresholds.index * thresholds.gradient_k_per_100km / 100e3


FRONT = Regime(
    name="front",
    rank=110,
    description="Where cyclonic vorticity meets a strong temperature gradient, low in the air.",
    citation="Parfitt et al. (2017), doi:10.1002/2017GL073662",
    thresholds=FrontThresholds,
    define=define,
    mask=mask,
)
