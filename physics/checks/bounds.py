"""What moisture cannot do: exceed saturation by much, or be negative."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from math import isfinite

import numpy as np

from ..core.arrays import Field
from ..core.compiled import inlined, kernel
from ..core.constants import MOLAR_MASS_RATIO, ZERO_CELSIUS
from ..core.errors import Unavailable
from ..core.limits import Tolerance
from ..core.metrics import Metric
from ..core.pointwise import survey
from ..core.variables import UNITS
from ..equations.humidity import specific_humidity
from ..equations.saturation import over_ice, over_water
from ..snapshot.snapshot import Dataset, Snapshot
from .cells import Cells
from .contract import Check, Measured, Measurement, Output, Residual, Summary
from .residuals import residual_rule
from .rules import Rule, Symptom
from .shared import tables
from .shared.levels import each_field

RAIN_SLACK = 0.05  # kg/m2; the difference of two rounded running totals dips below zero
CLOUD_SLACK = 1e-7  # kg/kg; a thousandth of a thin cloud's water
WATER_ALOFT = ("specific_humidity", "cloud_water", "cloud_ice")
DEW_POINT_SLACK = 0.5  # K
SHARE, SHARE_OF_A_REGIME = 0.01, 0.1
NEAR_GROUND = 5  # times those shares
STATES = {"main": "out of bounds", "negative": "negative", "supersaturated": "beyond saturation"}
EXTREMES = {"greatest_relative_humidity": max, "least": min, "greatest_dew_point_excess": max}

OVER_WATER, OVER_ICE = 1.1, 1.4  # the relative humidities that are allowed
LEAST_HUMIDITY_ERROR = 1e-6  # kg/kg
RINGING = 0.002  # of saturation: how far below zero a spectral model's humidity may dip
COLDEST, WARMEST, STEPS_PER_KELVIN = 100.0, 400.0, 50.0
ENTRIES = round((WARMEST - COLDEST) * STEPS_PER_KELVIN)


@lru_cache(maxsize=64)
def _bounds_table(level: float) -> Field:
    """By temperature: 1 / saturation pressure, and the greatest and least humidity allowed."""
    kelvin = COLDEST + (np.arange(ENTRIES) + 0.5) / STEPS_PER_KELVIN
    single = kelvin.astype(np.float32)
    saturation = np.where(single < ZERO_CELSIUS, over_ice(single), over_water(single)).astype(float)
    # In very cold air, droplets freeze only beyond the usual limit (Kaercher and Lohmann 2002).
    allowed = np.where(
        kelvin < ZERO_CELSIUS, np.maximum(OVER_ICE, 2.583 - kelvin / 207.8), OVER_WATER
    )
    vapour = np.minimum(allowed * saturation, 100 * level)
    most = specific_humidity(vapour, 100 * level)
    least = -RINGING * np.minimum(most, 0.03)
    return np.stack([1 / saturation, most, least], axis=1).astype(np.float32)


@kernel
def _humidity_flags(
    humidity: Field, temperature: Field, lookup: Field, slack: float
) -> tuple[Field, Field]:
    """1 where out of bounds, and 1 where supersaturated."""
    outside, above = np.empty(humidity.size, np.float32), np.empty(humidity.size, np.float32)
    margin = np.float32(slack)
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
    """The row of `_bounds_table`; negative where there is none."""
    place = (temperature - np.float32(COLDEST)) * np.float32(STEPS_PER_KELVIN)
    known = (abs(humidity) < np.inf) & (place >= 0) & (place <= np.float32(ENTRIES - 1))
    return np.int32(place if known else np.float32(-1))


@kernel
def _greatest_relative_humidity(
    humidity: Field, temperature: Field, lookup: Field, pa: float
) -> float:
    ratio, greatest = np.float32(MOLAR_MASS_RATIO), np.float32(-np.inf)
    for i in range(humidity.size):
        q, entry = humidity[i], _entry(humidity[i], temperature[i])
        if entry >= 0:
            relative = lookup[entry, 0] * (q / (ratio + (np.float32(1) - ratio) * q))
            greatest = relative if relative > greatest else greatest
    return float(greatest * pa)


def require(dataset: Dataset) -> None:
    """It needs some form of water."""
    held = dataset.forecast.variables.keys()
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


def _extremes(
    metric: str, variable: str, values: Iterable[float], level: float | None = None
) -> Iterator[Measurement]:
    """`values` are those of each snapshot of a stack."""
    for position, value in enumerate(values):
        if isfinite(value):
            yield Measurement(f"{metric} {variable}", value, level, position)


def _packings(snapshot: Snapshot) -> tuple[float, ...]:
    fields = each_field(snapshot, ("precipitation", "d2m", "t2m", *WATER_ALOFT))
    return tuple(
        snapshot.forecast.precision(name, snapshot.moment, level) for name, level in fields
    )


def evaluate(snapshot: Snapshot) -> Output:
    """Flags each point whose rain, dew point, humidity or cloud is impossible."""

    def packing(variable: str, level: float | None = None) -> float:
        return snapshot.forecast.precision(variable, snapshot.moment, level)

    def least(variable: str, level: float | None = None) -> Iterator[Measurement]:
        values = (part.surveys[variable, level].least for part in snapshot.parts)
        return _extremes("least", variable, values, level)

    each = snapshot.by_moment
    if snapshot.has("precipitation"):
        rain = snapshot.field("precipitation")
        yield _negative(_flags(-rain, RAIN_SLACK + 2 * packing("precipitation")), "precipitation")
        yield from least("precipitation")
    if snapshot.has("d2m", "t2m"):
        excess = snapshot.field("d2m") - snapshot.field("t2m")
        above = _flags(excess, DEW_POINT_SLACK + packing("d2m") + packing("t2m"))
        yield Residual((above,), variable="d2m", parts={"supersaturated": (above,)})
        yield from _extremes(
            "greatest_dew_point_excess", "d2m", (survey(x)[1] for x in each(excess))
        )
    aloft = [(name, level) for name in WATER_ALOFT for level in snapshot.levels(name)]
    for name, level in sorted(aloft, key=lambda entry: -entry[1]):
        humidity, slack = snapshot.field(name, level), LEAST_HUMIDITY_ERROR + packing(name, level)
        if name != "specific_humidity":
            below = _flags(-snapshot.grid.sampled(humidity), CLOUD_SLACK + packing(name, level))
            yield _negative(below, name, level)
        elif snapshot.forecast.has("temperature", snapshot.moment, level):
            temperature = snapshot.field("temperature", level)
            sampled = snapshot.sampled(name, level), snapshot.sampled("temperature", level)
            outside, above = _humidity_flags(*sampled, _bounds_table(level), slack)
            greatest = (
                _greatest_relative_humidity(*air, _bounds_table(level), 100.0 * level)
                for air in zip(each(humidity), each(temperature), strict=True)
            )
            parts = {"supersaturated": (above,), "negative": (outside - above,)}
            yield Residual((outside,), level, variable=name, parts=parts, sampled=True)
            yield from _extremes("greatest_relative_humidity", name, greatest, level)
        else:
            negative = _flags(-snapshot.grid.sampled(humidity), slack - _bounds_table(level)[-1, 2])
            yield _negative(negative, name, level)
        yield from least(name, level)


def summarise(measured: Measured) -> Summary:
    """The worst single points. They are reported, but only the shares are judged."""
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


def rules(cells: Cells) -> Iterator[Rule]:
    """A few points may be out of bounds, as a spectral model's are, but not a whole area."""
    if state := STATES.get(cells.metric):
        words = f"Some $variable is {state}$where: it is so$at on $percent."
        # No noise or blur is taken to explain negative water.
        is_negative, is_specific = cells.metric == "negative", cells.metric != "main"
        symptom = Symptom("out_of_bounds", words, int(is_specific), large_scale=is_negative)
        limit = np.where(cells.extreme, SHARE_OF_A_REGIME, SHARE)
        # There lie fog, inversions, and values from under the ground.
        if cells.level and cells.near_ground and not is_negative:
            limit = limit * NEAR_GROUND
        tolerance = Tolerance(SHARE, 2 * SHARE, difference=True)
        rule = residual_rule(cells, tolerance, cells.share_limit(limit), symptom)
        yield replace(rule, is_law=is_negative)


def _share(description: str, also_reads: tuple[str, ...] = ("temperature", "t2m")) -> Metric:
    return Metric(description, "1", "mean", kind="out_of_bounds", also_reads=also_reads)


BOUNDS = Check(
    name="bounds",
    rank=140,
    title="The area with impossible moisture",
    equation="share with RH > 110% (140% over ice), q < 0, rain < 0, or dew point > temperature",
    citation="Saturation after Ambaum (2020), Q. J. R. Meteorol. Soc. 146, 4252",
    inputs=(),
    metrics={
        "main": _share("Share of the area that is out of bounds"),
        "negative": _share("Share of the area that is below zero", also_reads=()),
        "supersaturated": _share("Share of the area that is too humid"),
        "greatest_relative_humidity": Metric("At any point; over ice below 0 C", "1"),
        "least": Metric("The least humidity, cloud water or rain at any point", None),
        "greatest_dew_point_excess": Metric("Dew point minus temperature, at any point", "K"),
    },
    evaluate=evaluate,
    stacks=_packings,
    rules=rules,
    require=require,
    summarise=summarise,
    across_grids="as_is",
    feels_offsets=True,
    has_usual_size=False,
)
