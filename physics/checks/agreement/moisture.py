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
from ...core.metrics import Metric, Terms
from ...equations import saturation
from ...equations.humidity import vapour_pressure
from ...snapshot.snapshot import Dataset, Snapshot
from ..cells import Cells
from ..contract import Check, LevelBarrier, Output, Residual
from ..rules import Rule
from ..shared.areas import GLOBE_AREA
from .rules import disagreement, range_rule
from .sampling import NAN, correlation, flag, resolved_omega, resolves_omega, variance

LOWEST_CLOUD, HIGHEST_CLOUD = 870, 480  # hPa
ICE_FORMS, ICE_GAIN = 263, np.float32(0.01)  # K, and the share that each kelvin less adds
NEAR_SATURATION = 80.0  # per cent
DESERTS_FROM, DESERTS_TO = 12, 42  # degrees of latitude
LEAST_RAIN = 0.7  # mm/day; less may be a few showers, which have gone by the end of the window
LEAST_GLOBAL_RAIN, TRACE = 1.7, 0.02  # mm/day; the Earth has 2.7 to 3
LONGEST_WINDOW = 12.0  # hours; by the end of a longer one the weather has moved on
LEAST_PATCHINESS = 1.0  # per cent, from point to point; smoother humidity is prescribed
CLOUDS, LEAST_CLOUD = ("cloud_water", "cloud_ice"), 1.0  # mg/kg, as a mean
AIR = ("specific_humidity", "temperature")
AMOUNT = disagreement(
    "There is ${less rain than the globe evaporates|more rain than air can bring to so large an "
    "area}$where: its mean$at is $measure.",
    of_means=True,
)
FROM_DRY_AIR = disagreement(
    "Rain falls from dry air$where: the relative humidity above it$at is $measure."
)
_ELSEWHERE = (
    "Rain does not fall where the air is {}$where: under the rain, {} exceeds the usual$at by "
    "$measure. This happens when it is displaced or of another time."
)
NOT_WHERE_MOIST = disagreement(_ELSEWHERE.format("moist", "relative humidity"))
NOT_WHERE_RISING = disagreement(_ELSEWHERE.format("rising", "ascent"))
DRY_CLOUDS = disagreement(
    "Clouds are not where the air is moist$where: inside them, relative humidity exceeds the "
    "usual$at by $measure."
)
DRY_ASCENT = disagreement(
    "The air is not moist where it rises$where: the correlation of relative humidity and ascent$at "
    "is $measure."
)
NO_CLOUDS = disagreement(
    "The air is too dry for its temperature to hold clouds$where: outside the desert belts, the "
    "share of the area with a level near saturation$at is $measure.",
    of_means=True,
)


def require(dataset: Dataset) -> None:
    """It needs rain or relative humidity."""
    held = dataset.forecast.variables.keys()
    if not ("precipitation" in held or held >= {*AIR}):
        raise Unavailable("needs precipitation, or specific_humidity and temperature")


def _relative_humidity(snapshot: Snapshot, level: float) -> Field:
    """The relative humidity in per cent: over ice where clouds would be of ice."""
    humidity, kelvin = (snapshot.sampled(name, level) for name in AIR)
    over_water = 100 * vapour_pressure(humidity, 100 * level) / saturation.over_water(kelvin)
    return np.asarray(over_water * (1 + ICE_GAIN * np.clip(ICE_FORMS - kelvin, 0, 30)))


def _mean_of(fields: list[Field]) -> Field:
    """The mean, at each point, of the fields that are above ground."""
    known = sum((~np.isnan(field)).astype(np.float32) for field in fields)
    return np.asarray(sum(np.nan_to_num(field) for field in fields) / known, np.float32)


def _rain_hours(snapshot: Snapshot) -> float | None:
    if not snapshot.has("precipitation"):
        return None
    return snapshot.forecast.accumulation_hours("precipitation", snapshot.moment)


def evaluate(snapshot: Snapshot) -> Output:
    """Rain, humidity, cloud and ascent between 850 and 500 hPa, and their products."""
    hours = _rain_hours(snapshot)
    rain = snapshot.sampled("precipitation") * np.float32(24 / hours) if hours else None
    if rain is not None:
        yield Residual((rain,), metric="rain", sampled=True)
    humid, rising = [], []
    for level in sorted({*snapshot.levels(*AIR), *snapshot.levels("omega")}, reverse=True):
        if HIGHEST_CLOUD <= level <= LOWEST_CLOUD:
            yield LevelBarrier(level)
            if level in snapshot.levels(*AIR):
                humid.append(_relative_humidity(snapshot, level))
                for name in (name for name in CLOUDS if level in snapshot.levels(name)):
                    cloud = np.maximum(snapshot.sampled(name, level), 0) * np.float32(1e6)
                    yield replace(_paired("cloud", cloud, humid[-1]), level=level, variable=name)
            if level in snapshot.levels("omega") and resolves_omega(snapshot, level):
                rising.append(-snapshot.sampled("omega", level))
    air = {name: _mean_of(f) for name, f in (("humidity", humid), ("ascent", rising)) if f}
    if humid:
        wettest = np.fmax.reduce(humid)
        yield Residual((air["humidity"],), sampled=True)
        latitude = np.abs(snapshot.grid.sampled(snapshot.grid.latitude))
        cloudy = (latitude < DESERTS_FROM) | (latitude > DESERTS_TO)
        moist = np.where(cloudy & ~np.isnan(wettest), flag(wettest > NEAR_SATURATION), NAN)
        curvature = np.diff(snapshot.by_moment(wettest), 2, prepend=NAN, append=NAN)
        parts = {"patchiness": (np.abs(curvature).ravel(),)}
        yield Residual((moist,), metric="near_saturation", parts=parts, sampled=True)
    if humid and rising:
        yield _paired("lift", air["humidity"], air["ascent"])
    if rain is not None and hours and hours <= LONGEST_WINDOW:
        for name, field in air.items():
            yield _paired(name, np.maximum(rain, 0), field)


