"""What the checks of conserved totals share. docs/checks.md derives the limits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import isfinite
from typing import NamedTuple

import numpy as np

from ...core.arrays import Doubles
from ...core.errors import Unavailable
from ...core.limits import Tolerance, WarnFail, either_sign
from ...core.report import Curve, NotAssessed, Row
from ...forecast.model import Forecast, Moment
from ...grids.grid import Grid
from ...snapshot.snapshot import Dataset
from ...snapshot.timeline import Timeline
from ..contract import Measured, Measurement, Series, Summary
from ..rules import Pair, Reading, Rule, Symptom
from ..shared import tables
from .areas import open_area
from .closing import open_summary

FEWEST_LEVELS = 3
LOWEST_LEVEL = 700  # hPa: a column must reach down at least this far


class GlobalTotal(NamedTuple):
    """A global total, and what the given fluxes add to it."""

    total: float
    supply: float | None = None  # per day
    window_hours: float | None = None  # of the supply; None if it is since the previous step


class Drift(NamedTuple):
    """How a sound model's total may change."""

    rate: WarnFail
    """In %/day."""
    wobble: float
    """In %: a whole change that is no larger than this is no drift."""
    sampling: float
    """In %: more wobble, for each (1000 km)^2 of a grid cell."""


@dataclass(frozen=True)
class Budget:
    """A conserved total: its check, its name in a sentence, and the variables to accuse."""

    check: str
    noun: str
    variables: Sequence[str]
    drift: Drift
    closure: Drift | None = None
    """The same for the change that its fluxes do not explain."""


def require_room(dataset: Dataset) -> None:
    """Raises Unavailable for a region that is too small, or has too few times, for a budget."""
    if dataset.grid.is_global:
        return
    if open_area(dataset.grid) is None:
        raise Unavailable("the region is too small to have an inside and a rim")
    if not any(run[1:] for run in dataset.timeline.runs):
        raise Unavailable("the budget of a region needs at least 2 times")


def spans_column(forecast: Forecast, variable: str, up_to: float) -> bool:
    """Whether a variable has three levels or more, from 700 hPa to the level `up_to`."""
    levels = forecast.variables.get(variable, ())
    return len(levels) >= FEWEST_LEVELS and max(levels) >= LOWEST_LEVEL and min(levels) <= up_to


def require_column(forecast: Forecast, variable: str, up_to: float) -> None:
    """Raises Unavailable unless a variable spans the column."""
    if not spans_column(forecast, variable, up_to):
        raise Unavailable(
            f"needs {variable} on at least {FEWEST_LEVELS} levels that span {LOWEST_LEVEL} to "
            f"{up_to:g} hPa"
        )


def ground_notes(forecast: Forecast) -> list[str]:
    """What is assumed where there is no surface pressure."""
    if "surface_pressure" in forecast.variables:
        return []
    if "mslp" not in forecast.variables:
        return ["Global totals take the surface pressure of the standard atmosphere."]
    terrain = "and orography" if "orography" in forecast.variables else "over a flat Earth"
    return [
        f"Global totals take surface pressure from sea-level pressure {terrain}, which adds about "
        "0.014 %/day of false drift to the mass at short range."
    ]


def measured_total(amount: GlobalTotal) -> Iterator[Measurement]:
    """A total as a measurement, unless it is missing or broken."""
    if 0 < amount.total < np.inf:
        usable = amount.supply is not None and isfinite(amount.supply)
        yield Measurement("amount", amount if usable else GlobalTotal(amount.total))


@dataclass(frozen=True)
class RunTotals:
    """The totals of one start and member, at two times or more."""

    moments: list[Moment]
    amounts: list[GlobalTotal]

    @property
    def days(self) -> Doubles:
        """The days since the first time."""
        first = self.moments[0].valid
        return np.array([(m.valid - first).total_seconds() / 86400 for m in self.moments])

    @property
    def change(self) -> Doubles:
        """The change since the first time, in per cent."""
        return np.array(
            [100 * (amount.total / self.amounts[0].total - 1) for amount in self.amounts]
        )

    @property
    def drift(self) -> float:
        """The slope of a line through the change, in %/day."""
        return float(np.polyfit(self.days, self.change, 1)[0])

    def unexplained(self) -> tuple[float, float]:
        """The change per day that the fluxes do not supply, and the days that they cover."""
        residual = covered = 0.0
        for amount, days, change in zip(
            self.amounts[1:], np.diff(self.days), np.diff(self.change), strict=True
        ):
            if (
                amount.supply is not None
                and abs((amount.window_hours or 24 * days) - 24 * days) < 0.01
            ):
                residual += change - 100 * amount.supply * days / self.amounts[0].total
                covered += days
        return residual / covered if covered else np.nan, covered


def _runs(series: Series) -> dict[Moment, RunTotals]:
    """The runs of a series, under each of their moments."""

    amounts = {moment: found.value for moment, found in series}
    runs = [
        RunTotals(run, [amounts[m] for m in run]) for run in Timeline(list(amounts)).runs if run[1:]
    ]
    return {moment: run for run in runs for moment in run.moments}


class Rate(NamedTuple):
    """One run's drift in %/day, over some days; `compared` is its own and the reference's."""

    run: RunTotals
    value: float
    days: float
    compared: tuple[float, float] | None = None
    is_covered: bool = False
    """Whether the reference has most of the run, and so excuses the drift that it shares."""


