"""Built-in limits of the balance checks. docs/verdicts.md derives each one."""

from math import log, radians, sin

from wxaudit.physics.checks.contract import Place

HIGHEST_JUDGED = 10  # hPa; above it tides and breaking gravity waves set their own rules
STORM_AREA = 6e11  # m2; a smaller area may be all eye wall, or one mountain wave
CONTINENT_AREA = 1e13  # m2; it holds troughs and ridges both


def _depth(place: Place) -> float:
    return log(place.level / place.top) if place.level and place.top else 0


def _free_of_friction(place: Place) -> bool:
    return not place.near_ground and (place.top or place.level or 0) >= HIGHEST_JUDGED


def _is_average_weather(place: Place) -> bool:
    return place.regime in ("all", "quiet") and place.area >= CONTINENT_AREA


def hydrostatic_limit(place: Place) -> float | None:
    """The trapezoid rule's error over a sharp tropopause, plus unknown humidity."""
    if place.band != "all" or (place.top or 0) < HIGHEST_JUDGED:
        return None
    return (6 if place.near_ground else 3) + 14 * _depth(place)


def geostrophic_limit(place: Place) -> float | None:
    """U^2 / (f R) for a jet in a tight trough, or over a continent for an ordinary one."""
    if place.band != "synoptic" or place.area < STORM_AREA or not _free_of_friction(place):
        return None
    tropics = max(1, sin(radians(20)) / sin(radians(place.min_latitude)))
    return (18 if _is_average_weather(place) else 45) * tropics


def thermal_wind_limit(place: Place) -> float | None:
    limit = geostrophic_limit(place)
    return limit and limit * (1 + _depth(place))


def gradient_wind_limit(place: Place) -> float | None:
    """Above 500 hPa the circulation is no longer centred over the surface low."""
    judged = (place.level or 0) >= 500 and _free_of_friction(place) and place.area >= STORM_AREA / 2
    return 15 if judged else None


def _regression_limit(place: Place, continental: float, regional: float) -> float | None:
    lowest = 850 if place.knows_terrain else 500  # hPa; a plateau may hide the levels between
    if not (200 <= (place.level or 0) <= 850 and place.min_latitude >= 15) or place.near_ground:
        return None
    if _is_average_weather(place) and (place.level or 0) <= lowest:
        return continental
    return regional if place.regime == "all" and place.area >= 1.5 * STORM_AREA else None


def gain_limit(place: Place) -> float | None:
    """Wind can reach twice the geostrophic only in the tightest ridge, never on average."""
    return _regression_limit(place, 1.5, 1.7)


def angle_limit(place: Place) -> float | None:
    """Mean flow 20 degrees across the contours would double the wind in six hours."""
    return _regression_limit(place, 20, 75)
