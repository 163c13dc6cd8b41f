"""What the built-in limits of several checks depend on."""

from math import log

from ..contract import Place

HIGHEST_JUDGED = 10  # hPa; above it tides and breaking gravity waves set their own rules
STORM_AREA = 6e11  # m2; a smaller area may be all eye wall, or one mountain wave
CONTINENT_AREA = 1e13  # m2; it holds troughs and ridges both


def log_depth(place: Place) -> float:
    return log(place.level / place.top) if place.level and place.top else 0


def free_of_friction(place: Place) -> bool:
    return not place.near_ground and (place.top or place.level or 0) >= HIGHEST_JUDGED


def is_average_weather(place: Place) -> bool:
    return place.regime in ("all", "quiet") and place.area >= CONTINENT_AREA