def _drifts(runs: list[RunTotals], measured: Measured) -> Iterator[Rate]:
    shared = {m for m, _ in measured.compared} & {m for m, _ in measured.reference}
    ours, theirs = (
        _runs([entry for entry in series if entry[0] in shared])
        for series in (measured.compared, measured.reference)
    )
    for run in runs:
        rate = Rate(run, run.drift, float(run.days[-1]))
        if at := next((moment for moment in run.moments if moment in ours), None):
            compared = ours[at].drift, theirs[at].drift
            rate = rate._replace(compared=compared, is_covered=ours[at].days[-1] > rate.days / 2)
        yield rate


def _rate_rows(check: str, metric: str, rates: list[Rate], points: int) -> Iterator[Row]:
    series = [(rate.run.moments[0], Measurement(metric, rate)) for rate in rates]
    for address, group in tables.pools(series, ("start", "member")) if rates else ():
        among: list[Rate] = [found.value for _, found in group]
        fields = address | {"points": points}
        if pairs := [rate.compared for rate in among if rate.compared]:
            fields |= tables.comparison(*np.mean(pairs, axis=0).tolist())
        value = float(np.mean([rate.value for rate in among]))
        yield tables.row(check, metric, value, mean=tables.number(value), **fields)


def _by_lead(runs: list[RunTotals]) -> dict[float, tuple[float, float]]:
    """The mean change since each run's first time, and the mean rate of it."""
    found: dict[float, list[tuple[float, float]]] = {}
    for run in runs:
        for moment, days, change in zip(run.moments, run.days, run.change, strict=True):
            if moment.lead_hours > run.moments[0].lead_hours:
                found.setdefault(moment.lead_hours, []).append((change, change / days))
    return {lead: tuple(np.mean(found[lead], axis=0).tolist()) for lead in sorted(found)}


def _curves(check: str, runs: list[RunTotals], dataset: str) -> Iterator[Curve]:
    if leads := _by_lead(runs):
        x = np.array([min(run.moments[0].lead_hours for run in runs), *leads])
        y = np.array([0, *(change for change, _ in leads.values())])
        labels = {"x_label": "lead, hours", "y_label": "change of the global total, %"}
        yield tables.curve(check, "change", x, y, dataset=dataset, **labels)


def _reading(budget: Budget, metric: str, rate: Rate, drift: Drift, grid: Grid) -> Reading:
    wobble = (drift.wobble + drift.sampling * (max(grid.zone_spacing) / 1e6) ** 2) / rate.days
    first, sizes = rate.run.moments[0], WarnFail(*(max(float(s), wobble) for s in drift.rate))
    beyond = " beyond what its fluxes supply" if metric == "budget" else ""
    words = (
        f"{budget.noun} changes{beyond} over {24 * rate.days:g} hours$at: its drift is $measure."
    )
    symptom = Symptom("drift", words, large_scale=True)
    rule = Rule(symptom, either_sign(*sizes), is_law=True, accuses=(*budget.variables,))
    row = tables.row(budget.check, metric, rate.value, start=first.start, member=first.member)
    if not (rate.compared and rate.is_covered):
        return tables.reading(row, rule)
    # Drifting less than the reference is no fault.
    pair = Pair(*rate.compared)
    above, below = (
        WarnFail(*(s + max(0, sign * rate.compared[1]) for s in sizes)) for sign in (-1, 1)
    )
    tolerance = Tolerance(*above, below=below, difference=True)
    return tables.reading(row, replace(rule, from_reference=tolerance), pair=pair)


def summary_of(budget: Budget, measured: Measured, assumptions: list[str]) -> Summary:
    """The rows, curves and readings of a budget, for the globe and for any open area."""
    summary = open_summary(budget.check, budget.noun, budget.variables, measured)
    if not measured.grid.is_global:
        return summary
    amounts = (
        [entry for entry in series if entry[1].name == "amount"]
        for series in (measured.own, measured.compared, measured.reference)
    )
    own, compared, reference = amounts
    if not own:
        raise Unavailable(f"{' or '.join(budget.variables)} is missing or not finite at every time")
    whole = _of_the_globe(
        budget, replace(measured, own=own, compared=compared, reference=reference)
    )
    whole.rows += summary.rows
    whole.readings += summary.readings
    whole.assumptions += [*assumptions, *summary.assumptions]
    return whole


def _of_the_globe(budget: Budget, measured: Measured) -> Summary:
    check, points = budget.check, measured.grid.size
    runs, theirs = (
        [run for moment, run in _runs(series).items() if moment == run.moments[0]]
        for series in (measured.own, measured.reference)
    )
    drifts = list(_drifts(runs, measured))
    closures = [rate for run in runs if (rate := Rate(run, *run.unexplained())).days]
    rows = [
        *_rate_rows(check, "main", drifts, points),
        *(
            tables.row(check, "main", rate, lead_hours=lead, points=points)
            for lead, (_, rate) in _by_lead(runs).items()
        ),
        *_rate_rows(check, "budget", closures, points),
    ]
    for address, group in tables.pools(measured.own, tables.TIME_AXES):
        total = float(np.mean([found.value.total for _, found in group]))
        rows.append(tables.row(check, "total", total, points=points, **address))
    readings = [_reading(budget, "main", rate, budget.drift, measured.grid) for rate in drifts]
    if closure := budget.closure:
        readings += [_reading(budget, "budget", rate, closure, measured.grid) for rate in closures]
    curves = [*_curves(check, runs, "forecast"), *_curves(check, theirs, "reference")]
    skipped = [] if runs else [NotAssessed(check=check, reason="a drift needs at least 2 times")]
    return Summary(rows, curves, readings, not_assessed=skipped)
