"""Surface pressure against the terrain: the ground must be where the pressure puts it.

The hypsometric equation gives the ground's height from surface pressure, once with sea-level
pressure and once with the lowest level. Both must be the orography, or with none, a possible one.
"""

from collections.abc import Iterator
from functools import partial
from typing import Literal

import numpy as np

from ...core import constants
from ...core.arrays import Doubles, Field, Mask
from ...core.errors import Unavailable
from ...core.settings import Settings
from ...forecast.model import Forecast
from ...grids.grid import Grid
from ...snapshot.snapshot import Snapshot
from ...statistics.totals import Address
from ..contract import Check, LevelBarrier, Metric, Residual
from ..evidence import Evidence
from ..ranges import GLOBE, Range, Scope, within
from ..readings import Symptom
from .sampling import (
    NAN,
    SEA_LEVEL,
    Sums,
    flag,
    lowest_air,
    over_water,
    variance,
)

LAPSE, GRAVITY = np.float32(constants.STANDARD_LAPSE_RATE), np.float32(constants.GRAVITY)
EXPONENT = np.float32(constants.DRY_AIR_GAS_CONSTANT * LAPSE / GRAVITY)
AIR = ("geopotential", "temperature")
DEEPEST_GAP = 200.0  # hPa, from the ground to the lowest level
EXACT = 8.0, 25.0  # m, in the mean and the scatter; regridding treats steep ground unevenly
UNKNOWN_WARMTH = 0.045, 0.12  # of the gap: with the air's temperature, and with a standard one
COAST = 25.0  # m
SOME_SEA = 10.0  # per cent
MOUNTAINS = 220.0  # m, as a standard deviation
LEAST_SEA = 35.0  # per cent of a hemisphere or more; the sea is over half of each
DEEPEST_BASIN, MOST_SUNKEN = -45.0, 15.0  # m and per cent; the Caspian is at -28 m
HIGHEST_LAKES, MOST_RAISED = 600.0, 8.0  # m, and per cent of the water


def _can_place(forecast: Forecast) -> bool:
    has = forecast.variables.keys()
    by_air = has >= {*AIR} and "geopotential" not in forecast.derived
    return "surface_pressure" in has and ("mslp" in has or "orography" in has or by_air)


def require(forecast: Forecast, grid: Grid, options: Settings) -> None:
    if not (_can_place(forecast) or forecast.variables.keys() >= {"orography", "land_fraction"}):
        raise Unavailable("needs surface_pressure, with orography, mslp or the lowest levels")


def _drop(upper: Field, temperature: Field, lower: Field) -> Field:
    """The metres from air of pressure `upper` and that temperature down to the pressure `lower`."""
    return np.asarray(temperature / LAPSE * ((lower / upper) ** EXPONENT - 1))


def evaluate(snapshot: Snapshot) -> Iterator[Residual | LevelBarrier]:
    orography = snapshot.sampled("orography") if snapshot.has("orography") else None
    if orography is not None and snapshot.has("land_fraction"):
        raised = np.where(np.asarray(over_water(snapshot)), flag(orography > HIGHEST_LAKES), NAN)
        yield Residual((raised,), metric="raised_water", sampled=True)
    if not (_can_place(snapshot.forecast) and snapshot.has("surface_pressure")):
        return
    ground = snapshot.sampled("surface_pressure")
    standard = constants.STANDARD_TEMPERATURE * (ground / constants.STANDARD_PRESSURE) ** EXPONENT
    air = yield from lowest_air(snapshot, ("temperature",), 0, DEEPEST_GAP)
    warmth = air.values[0] * (ground / air.pressure) ** EXPONENT
    error = np.where(np.isnan(warmth), UNKNOWN_WARMTH[1], UNKNOWN_WARMTH[0]).astype(np.float32)
    warmth = np.where(np.isnan(warmth), standard, warmth)
    heights = {}
    if snapshot.has("mslp"):
        height = _drop(ground, warmth, snapshot.sampled("mslp"))
        heights["mslp"] = height, error * height
    if snapshot.has(*AIR) and "geopotential" not in snapshot.forecast.derived:
        air = yield from lowest_air(snapshot, AIR, 0, DEEPEST_GAP)
        gap = _drop(air.pressure, air.values[1], ground)
        heights["geopotential"] = air.values[0] / GRAVITY - gap, UNKNOWN_WARMTH[0] * gap
    if not heights:  # the weather is then part of the error
        height = _drop(ground, warmth, np.full_like(ground, constants.STANDARD_PRESSURE))
        heights["orography"] = height, np.hypot(error * height, np.float32(300))
    for source, (height, doubt) in heights.items():
        parts = {"doubt": (doubt,)}
        if orography is not None:
            parts |= {"sea": (flag(np.abs(orography) < SEA_LEVEL),)}
            yield Residual((height - orography,), variable=source, parts=parts, sampled=True)
        else:
            parts |= {"at_sea_level": (flag(np.abs(height) < COAST),)}
            parts |= {"sunken": (flag(height + np.abs(doubt) < DEEPEST_BASIN),)}
            yield Residual((height,), None, None, source, "ground", parts, sampled=True)


