"""What moisture cannot do: exceed saturation by much, or be negative."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from ..core.arrays import Field
from ..core.compiled import inlined, kernel
from ..core.constants import ZERO_CELSIUS
from ..core.errors import Unavailable
from ..core.pointwise import survey, take_into
from ..core.settings import Settings
from ..core.variables import UNITS
from ..equations.saturation import over_ice, over_water
from ..forecast.model import Forecast
from ..grids.grid import Grid
from ..snapshot.snapshot import Snapshot
from .contract import (
    Check,
    Measured,
    Measurement,
    Metric,
    Residual,
    Summary,
    Tolerance,
)
from .shared import tables

RAIN_SLACK = 0.05  # kg/m2; the difference of two rounded running totals dips below zero
CLOUD_SLACK = 1e-7  # kg/kg; a thousandth of a thin cloud's water
WATER_ALOFT = ("specific_humidity", "cloud_water", "cloud_ice")
DEW_POINT_SLACK = 0.5  # K
SHARE, SHARE_OF_A_REGIME = 0.01, 0.1
EXTREMES = {"greatest_relative_humidity": max, "least": min, "greatest_dew_point_excess": max}

MOLAR_MASS_RATIO = 0.622  # of water to dry air
OVER_WATER, OVER_ICE = 1.1, 1.4  # the relative humidities that are allowed
LEAST_HUMIDITY_ERROR = 1e-6  # kg/kg
RINGING = 0.002  # of saturation: how far below zero a spectral model's humidity may dip
COLDEST, WARMEST, STEPS_PER_KELVIN = 100.0, 400.0, 50.0
ENTRIES = round((WARMEST - COLDEST) * STEPS_PER_KELVIN)
BLOCK = 2048  # points that stay in the nearest cache


def saturation_pressure(kelvin: Field) -> Field:
    """In Pa, over water above 0 C and over ice below."""
    return np.where(kelvin < ZERO_CELSIUS, over_ice(kelvin), over_water(kelvin))


@lru_cache(maxsize=64)
def table(level: float) -> Field:
    """By temperature: 1 / saturation pressure, and the greatest and least humidity allowed."""
    kelvin = COLDEST + (np.arange(ENTRIES) + 0.5) / STEPS_PER_KELVIN
    saturation = saturation_pressure(kelvin.astype(np.float32)).astype(np.float64)
    # In very cold air, droplets freeze only beyond the usual limit (Kaercher and Lohmann 2002).
    allowed = np.where(
        kelvin < ZERO_CELSIUS, np.maximum(OVER_ICE, 2.583 - kelvin / 207.8), OVER_WATER
    )
    vapour = np.minimum(allowed * saturation, 100 * level)
    most = MOLAR_MASS_RATIO * vapour / (100 * level - (1 - MOLAR_MASS_RATIO) * vapour)
    least = -RINGING * np.minimum(most, 0.03)
    return np.stack([1 / saturation, most, least], axis=1).astype(np.float32)


@kernel
def humidity_flags(
    humidity: Field, temperature: Field, lookup: Field, slack: float
) -> tuple[Field, Field]:
    """1 where out of bounds, and 1 where supersaturated."""
    outside, above, margin = np.empty_like(humidity), np.empty_like(humidity), np.float32(slack)
    for i in range(humidity.size):
        q, entry = humidity[i], _entry(humidity[i], temperature[i])
        if entry < 0:
            outside[i] = above[i] = np.nan
            continue
        wet = q > lookup[entry, 1] + margin
        above[i], outside[i] = wet, wet or q < lookup[entry, 2] - margin
    return outside, above


@inlined
def _entry(humidity: np.float32, temperature: np.float32) -> np.int32:
    """The row of `table`; negative where there is none."""
    place = (temperature - np.float32(COLDEST)) * np.float32(STEPS_PER_KELVIN)
    known = (abs(humidity) < np.inf) & (place >= 0) & (place <= np.float32(ENTRIES - 1))
    return np.int32(place if known else np.float32(-1))


@kernel
def greatest_relative_humidity(
    humidity: Field, temperature: Field, lookup: Field, pa: float
) -> float:
    ratio, greatest, flat = np.float32(MOLAR_MASS_RATIO), -np.inf, lookup.ravel()
    entries, relative = np.empty(BLOCK, np.int32), np.empty(BLOCK, np.float32)
    for first in range(0, humidity.size, BLOCK):
        q, kelvin = humidity[first : first + BLOCK], temperature[first : first + BLOCK]
        for i in range(q.size):
            entries[i] = max(_entry(q[i], kelvin[i]), np.int32(0)) * np.int32(lookup.shape[1])
        take_into(relative, flat, entries[: q.size])
        for i in range(q.size):
            found = relative[i] * (q[i] / (ratio + (np.float32(1) - ratio) * q[i]))
            relative[i] = found if _entry(q[i], kelvin[i]) >= 0 else np.float32(-np.inf)
        greatest = max(greatest, survey(relative[: q.size])[1])
    return greatest * pa


def require(forecast: Forecast, grid: Grid, options: Settings) -> None:
    held = forecast.variables.keys()
    if held.isdisjoint({*WATER_ALOFT, "precipitation"}) and not held >= {"d2m", "t2m"}:
        raise Unavailable(
            "needs specific_humidity, cloud water or ice, precipitation, or d2m and t2m"
        )


def _flags(values: Field, bound: float) -> Field:
    """1 above the bound and 0 up to it."""
    return np.where(np.isnan(values), values, values > bound)


def _negative(flags: Field, variable: str, level: float | None = None) -> Residual:
    parts = {"negative": (flags,)}
    return Residual((flags,), level, variable=variable, parts=parts, sampled=level is not None)


def _extreme(
    metric: str, variable: str, value: float, level: float | None = None
) -> Iterator[Measurement]:
    if np.isfinite(value):
        yield Measurement(f"{metric} {variable}", value, level)


def evaluate(snapshot: Snapshot) -> Iterator[Residual | Measurement]:

    def step(variable: str, level: float | None = None) -> float:
        return snapshot.forecast.precision(variable, snapshot.moment, level)

    if snapshot.has("precipitation"):
        rain = snapshot.field("precipitation")
        yield _negative(_flags(-rain, RAIN_SLACK + 2 * step("precipitation")), "precipitation")
        yield from _extreme("least", "precipitation", survey(rain)[0])
    if snapshot.has("d2m", "t2m"):
        excess = snapshot.field("d2m") - snapshot.field("t2m")
        above = _flags(excess, DEW_POINT_SLACK + step("d2m") + step("t2m"))
        yield Residual((above,), variable="d2m", parts={"supersaturated": (above,)})
        yield from _extreme("greatest_dew_point_excess", "d2m", survey(excess)[1])
    aloft = [(name, level) for name in WATER_ALOFT for level in snapshot.levels(name)]
    for name, level in sorted(aloft, key=lambda entry: -entry[1]):
        humidity, slack = snapshot.field(name, level), LEAST_HUMIDITY_ERROR + step(name, level)
        if name != "specific_humidity":
            below = _flags(-snapshot.grid.sampled(humidity), CLOUD_SLACK + step(name, level))
            yield _negative(below, name, level)
        elif snapshot.forecast.has("temperature", snapshot.moment, level):
            temperature = snapshot.field("temperature", level)
            sampled = snapshot.sampled(name, level), snapshot.sampled("temperature", level)
            outside, above = humidity_flags(*sampled, table(level), slack)
            greatest = greatest_relative_humidity(
                humidity, temperature, table(level), 100.0 * level
            )
            parts = {"supersaturated": (above,), "negative": (outside - above,)}
            yield Residual((outside,), level, variable=name, parts=parts, sampled=True)
            yield from _extreme("greatest_relative_humidity", name, greatest, level)
        else:
            negative = _flags(-snapshot.grid.sampled(humidity), slack - table(level)[-1, 2])
            yield _negative(negative, name, level)
        yield from _extreme("least", name, snapshot.surveys[name, level].least, level)


def summarise(measured: Measured) -> Summary:
    """The worst single points. They are reported, and the shares are judged."""
    rows = []
    for name, series in tables.by_name(measured.own).items():
        metric, variable = name.split()
        units = BOUNDS.metrics[metric].units or UNITS[variable]
        for address, group in tables.pools(series, ("level_hpa", *tables.TIME_AXES)):
            value = EXTREMES[metric](found.value for _, found in group)
            rows.append(
                tables.row(
                    "bounds", metric, value, variable=variable, units=units, points=1, **address
                )
            )
    return Summary(rows)


def _share(description: str, words: str, telling: int = 1, *, own_fault: bool = False) -> Metric:
    return Metric(
        description,
        "1",
        "mean",
        tolerance=Tolerance(warn=SHARE, fail=2 * SHARE, difference=True),
        limit=lambda place: SHARE if place.regime in ("all", "quiet") else SHARE_OF_A_REGIME,
        kind="out_of_bounds",
        words=f"The variable $variable is {words}$cell on $percent.",
        telling=telling,
        large_scale=own_fault,  # so that no noise or blur is taken to explain it
        also_reads=() if own_fault else ("temperature", "t2m"),
    )


BOUNDS = Check(
    name="bounds",
    rank=140,
    title="The area with impossible moisture",
    equation="share with RH > 110% (140% over ice), q < 0, rain < 0, or dew point > temperature",
    citation="Saturation after Ambaum (2020), Q. J. R. Meteorol. Soc. 146, 4252",
    inputs=(),
    metrics={
        "main": _share("Share of the area that is out of bounds", "out of bounds", telling=0),
        "negative": _share("Share of the area that is below zero", "negative", own_fault=True),
        "supersaturated": _share("Share of the area that is too humid", "beyond saturation"),
        "greatest_relative_humidity": Metric("At any point; over ice below 0 C", "1"),
        "least": Metric("The least humidity, cloud water or rain at any point", None),
        "greatest_dew_point_excess": Metric("Dew point minus temperature, at any point", "K"),
    },
    evaluate=evaluate,
    require=require,
    summarise=summarise,
    across_grids="as_is",
    feels_offsets=True,
    has_usual_size=False,
)
