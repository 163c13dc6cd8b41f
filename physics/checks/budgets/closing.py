"""Closes the budgets of open areas, as far as the output interval allows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import isfinite, sqrt
from typing import Any, NamedTuple

import numpy as np

from ...core.limits import Tolerance
from ...core.metrics import Metric
from ...core.report import Row
from ...forecast.model import Moment
from ...snapshot.timeline import Timeline
from ...snapshot.tracks import hours_between
from ...statistics.weather import weather_share
from ..contract import Measured, Measurement, Series, Summary
from ..rules import Pair, Reading, Rule, Symptom
from ..shared import tables

METRICS = {
    "inflow": Metric("What the wind carries into a region or a fine zone", "%/day", "mean"),
    "unclosed": Metric("Its change, minus that inflow and any given sources", "%/day", "mean"),
}
FEWEST_COLUMNS = 3
SIGMAS = 3.0
LEAST_UNCLOSED = 20.0  # %/day; the winds of a few pressure levels misjudge an inflow by about this
LONGEST_SHARE = 0.5  # of the time that air takes to cross; a longer step misses air masses


class BudgetStep(NamedTuple):
    """An open area's budget from one time to the next, in %/day."""

    main: float
    inflow: float = np.nan
    unclosed: float = np.nan
    hours: float = np.nan
    crossing_hours: float = np.nan
    has_sources: bool = False


def _in_turn(series: Series, name: str) -> Iterator[tuple[Moment, float, Any, Any]]:
    """Each time, the days since the one before, and the two measurements."""
    found = {moment: entry.value for moment, entry in series if entry.name == name}
    for run in Timeline(list(found)).runs:
        for before, moment in pairwise(run):
            yield moment, hours_between(before, moment) / 24, found[before], found[moment]


def _steps(series: Series) -> dict[Moment, BudgetStep]:
    steps = {}
    for moment, days, before, now in _in_turn(series, "open"):
        per_cent = 200 / (before.total + now.total)
        change, inflow = (now.total - before.total) / days, (before.inflow + now.inflow) / 2
        supplied = (
            now.supply is not None and abs((now.window_hours or 24 * days) - 24 * days) < 0.01
        )
        rates = np.array([change, inflow, change - inflow - (now.supply if supplied else 0)])
        net, carried, rest = (per_cent * rates).tolist()
        steps[moment] = BudgetStep(net, carried, rest, 24 * days, now.crossing_hours, supplied)
    return steps


def _in_regimes(series: Series) -> dict[str, dict[Moment, BudgetStep]]:
    """The change of the columns that are in a regime at the end of each step."""
    steps: dict[str, dict[Moment, BudgetStep]] = defaultdict(dict)
    for moment, days, before, now in _in_turn(series, "columns"):
        for regime, inside in now.regimes.items():
            inside = inside[np.isfinite(before.content[inside] + now.content[inside])]
            was, total = (side.content[inside] @ now.weight[inside] for side in (before, now))
            if inside.size >= FEWEST_COLUMNS and was + total > 0:
                steps[regime][moment] = BudgetStep(200 * (total - was) / (total + was) / days)
    return steps


def _rows(
    check: str, metric: str, sides: Sequence[dict[Moment, BudgetStep]], **place: Any
) -> Iterator[Row]:
    own, ours, theirs = (
        {m: value for m, step in side.items() if isfinite(value := getattr(step, metric))}
        for side in sides
    )
    series = [(moment, Measurement(metric, value)) for moment, value in own.items()]
    for address, group in tables.pools(series, tables.TIME_AXES) if series else ():
        fields = place | address | {"points": len(group)}
        if pairs := [(ours[m], theirs[m]) for m, _ in group if m in ours and m in theirs]:
            fields |= tables.comparison(*np.mean(pairs, axis=0).tolist())
        yield tables.row(check, metric, float(np.mean([own[m] for m, _ in group])), **fields)


def _reading(row: Row, noun: str, variables: Sequence[str], measured: Measured) -> Reading | None:
    ours, theirs = _steps(measured.compared), _steps(measured.reference)
    closable = [
        moment
        for moment in ours.keys() & theirs.keys()
        if ours[moment].hours == theirs[moment].hours <= LONGEST_SHARE * ours[moment].crossing_hours
        if ours[moment].has_sources == theirs[moment].has_sources
        if isfinite(ours[moment].unclosed + theirs[moment].unclosed)
    ]
    if not closable:
        return None
    pairs = np.array([(ours[m].unclosed, theirs[m].unclosed) for m in sorted(closable, key=str)])
    usual = max(LEAST_UNCLOSED, SIGMAS * sqrt(np.mean(pairs[:, 1] ** 2)))
    where = "the fine zone" if row.zone == "fine" else "the region"
    words = f"{noun} in {where} changes by more than flows in: the rest is $measure."
    chance = usual * weather_share(closable, measured.weather_distance)
    pair = Pair(pairs[:, 0].mean(), pairs[:, 1].mean(), error=chance, sigmas=(2, 2))
    tolerance = Tolerance(usual, difference=True, scatter=usual).both_ways()
    rule = Rule(Symptom("open_budget", words), from_reference=tolerance, accuses=(*variables,))
    return tables.reading(row, rule, pair=pair)


def _how_well_it_closes(steps: Sequence[BudgetStep], zone: str) -> str:
    where = "the fine zone" if zone == "fine" else "the region"
    if not (crossings := [step.crossing_hours for step in steps if isfinite(step.crossing_hours)]):
        return f"Without winds from 850 to 400 hPa, the budgets of {where} have no inflow."
    hours, crossing = max(step.hours for step in steps), float(np.median(crossings))
    pace = f"Air crosses {where} in about {crossing:.0f} h, and the output is every {hours:g} h"
    if hours > LONGEST_SHARE * crossing:
        return f"{pace}: too seldom to close its budgets, which are reported but not judged."
    return (
        f"{pace}. Its budgets close only to tens of per cent a day, so they are judged against a "
        "reference alone."
    )


def open_summary(check: str, noun: str, variables: Sequence[str], measured: Measured) -> Summary:
    """The budgets of each regime, and of a region or a fine zone."""
    summary, every = Summary(), (measured.own, measured.compared, measured.reference)
    regimes = [_in_regimes(series) for series in every]
    for regime in list(regimes[0]):
        summary.rows += _rows(check, "main", [side[regime] for side in regimes], regime=regime)
    sides = [_steps(series) for series in every]
    if not sides[0]:
        return summary
    zone, theirs = (
        next((found.value.zone for _, found in series if found.name == "open"), None)
        for series in (measured.own, measured.reference)
    )
    if not (zone == theirs and measured.same_area):
        sides[1:] = {}, {}
    for metric in ("main", *METRICS):
        summary.rows += _rows(check, metric, sides, zone=zone)
    if zone == "fine" and not measured.grid.is_global:
        summary.rows += _rows(check, "main", sides)
    pooled = next((row for row in summary.rows if row.metric == "unclosed"), None)
    if pooled and sides[2]:
        summary.readings += filter(None, [_reading(pooled, noun, variables, measured)])
    summary.assumptions.append(_how_well_it_closes(list(sides[0].values()), zone or "all"))
    return summary
