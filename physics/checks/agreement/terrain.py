"""Surface pressure against the terrain: the ground must be where the pressure puts it.

The hypsometric equation gives the ground's height from surface pressure, once with sea-level
pressure and once with the lowest level. Both must be the orography, or with none, a possible one.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...core.constants import GRAVITY, STANDARD_PRESSURE, STANDARD_TEMPERATURE
from ...core.errors import Unavailable
from ...core.metrics import Metric
from ...equations.hydrostatics import depth_below, temperature_below
from ...forecast.model import Forecast
from ...snapshot.snapshot import Dataset, Snapshot
from ..cells import Cells
from ..contract import Check, LevelBarrier, Output, Residual, always
from ..rules import WHOLE, Rule, Symptom
from ..shared.areas import GLOBE_AREA
from ..shared.together import together
from .rules import disagreement, range_rule
from .sampling import NAN, SEA_LEVEL, Air, deviation, flag, lowest_air, over_water, variance

WARMTH, AIR = ("temperature",), ("geopotential", "temperature")
DEEPEST_GAP = 200.0  # hPa, from the ground to the lowest level
EXACT_MEAN, EXACT_SCATTER = 8.0, 25.0  # m; regridding treats steep ground unevenly
WARMTH_ERROR, STANDARD_WARMTH_ERROR = 0.045, 0.12  # with the air's temperature, and with none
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


def require(dataset: Dataset) -> None:
    """It needs two things that tell the height of the ground."""
    has_coasts = dataset.forecast.variables.keys() >= {"orography", "land_fraction"}
    if not (_can_place(dataset.forecast) or has_coasts):
        raise Unavailable("needs surface_pressure, with orography, mslp or the lowest levels")


def evaluate(snapshot: Snapshot) -> Output:
    """The ground's height in m that surface pressure implies, less any orography."""
    orography = snapshot.sampled("orography") if snapshot.has("orography") else None
    if orography is not None and snapshot.has("land_fraction"):
        raised = np.where(np.asarray(over_water(snapshot)), flag(orography > HIGHEST_LAKES), NAN)
        yield Residual((raised,), metric="raised_water", sampled=True)
    if not (_can_place(snapshot.forecast) and snapshot.has("surface_pressure")):
        return
    ground = snapshot.sampled("surface_pressure")
    standard = temperature_below(STANDARD_PRESSURE, STANDARD_TEMPERATURE, ground)
    has_heights = snapshot.has(*AIR) and "geopotential" not in snapshot.forecast.derived
    lowest: dict[tuple[str, ...], Air] = {}

    def read(variables: tuple[str, ...]) -> Iterator[LevelBarrier]:
        lowest[variables] = yield from lowest_air(snapshot, variables, 0, DEEPEST_GAP)

    yield from together(map(read, [WARMTH, AIR] if has_heights else [WARMTH]))
    air = lowest[WARMTH]
    warmth = temperature_below(air.pressure, air.values[0], ground)
    error = np.where(np.isnan(warmth), STANDARD_WARMTH_ERROR, WARMTH_ERROR).astype(np.float32)
    warmth = np.where(np.isnan(warmth), standard, warmth)
    heights = {}
    if snapshot.has("mslp"):
        height = depth_below(ground, warmth, snapshot.sampled("mslp"))
        heights["mslp"] = height, error * height
    if has_heights:
        air = lowest[AIR]
        gap = depth_below(air.pressure, air.values[1], ground)
        heights["geopotential"] = air.values[0] / GRAVITY - gap, WARMTH_ERROR * gap
    if not heights:  # the weather is then part of the error
        height = depth_below(ground, warmth, np.full_like(ground, STANDARD_PRESSURE))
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


