"""What counts as a cyclone, a tropical one and an explosive one."""

from pydantic import Field, PositiveFloat, PositiveInt

from ...core.errors import Unavailable
from ...core.strict import StrictModel
from ...forecast.model import Forecast
from ...snapshot.snapshot import Dataset
from ..levels import Layer, nearest_level

LEVEL_TOLERANCE = 50  # hPa
HIGHEST_PROXY_LEVEL = 700  # hPa; a low above it need not reach the ground
METRES_PER_HPA = 8.0  # of height, near sea level


class CycloneThresholds(StrictModel):
    """What counts as a cyclone, and how cyclones are tracked."""

    radius_km: float = Field(500, gt=0, le=5000)
    contour_hpa: PositiveFloat = 2
    contour_m: PositiveFloat = 16
    warm_core_share: float = Field(
        0.5, gt=0, le=1, description="Of the contour, which is enough under a warm core."
    )
    closed_within_km: float = Field(670, gt=0, le=5000)
    smoothing_km: float = Field(50, ge=10, le=1000)
    highest_terrain_m: float = 1000
    fastest_track_kmh: PositiveFloat = 130
    most_centres: PositiveInt = Field(300, description="At one time; noise can make thousands.")
    match_within_km: PositiveFloat = Field(500, description="Of the reference's storm.")


def tracked_field(forecast: Forecast) -> tuple[str, float | None]:
    """The variable and level in which cyclones are looked for."""
    if "mslp" in forecast.variables:
        return "mslp", None
    levels = forecast.variables.get("geopotential", ())
    if not levels or levels[0] < HIGHEST_PROXY_LEVEL:
        raise Unavailable(f"needs mslp, or geopotential at {HIGHEST_PROXY_LEVEL} hPa or below")
    return "geopotential", levels[0]


class TropicalThresholds(Layer):
    """What counts as the warm core of a tropical cyclone."""

    max_latitude: float = Field(50, gt=0, le=90)
    bottom_hpa: PositiveFloat = 500
    top_hpa: PositiveFloat = 300
    core_within_km: PositiveFloat = 110
    contour_m: PositiveFloat = 6
    closed_within_km: PositiveFloat = 720


def core_layer(dataset: Dataset, thresholds: TropicalThresholds) -> tuple[float, float]:
    """The bottom and top, in hPa, of the layer whose thickness shows a warm core."""
    bottom, top = (
        nearest_level(dataset.levels("geopotential"), wanted, LEVEL_TOLERANCE)
        for wanted in (thresholds.bottom_hpa, thresholds.top_hpa)
    )
    if bottom is None or top is None or bottom == top:
        raise Unavailable(
            f"needs geopotential near {thresholds.bottom_hpa:g} and {thresholds.top_hpa:g} hPa"
        )
    return bottom, top


class ExplosiveThresholds(StrictModel):
    """How fast, and over how long, an explosive cyclone must deepen."""

    bergerons: PositiveFloat = 1
    window_hours: float = Field(24, gt=0, le=240)
    shortest_window_hours: PositiveFloat = 6
    min_latitude: float = Field(20, gt=0, le=90, description="Lower latitudes count as this one.")
