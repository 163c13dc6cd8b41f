"""Faults of storms and of tails, in the same two sets as the other families."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from benchmarks.blind import edits as e
from benchmarks.blind.families import KELVIN, RAIN, TIMES, WIND, WIND10, Family, T
from wxaudit.physics.core.options import Options
from wxaudit.physics.features.storms.centres import find_centres
from wxaudit.physics.forecast.model import Forecast, Moment
from wxaudit.physics.snapshot.snapshot import Dataset, Snapshot
from wxaudit.physics.synthetic.sphere import Points

MASS = ("mslp", "geopotential")
STORM_KM, STORM_DEPTH = 700, 12
SHARE, RATE = (1, "of the area"), (1, "mm a day")


@cache
def _distance_km(forecast: Forecast, moment: Moment) -> np.ndarray | None:
    """From the deepest storm."""
    with np.errstate(all="ignore"):
        centres = find_centres(Snapshot(Dataset(forecast, Options()), moment))
    if not centres or centres[0].depth < STORM_DEPTH:
        return None
    return Points.of(forecast.geometry).distance_km(centres[0].lat, centres[0].lon)


@dataclass(frozen=True)
class InAStorm(Family):
    def fits(self, forecast: Forecast) -> bool:
        low = "mslp" in forecast.variables or max(forecast.variables["geopotential"]) >= 700
        stormy = low and any(_distance_km(forecast, m) is not None for m in forecast.moments)
        return stormy and super().fits(forecast)


def in_the_storm(change: e.Change, km: float = STORM_KM) -> e.Change:
    def spoil(request, size):
        distance, sound = _distance_km(request.source, request.moment), request.read()
        if distance is None:
            return sound
        return sound + np.exp(-((distance / km) ** 4)) * (change(request, size) - sound)

    return spoil


def filled(request, size):
    """Towards the mean of the storm's surroundings."""
    field, distance = request.read(), _distance_km(request.source, request.moment)
    around = np.nanmean(field[(distance > 0.8 * STORM_KM) & (distance < 1.3 * STORM_KM)])
    return around + size * (field - around)


def flattened(request, size):
    return (e.scaled if request.variable in (*WIND, *WIND10) else filled)(request, size)


def _per_day(request):
    return 24 / (request.source.accumulation_hours(request.variable, request.moment) or 24)


def drizzling(request, rate):
    return np.maximum(request.read(), rate / _per_day(request))


def clipped(request, share):
    return np.minimum(field := request.read(), np.nanquantile(field, 1 - share))


def _speed_mapped(request, new_speed):
    field = request.read()
    speed = np.hypot(field, e.other(request, e.PARTNERS[request.variable], request.level))
    return field * new_speed(speed) / np.maximum(speed, 1e-6)


def _squeezed(values, size, beyond=0.7):
    knee = np.nanquantile(values, beyond)
    return np.where(values > knee, knee + size * (values - knee), values)


def speed_clipped(request, share):
    return _speed_mapped(request, lambda s: np.minimum(s, np.nanquantile(s, 1 - share)))


def speed_squeezed(request, size):
    return _speed_mapped(request, lambda speed: _squeezed(speed, size))


def top_squeezed(request, size):
    return _squeezed(request.read(), size)


def less(request, rate):
    return request.read() - rate / _per_day(request)


S, F, X = InAStorm, Family, "extremes"
DEVELOPMENT = (
    S("storm_surface_wind_weak", X, WIND10, in_the_storm(e.scaled), (0.65, 0.8), unit=TIMES),
    S("storm_filled_but_windy", X, ("mslp",), in_the_storm(filled), (0.5, 0.7), unit=TIMES),
    S(
        "storm_flattened",
        X,
        (*MASS, *WIND, *WIND10),
        in_the_storm(flattened),
        (0.5, 0.7),
        unit=TIMES,
    ),
    F("drizzle_everywhere", X, RAIN, drizzling, (1, 0.3), unit=RATE),
    F("heavy_rain_squeezed", X, RAIN, top_squeezed, (0.3, 0.5), unit=TIMES),
    F("surface_wind_clipped", X, WIND10, speed_clipped, (0.1, 0.02), unit=SHARE),
)
TEST = (
    S("storm_surface_wind_strong", X, WIND10, in_the_storm(e.scaled), (1.7, 1.3), unit=TIMES),
    S("storm_winds_weak", X, (*WIND, *WIND10), in_the_storm(e.scaled), (0.55, 0.75), unit=TIMES),
    S("storm_too_deep", X, MASS, in_the_storm(filled), (1.8, 1.4), unit=TIMES),
    S("storm_core_cold", X, T, in_the_storm(e.offset, 300), (-5, -3), unit=KELVIN),
    F("rain_clipped", X, RAIN, clipped, (0.05, 0.01), unit=SHARE),
    F("rain_negative", X, RAIN, less, (1.5, 0.5), unit=RATE),
    F("gales_squeezed", X, WIND10, speed_squeezed, (0.3, 0.6), unit=TIMES),
    F("heat_clipped", X, ("t2m",), clipped, (0.1, 0.02), unit=SHARE),
)
FAMILIES = {"development": DEVELOPMENT, "test": TEST}
