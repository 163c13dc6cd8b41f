"""Rain, humidity and ascent against each other.

Rain falls from air that is near saturation and rising, and no faster than the air brings water.
Each mean is weighted by the rain, so it describes the places that the rain falls on.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...core.arrays import Doubles, Field, Mask
from ...core.errors import Unavailable
from ...core.settings import Settings
from ...equations import saturation
from ...forecast.model import Forecast
from ...grids.grid import Grid
from ...snapshot.snapshot import Snapshot
from ..contract import Check, LevelBarrier, Metric, Residual
from ..ranges import GLOBE, Range, Scope, within
from ..readings import Symptom
from .sampling import (
    NAN,
    Sums,
    correlation,
    flag,
    variance,
)

CLOUD_LEVELS = 870, 480  # hPa
ICE_FORMS, ICE_GAIN = 263, np.float32(0.01)  # K, and the share that each kelvin less adds
NEAR_SATURATION = 80.0  # per cent
DESERT_BELT = 12, 42  # degrees of latitude
LEAST_RAIN = 0.7  # mm/day; less may be a few showers, which have gone by the end of the window
LEAST_GLOBAL_RAIN, TRACE = 1.7, 0.02  # mm/day; the Earth has 2.7 to 3
LONGEST_WINDOW = 12.0  # hours; by the end of a longer one the weather has moved on
LEAST_PATCHINESS = 1.0  # per cent, from point to point; smoother humidity is prescribed
CLOUDS, LEAST_CLOUD = ("cloud_water", "cloud_ice"), 1.0  # mg/kg, as a mean
AIR = ("specific_humidity", "temperature")


def require(forecast: Forecast, grid: Grid, options: Settings) -> None:
    if not ("precipitation" in forecast.variables or forecast.variables.keys() >= {*AIR}):
        raise Unavailable("needs precipitation, or specific_humidity and temperature")


def _relative_humidity(snapshot: Snapshot, level: float) -> Field:
    """In per cent: over ice where it is cold enough for clouds to be of ice."""
    humidity, kelvin = (snapshot.sampled(name, level) for name in AIR)
    vapour = humidity * np.float32(100 * level) / (0.622 + 0.378 * humidity)
    over_water = 100 * vapour / saturation.over_water(kelvin)
    return np.asarray(over_water * (1 + ICE_GAIN * np.clip(ICE_FORMS - kelvin, 0, 30)))


def _mean_of(fields: list[Field]) -> Field:
    """Of those that are above ground."""
    known = sum((~np.isnan(field)).astype(np.float32) for field in fields)
    return np.asarray(sum(np.nan_to_num(field) for field in fields) / known, np.float32)


def evaluate(snapshot: Snapshot) -> Iterator[Residual | LevelBarrier]:
    hours = None
    if snapshot.has("precipitation"):
        hours = snapshot.forecast.accumulation_hours("precipitation", snapshot.moment)
    rain = snapshot.sampled("precipitation") * np.float32(24 / hours) if hours else None
    if rain is not None:
        yield Residual((rain,), metric="rain", sampled=True)
    humid, rising = [], []
    for level in sorted({*snapshot.levels(*AIR), *snapshot.levels("omega")}, reverse=True):
        if CLOUD_LEVELS[1] <= level <= CLOUD_LEVELS[0]:
            yield LevelBarrier(level)
            if level in snapshot.levels(*AIR):
                humid.append(_relative_humidity(snapshot, level))
                for name in (name for name in CLOUDS if level in snapshot.levels(name)):
                    cloud = np.maximum(snapshot.sampled(name, level), 0) * np.float32(1e6)
                    yield replace(_paired("cloud", cloud, humid[-1]), level=level, variable=name)
            if level in snapshot.levels("omega"):
                rising.append(-snapshot.sampled("omega", level))
    air = {name: _mean_of(f) for name, f in (("humidity", humid), ("ascent", rising)) if f}
    if humid:
        wettest = np.fmax.reduce(humid)
        yield Residual((air["humidity"],), sampled=True)
        latitude = np.abs(snapshot.grid.sampled(snapshot.grid.latitude))
        cloudy = (latitude < DESERT_BELT[0]) | (latitude > DESERT_BELT[1])
        moist = np.where(cloudy & ~np.isnan(wettest), flag(wettest > NEAR_SATURATION), NAN)
        parts = {"patchiness": (np.abs(np.diff(wettest, 2, prepend=NAN, append=NAN)),)}
        yield Residual((moist,), metric="near_saturation", parts=parts, sampled=True)
    if humid and rising:
        yield _paired("lift", air["humidity"], air["ascent"])
    if rain is not None and hours and hours <= LONGEST_WINDOW:
        for name, field in air.items():
            yield _paired(name, np.maximum(rain, 0), field)


def _paired(name: str, weight: Field, field: Field) -> Residual:
    parts = {f"{name}_weight": (weight,), f"{name}_field": (field,)}
    return Residual((weight * field,), metric=f"{name}_product", parts=parts, sampled=True)


def under_rain(name: str, sums: Sums) -> Doubles:
    return sums[f"{name}_product"].mean / sums[f"{name}_weight"].mean


def standing_out(name: str, sums: Sums) -> Doubles:
    """Under the rain against everywhere, in standard deviations."""
    field = f"{name}_field"
    return (under_rain(name, sums) - sums[field].mean) / np.sqrt(variance(sums, field))


def _raining(name: str, scope: Scope) -> Mask:
    return scope.terms[f"{name}_weight"].mean >= LEAST_RAIN


def _least_rain(scope: Scope) -> Doubles:
    """A run with no humidity and only a trace of rain is a dry one."""
    is_moist = AIR[0] in scope.dataset.forecast.variables
    evaporates = (scope.area > 2 * GLOBE) & (is_moist | (scope.terms["rain"].mean > TRACE))
    return np.where(evaporates, LEAST_GLOBAL_RAIN, np.nan)


def _cloudy(name: str, scope: Scope) -> Mask:
    return (scope.terms["cloud_weight"].mean >= LEAST_CLOUD) & (scope.address.variable == name)


def _has_weather(scope: Scope) -> Mask:
    terms = scope.terms
    return terms["patchiness"].mean >= LEAST_PATCHINESS / 100 * terms["main"].mean


def _symptom(words: str, *, mean: bool = False) -> Symptom:
    return Symptom("inconsistency", words, "mean" if mean else "pattern", 3, large_scale=True)


_AMOUNT = "There is {} rain than air can bring to so large an area$where: its mean$at is $measure."
_PLACE = (
    "Rain does not fall where the air is {}$where, as when it is displaced or of another time: "
    "under the rain, {} exceeds the usual$at by $measure."
)
RANGES = (
    Range(
        "rain",
        ("precipitation",),
        margin=0.5,
        least=(
            _least_rain,
            _symptom(
                "There is less rain than the globe evaporates$where: its mean$at is $measure.",
                mean=True,
            ),
        ),
        most=(
            lambda scope: scope.by_area(60, 14, 5.0),
            _symptom(_AMOUNT.format("more"), mean=True),
        ),
    ),
    Range(
        "humidity_under_rain",
        ("precipitation", "specific_humidity"),
        margin=5.0,
        least=(
            lambda scope: scope.by_sample(45, 52, 58),
            _symptom(
                "Rain falls from dry air$where: the relative humidity above it$at is $measure."
            ),
        ),
        judged=partial(_raining, "humidity"),
    ),
    Range(
        "rain_with_humidity",
        ("precipitation", "specific_humidity"),
        margin=0.1,
        least=(
            lambda scope: scope.by_sample(0.0, 0.35, 0.5),
            _symptom(_PLACE.format("moist", "relative humidity")),
        ),
        change=lambda scope: scope.by_sample(1.0, 0.5, 0.3),
        judged=partial(_raining, "humidity"),
        vouches=("precipitation", "specific_humidity"),
    ),
    Range(
        "rain_with_ascent",
        ("precipitation", "omega"),
        margin=0.1,
        least=(
            lambda scope: scope.by_sample(-0.3, 0.12, 0.25),
            _symptom(_PLACE.format("rising", "ascent")),
        ),
        judged=partial(_raining, "ascent"),
        vouches=("precipitation",),
    ),
    *(
        Range(
            "cloud_with_humidity",
            (name, "specific_humidity"),
            margin=0.1,
            least=(
                lambda scope: scope.by_sample(0.0, 0.25, 0.35),
                _symptom(
                    "Clouds are not where the air is moist$where: inside them, relative humidity "
                    "exceeds the usual$at by $measure."
                ),
            ),
            judged=partial(_cloudy, name),
        )
        for name in CLOUDS
    ),
    Range(
        "humidity_with_ascent",
        ("specific_humidity", "omega"),
        margin=0.05,
        least=(
            lambda scope: scope.by_sample(-0.4, -0.15),
            _symptom(
                "The air is not moist where it rises$where: the correlation of relative humidity "
                "and ascent$at is $measure."
            ),
        ),
        judged=_has_weather,
        vouches=("specific_humidity",),
    ),
    Range(
        "near_saturation",
        AIR,
        margin=1.0,
        least=(
            lambda scope: scope.by_sample(0.1, 1.5, 2.5),
            _symptom(
                "The air is too dry for its temperature to hold clouds$where: outside the desert "
                "belts, the share of the area with a level near saturation$at is $measure.",
                mean=True,
            ),
        ),
        judged=_has_weather,
    ),
)

MOISTURE = Check(
    name="moisture",
    rank=244,
    title="The fit of rain, humidity and ascent",
    equation="sum(P x) / sum(P), for x the relative humidity or -omega between 850 and 500 hPa",
    citation="Air condenses its water by rising to saturation",
    inputs=(),
    metrics={
        "main": Metric("Mean relative humidity between 850 and 500 hPa", "%", "mean"),
        "rain": Metric("Mean precipitation", "mm/day", "mean"),
        "humidity_under_rain": Metric(
            "That humidity, weighted by the rain",
            "%",
            formula=partial(under_rain, "humidity"),
            also_reads=("temperature",),
        ),
        "rain_with_humidity": Metric(
            "Its excess over the mean",
            "standard deviations",
            formula=partial(standing_out, "humidity"),
        ),
        "rain_with_ascent": Metric(
            "The same for ascent", "standard deviations", formula=partial(standing_out, "ascent")
        ),
        "cloud_with_humidity": Metric(
            "Relative humidity weighted by cloud water or ice, in excess of its mean",
            "standard deviations",
            formula=partial(standing_out, "cloud"),
        ),
        "humidity_with_ascent": Metric(
            "Correlation of relative humidity and ascent",
            "1",
            formula=lambda sums: correlation(sums, "lift_weight", "lift_field", "lift_product"),
        ),
        "near_saturation": Metric(
            "Outside 12 to 42 degrees, the share of the area with a level over 80%", "%", "mean"
        ),
    },
    evaluate=evaluate,
    require=require,
    read=within("moisture", *RANGES),
    has_usual_size=False,
)