def _paired(name: str, weight: Field, field: Field) -> Residual:
    parts = {f"{name}_weight": (weight,), f"{name}_field": (field,)}
    return Residual((weight * field,), metric=f"{name}_product", parts=parts, sampled=True)


def _under_rain(name: str, terms: Terms) -> Doubles:
    return terms[f"{name}_product"].mean / terms[f"{name}_weight"].mean


def _standing_out(name: str, terms: Terms) -> Doubles:
    """The weighted mean less the plain mean, in standard deviations."""
    field = f"{name}_field"
    return (_under_rain(name, terms) - terms[field].mean) / np.sqrt(variance(terms, field))


def rules(cells: Cells) -> Iterator[Rule]:
    """Each relation holds only where there is enough rain, cloud or weather to show it."""
    terms, by_sample = cells.terms, cells.by_sample
    in_range = partial(range_rule, cells, in_spin_up=False)
    rain, humidity = "precipitation", "specific_humidity"
    match cells.metric:
        case "rain":
            # A run with no humidity and only a trace of rain is a dry one.
            is_wet = (humidity in cells.dataset.forecast.variables) | (terms["rain"].mean > TRACE)
            least = np.where(is_wet & (cells.area > 2 * GLOBE_AREA), LEAST_GLOBAL_RAIN, np.nan)
            yield in_range(AMOUNT, least, cells.by_area(60, 14, 5.0), margin=0.5, accuses=(rain,))
        case "humidity_under_rain" | "rain_with_humidity":
            both, raining = (rain, humidity), terms["humidity_weight"].mean >= LEAST_RAIN
            in_range = partial(in_range, accuses=both, holds=raining)
            if cells.metric == "humidity_under_rain":
                yield in_range(FROM_DRY_AIR, by_sample(45, 52, 58), margin=5.0)
            else:
                least, change = by_sample(0.0, 0.35, 0.5), by_sample(1.0, 0.5, 0.3)
                yield in_range(NOT_WHERE_MOIST, least, margin=0.1, change=change, clears=both)
        case "rain_with_ascent":  # hours of rain against one instant's ascent, so it is loose
            least, raining = by_sample(-0.5, -0.1, 0.1), terms["ascent_weight"].mean >= LEAST_RAIN
            in_range = partial(in_range, accuses=(rain, "omega"), clears=(rain,))
            yield in_range(NOT_WHERE_RISING, least, margin=0.1, holds=raining)
        case "cloud_with_humidity":
            least, cloudy = by_sample(0.0, 0.25, 0.35), terms["cloud_weight"].mean >= LEAST_CLOUD
            both = cells.variable, humidity
            yield in_range(DRY_CLOUDS, least, margin=0.1, accuses=both, holds=cloudy)
        case "humidity_with_ascent":
            in_range = partial(in_range, accuses=(humidity, "omega"), clears=(humidity,))
            yield in_range(DRY_ASCENT, by_sample(-0.4, -0.15), margin=0.05, holds=_is_patchy(terms))
        case "near_saturation":  # only warns, since a mean over many days has no clouds either
            levels = [p for p in cells.dataset.levels(*AIR) if HIGHEST_CLOUD <= p <= LOWEST_CLOUD]
            least, holds = by_sample(0.1, 1.5, 2.5), _is_patchy(terms) & (len(levels) > 2)
            yield in_range(NO_CLOUDS, least, margin=np.inf, accuses=AIR, holds=holds)


def _is_patchy(terms: Terms) -> Mask:
    return terms["patchiness"].mean >= LEAST_PATCHINESS / 100 * terms["main"].mean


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
            formula=partial(_under_rain, "humidity"),
            also_reads=("temperature",),
        ),
        "rain_with_humidity": Metric(
            "Its excess over the mean",
            "standard deviations",
            formula=partial(_standing_out, "humidity"),
        ),
        "rain_with_ascent": Metric(
            "The same for ascent", "standard deviations", formula=partial(_standing_out, "ascent")
        ),
        "cloud_with_humidity": Metric(
            "Relative humidity weighted by cloud water or ice, in excess of its mean",
            "standard deviations",
            formula=partial(_standing_out, "cloud"),
        ),
        "humidity_with_ascent": Metric(
            "Correlation of relative humidity and ascent",
            "1",
            formula=lambda terms: correlation(terms, "lift_weight", "lift_field", "lift_product"),
        ),
        "near_saturation": Metric(
            "Outside 12 to 42 degrees, the share of the area with a level over 80%", "%", "mean"
        ),
    },
    evaluate=evaluate,
    stacks=lambda snapshot: (_rain_hours(snapshot), resolved_omega(snapshot)),
    require=require,
    rules=rules,
    has_usual_size=False,
)
