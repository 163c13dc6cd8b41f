"""Heat waves and cold spells, which mirror each other."""

import numpy as np
from pydantic import Field

from ..core.arrays import Mask
from ..core.constants import ZERO_CELSIUS
from ..core.memory import Cache
from ..features.climatology.opening import describe_limits, limit_for
from ..features.days import (
    Day,
    Days,
    SpellThresholds,
    Statistic,
    daily,
    duration_note,
)
from ..snapshot.snapshot import Dataset, Snapshot
from .contract import Regime, require

NIGHT = (22, 7)  # local solar hours
NIGHT_COOLER = 5.0  # K: a night that stays above 25 C gives no relief from a day above 30 C
WARM_SEAS = 35  # degrees of latitude

_extreme_days = Cache(32)


class HeatThresholds(SpellThresholds):
    """What counts as a heat wave, with and without a climatology."""

    celsius: float = Field(30, ge=-100, le=70, description="Used without a climatology.")
    percentile: float = Field(90, gt=50, lt=100)
    daily: Statistic = "maximum"
    night_celsius: float | None = Field(
        None, ge=-100, le=70, description="Enough at night; by default 5 under `celsius`."
    )


class ColdThresholds(SpellThresholds):
    """What counts as a cold spell, with and without a climatology."""

    celsius: float = Field(-10, ge=-100, le=70, description="Used without a climatology.")
    percentile: float = Field(10, gt=0, lt=50)
    daily: Statistic = "minimum"


def _warm_night(thresholds: SpellThresholds) -> float | None:
    """The limit of a warm night in C, which follows the day's unless it is set; None for cold."""
    if not isinstance(thresholds, HeatThresholds):
        return None
    if thresholds.night_celsius is None:
        return thresholds.celsius - NIGHT_COOLER
    return thresholds.night_celsius


def _in_warm_nights(snapshot: Snapshot, celsius: float) -> Mask:
    """The points that are warm at night. With no land mask the tropics, mostly sea, are not."""
    grid, time = snapshot.grid, snapshot.moment.valid
    found = snapshot.field("t2m") > ZERO_CELSIUS + celsius
    points = np.flatnonzero(found)
    hour = (time.hour + time.minute / 60 + grid.longitude[points] / 15) % 24
    may_be_sea = not snapshot.has("land_fraction") and np.abs(grid.latitude[points]) < WARM_SEAS
    found[points] = ((hour >= NIGHT[0]) | (hour <= NIGHT[1])) & np.logical_not(may_be_sea)
    return found


def define(dataset: Dataset, thresholds: SpellThresholds) -> str:
    """The regime's definition in words. Raises Unavailable if the dataset cannot show it."""
    require(dataset.forecast, "t2m")
    side = "above" if thresholds.is_hot else "below"
    where = (
        "on land"
        if "land_fraction" in dataset.forecast.variables
        else "on land or sea, since no land mask is given"
    )
    if not dataset.options.climatology:
        night = ""
        if (warm := _warm_night(thresholds)) is not None:
            night = f" (above {warm:g} C from {NIGHT[0]} to {NIGHT[1]} h local solar time)"
        return (
            f"2 m temperature {side} {thresholds.celsius:g} C{night}, {where}. "
            "Duration was not tested, since no climatology is given."
        )

    duration = duration_note(
        dataset,
        thresholds.days,
        f"It must last {thresholds.days} days in a row.",
        f"Duration could not be tested, for want of {thresholds.days} days in a row.",
    )
    return (
        f"Daily {thresholds.daily} 2 m temperature {side} {describe_limits(dataset, thresholds)}, "
        f"{where}. {duration}"
    )


def _extreme(dataset: Dataset, day: Day, thresholds: SpellThresholds) -> Mask:

    forecast = dataset.forecast
    if not (moments := [moment for moment in day if forecast.has("t2m", moment)]):
        return np.zeros(dataset.grid.size, bool)
    value = daily((forecast.read("t2m", moment) for moment in moments), thresholds.daily)
    limit = limit_for(dataset, [moment.valid for moment in moments], thresholds)
    return value > limit if thresholds.is_hot else value < limit


def _against_climatology(snapshot: Snapshot, thresholds: SpellThresholds) -> Mask:
    dataset = snapshot.dataset

    def holds(day: Day, points: Mask) -> Mask:
        key = day, thresholds
        return points & _extreme_days.get_or_compute(
            dataset, key, lambda: _extreme(dataset, day, thresholds)
        )

    days = Days(dataset.timeline.run(snapshot.moment))
    today = days.number(snapshot.moment)
    found = holds(days.by_number[today], np.ones(snapshot.grid.size, bool))
    return (
        days.lasting(today, found, thresholds.days, holds) if days.hold(thresholds.days) else found
    )


def mask(snapshot: Snapshot, thresholds: SpellThresholds) -> Mask | None:
    """The points that are hot, or cold, at 2 m; only those on land if there is a land mask."""
    if not snapshot.has("t2m"):
        return None
    if snapshot.options.climatology:
        found = _against_climatology(snapshot, thresholds)
    else:
        beyond = np.greater if thresholds.is_hot else np.less
        found = beyond(snapshot.field("t2m"), ZERO_CELSIUS + thresholds.celsius)
        if (warm := _warm_night(thresholds)) is not None:
            found |= _in_warm_nights(snapshot, warm)
    if snapshot.has("land_fraction") and found.any():
        found &= snapshot.field("land_fraction") >= thresholds.land_fraction
    return found


_CITATION = "After Perkins and Alexander (2013), doi:10.1175/JCLI-D-12-00383.1"
HEAT_WAVE = Regime(
    name="heat_wave",
    rank=60,
    description="Where it is hot at 2 m: for days against a climatology, or else above a limit.",
    citation=_CITATION,
    thresholds=HeatThresholds,
    define=define,
    mask=mask,
)
COLD_SPELL = Regime(
    name="cold_spell",
    rank=70,
    description="Where it is cold at 2 m: for days against a climatology, or else below a limit.",
    citation=_CITATION,
    thresholds=ColdThresholds,
    define=define,
    mask=mask,
)