def _allowed(aspect: int, sign: int, scope: Scope) -> Doubles:
    return sign * (EXACT[aspect] + scope.terms["doubt"].rms)


def _scatter(sums: Sums) -> Doubles:
    return np.sqrt(variance(sums, "main"))


def _has_sea(evidence: Evidence, address: Address) -> bool:
    """An orography whose sea is at zero has no offset."""
    return bool(evidence.estimates.terms(address)["sea"].mean[0, 0] > SOME_SEA)


def _like_earth(scope: Scope) -> Mask:
    """An idealised planet has gentle hills, and no sea to fix their height."""
    return variance(scope.terms, "ground") > MOUNTAINS**2


def _ranges(source: str) -> Iterator[Range]:
    known = tuple(dict.fromkeys(("surface_pressure", "orography", source)))
    alone = "surface_pressure", source
    opening = f"Surface pressure{f', taken with {source},' * (source != 'orography')} puts the"

    def only(scope: Scope) -> bool:
        return scope.address.variable == source

    def symptom(words: str, aspect: Literal["mean", "pattern"] = "mean") -> Symptom:
        return Symptom("inconsistency", f"{opening} {words}", aspect, 4, aspect == "mean")

    offset = "ground {} the orography$where: the mean difference$at is $measure."
    yield Range(
        "offset",
        known,
        margin=8.0,
        least=(partial(_allowed, 0, -1), symptom(offset.format("below"))),
        most=(partial(_allowed, 0, 1), symptom(offset.format("above"))),
        change=partial(_allowed, 0, 1),
        judged=only,
        vouches=tuple(name for name in known if name != "geopotential"),
        narrowed=lambda evidence, address: (
            alone * _has_sea(evidence, address) * (source != "orography")
        ),
    )
    elsewhere = (
        "mountains elsewhere than the orography does$where, as when longitudes or rows are out of "
        "step: the two differ$at by $measure."
    )
    yield Range(
        "scatter",
        known,
        margin=25.0,
        most=(partial(_allowed, 1, 1), symptom(elsewhere, "pattern")),
        change=partial(_allowed, 1, 1),
        judged=only,
        vouches=tuple(name for name in known if name != "geopotential"),
    )
    moved = symptom("ground at another height$where: its mean$at is $measure.")
    yield Range(
        "ground",
        alone,
        margin=50.0,
        least=(lambda scope: np.where(_like_earth(scope), -EXACT[1], -2 * MOUNTAINS), moved),
        most=(lambda scope: scope.by_area(6000, 2000, 450), moved),
        change=partial(_allowed, 0, 1),
        judged=only,
    )
    sunken = "ground well below sea level$where: the share of such ground$at is $measure."
    yield Range(
        "sunken",
        alone,
        margin=10.0,
        most=(lambda scope: MOST_SUNKEN, symptom(sunken)),
        judged=lambda scope: only(scope) & _like_earth(scope),
    )
    no_sea = "sea at the wrong height$where: the share of the area at sea level$at is $measure."
    yield Range(
        "at_sea_level",
        alone,
        margin=10.0,
        least=(lambda scope: np.where(scope.area > GLOBE, LEAST_SEA, np.nan), symptom(no_sea)),
        judged=lambda scope: only(scope) & _like_earth(scope),
    )


RAISED_WATER = Symptom(
    "inconsistency",
    f"The orography does not fit the coasts: the share of the water that is over {HIGHEST_LAKES:g} "
    "m high is $measure.",
)

TERRAIN = Check(
    name="terrain",
    rank=236,
    title="Surface pressure's departure from the terrain",
    equation="the ground's height from surface pressure and the hypsometric equation - orography",
    citation="The hypsometric equation",
    inputs=(),
    metrics={
        "main": Metric("The ground's implied height, minus the orography", "m"),
        "offset": Metric("Its mean", "m", formula=lambda sums: sums["main"].mean),
        "scatter": Metric("Its standard deviation", "m", formula=_scatter),
        "ground": Metric("With no orography, the mean implied height", "m", "mean"),
        "at_sea_level": Metric("The share of that within 25 m of sea level", "%", "mean"),
        "sunken": Metric("The share of it over 45 m below sea level", "%", "mean"),
        "raised_water": Metric("The share of the water that is over 600 m high", "%", "mean"),
    },
    evaluate=evaluate,
    require=require,
    read=within(
        "terrain",
        *(row for source in ("mslp", "geopotential", "orography") for row in _ranges(source)),
        Range(
            "raised_water",
            ("orography", "land_fraction"),
            margin=5.0,
            most=(lambda scope: scope.by_area(MOST_RAISED * 3, MOST_RAISED, 2.0), RAISED_WATER),
            vouches=("orography",),
        ),
    ),
    has_usual_size=False,
)
