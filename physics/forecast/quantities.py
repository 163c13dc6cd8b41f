"""What a stored variable can hold: the canonical variables, and what they are made from."""

from dataclasses import dataclass

from ..core.variables import STATIC

ALOFT = {
    "geopotential": "geopotential",
    "geometric_height": "height",
    "temperature": "temperature",
    "potential_temperature": "temperature",
    "dew_point": "temperature",
    "u": "speed",
    "v": "speed",
    "wind_speed": "speed",
    "wind_from_direction": "angle",
    "w": "speed",
    "omega": "pressure_tendency",
    "specific_humidity": "mass_fraction",
    "mixing_ratio": "mass_fraction",
    "cloud_water": "mass_fraction",
    "cloud_ice": "mass_fraction",
    "relative_humidity": "fraction",
    "pressure": "pressure",
}
AT_SURFACE = {
    "mslp": "pressure",
    "surface_pressure": "pressure",
    "log_surface_pressure": "logarithm",
    "t2m": "temperature",
    "d2m": "temperature",
    "u10": "speed",
    "v10": "speed",
    "wind_speed_10m": "speed",
    "wind_from_direction_10m": "angle",
    "orography": "height",
    "land_fraction": "fraction",
}
RAINS = ("precipitation", "convective_rain", "large_scale_rain")
WATER_FLOWS = (*RAINS, "evaporation")
ENERGY_FLOWS = (
    "surface_sensible_heat",
    "surface_latent_heat",
    *(
        f"{place}_{part}"
        for place in ("top", "surface")
        for part in (
            *("net_radiation", "net_solar", "net_thermal"),
            *("solar_down", "solar_up", "thermal_down", "thermal_up"),
        )
    ),
)
FLOWS = dict.fromkeys(WATER_FLOWS, "water") | dict.fromkeys(ENERGY_FLOWS, "energy")
DIMENSIONS = ALOFT | AT_SURFACE | FLOWS
"""Each quantity's kind of unit."""

WINDS = ("u", "v", "u10", "v10")
SPEED_AND_DIRECTION = {
    ("u", "v"): ("wind_speed", "wind_from_direction"),
    ("u10", "v10"): ("wind_speed_10m", "wind_from_direction_10m"),
}
"""For each pair of wind components, the speed and direction that can stand in for it."""
AT_HEIGHT = {
    ("temperature", 2): "t2m",
    ("dew_point", 2): "d2m",
    ("u", 10): "u10",
    ("v", 10): "v10",
    ("wind_speed", 10): "wind_speed_10m",
    ("wind_from_direction", 10): "wind_from_direction_10m",
}
ON_GROUND = {"geopotential": "orography", "pressure": "surface_pressure"}
CANONICAL_OF = {
    "geometric_height": "geopotential",
    "potential_temperature": "temperature",
    "w": "omega",
    "mixing_ratio": "specific_humidity",
    "relative_humidity": "specific_humidity",
    "log_surface_pressure": "surface_pressure",
    "wind_speed": "u",
    "wind_from_direction": "v",
    "wind_speed_10m": "u10",
    "wind_from_direction_10m": "v10",
}
"""For each other form of a variable, the canonical variable that is computed from it."""


def is_state(quantity: str) -> bool:
    """Whether a quantity is instantaneous and changes with time, so that a gap in it is damage."""
    return quantity not in FLOWS and quantity not in STATIC


@dataclass(frozen=True)
class Meaning:
    """What a variable holds, and what its producer's habits add to its labels."""

    quantity: str
    units: str = ""  # taken where the file states none
    label_is_false: bool = False  # `units` holds even where the file states others
    rank: int = 0  # the lowest wins where two variables hold the same field
    sign: int = 1  # 0 where producers differ, so that the values must tell
    offset: float = 0.0  # added to the values in SI units
    is_fixed: bool = False  # the height of a model level, which holds at every time
    level_hpa: float | None = None
    height_m: float | None = None  # above the ground
    frame: str | None = None  # of a wind that is known to be "earth" or "grid"
    likely_frame: str | None = None  # holds only where the data cannot be tested
    accumulation: str | float | None = None  # "start", "step" or hours
    likely_accumulation: str | float = "step"  # also "buckets"; unless the totals keep growing
    over_ice: bool = False  # relative humidity is over ice in cold air
    note: str = ""  # for the assumptions