def rules(cells: Cells) -> Iterator[Rule]:
    """The variable of a row is what surface pressure was taken with."""
    if cells.metric == "raised_water":
        words = (
            "The orography does not fit the coasts: the share of the water that is over "
            f"{HIGHEST_LAKES:g} m high is $measure."
        )
        most = cells.by_area(MOST_RAISED * 3, MOST_RAISED, 2.0)
        both, symptom = ("orography", "land_fraction"), Symptom("inconsistency", words)
        yield range_rule(cells, symptom, most=most, margin=5.0, accuses=both, clears=both[:1])
    elif cells.metric in ("offset", "scatter"):
        yield _with_orography(cells)
    elif cells.metric != "main":
        yield _without_orography(cells)


def _symptom(cells: Cells, words: str) -> Symptom:
    source = f", taken with {cells.variable}," * (cells.variable != "orography")
    return disagreement(f"Surface pressure{source} puts the {words}", priority=4, of_means=True)


def _with_orography(cells: Cells) -> Rule:
    source, doubt = cells.variable, cells.terms["doubt"].rms
    known = tuple(dict.fromkeys(("surface_pressure", "orography", source)))
    clears = tuple(name for name in known if name != "geopotential")
    in_range = partial(range_rule, cells, accuses=known, clears=clears)
    if cells.metric == "offset":
        words = "ground ${below|above} the orography$where: the mean difference$at is $measure."
        symptom, most = _symptom(cells, words), EXACT_MEAN + doubt
        return in_range(symptom, -most, most, margin=8.0, change=most, narrow=_but_orography)
    words = (
        "mountains elsewhere than the orography does$where: the two differ$at by $measure. This "
        "happens when longitudes or rows are out of step."
    )
    symptom = replace(_symptom(cells, words), aspect="pattern", large_scale=False)
    return in_range(symptom, most=EXACT_SCATTER + doubt, margin=25.0, change=EXACT_SCATTER + doubt)


def _but_orography(cells: Cells) -> tuple[str, ...]:
    """An orography whose sea is at zero has no offset."""
    has_sea = cells.terms["sea"].mean[WHOLE, WHOLE] > SOME_SEA and cells.variable != "orography"
    return ("surface_pressure", cells.variable) if has_sea else ()


def _without_orography(cells: Cells) -> Rule:
    # An idealised planet has gentle hills, and no sea to fix their height.
    like_earth = variance(cells.terms, "ground") > MOUNTAINS**2
    in_range = partial(range_rule, cells, accuses=("surface_pressure", cells.variable))
    if cells.metric == "ground":
        symptom = _symptom(cells, "ground at another height$where: its mean$at is $measure.")
        least = np.where(like_earth, -EXACT_SCATTER, -2 * MOUNTAINS)
        change = EXACT_MEAN + cells.terms["doubt"].rms
        return in_range(symptom, least, cells.by_area(6000, 2000, 450), margin=50.0, change=change)
    if cells.metric == "sunken":
        words = "ground well below sea level$where: the share of such ground$at is $measure."
        return in_range(_symptom(cells, words), most=MOST_SUNKEN, margin=10.0, holds=like_earth)
    words = "sea at the wrong height$where: the share of the area at sea level$at is $measure."
    holds = like_earth & (cells.area > GLOBE_AREA)
    return in_range(_symptom(cells, words), LEAST_SEA, margin=10.0, holds=holds)


TERRAIN = Check(
    name="terrain",
    rank=236,
    title="Surface pressure's departure from the terrain",
    equation="the ground's height from surface pressure and the hypsometric equation - orography",
    citation="The hypsometric equation",
    inputs=(),
    metrics={
        "main": Metric("The ground's implied height, minus the orography", "m"),
        "offset": Metric("Its mean", "m", formula=lambda terms: terms["main"].mean),
        "scatter": Metric("Its standard deviation", "m", formula=deviation),
        "ground": Metric("With no orography, the mean implied height", "m", "mean"),
        "at_sea_level": Metric("The share of that within 25 m of sea level", "%", "mean"),
        "sunken": Metric("The share of it over 45 m below sea level", "%", "mean"),
        "raised_water": Metric("The share of the water that is over 600 m high", "%", "mean"),
    },
    evaluate=evaluate,
    stacks=always,
    require=require,
    rules=rules,
    has_usual_size=False,
)
