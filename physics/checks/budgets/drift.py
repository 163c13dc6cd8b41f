"""What the checks of conserved totals share. docs/checks.md derives the limits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import isfinite
from typing import NamedTuple

import numpy as np

from wxaudit.physics.checks.contract import Measured, Measurement, Series, Summary
from wxaudit.physics.checks.shared import tables
from wxaudit.physics.core.arrays import Doubles
from wxaudit.physics.core.errors import Unavailable
from wxaudit.physics.core.report import Curve, Finding, NotAssessed, Row, Status
from wxaudit.physics.forecast.model import Forecast, Moment
from wxaudit.physics.grids.grid import Grid
from wxaudit.physics.snapshot.timeline import Timeline

FEWEST_LEVELS = 3
LOWEST_LEVEL = 700  # hPa: a column must reach down at least this far


class Stock(NamedTuple):
    """A global total, and what the given fluxes add to it."""

    total: float
    supply: float | None = None  # per day
    window_hours: float | None = None  # of the supply; None if it is since the previous step


@dataclass(frozen=True)
class Limits:
    warn: float  # %/day
    fail: float
    scatter: float  # %: a whole change no larger than this is not a drift
    sampling: float = 0.0  # %, added to `scatter` for each (1000 km)^2 of a grid cell

    def status(self, rate: float, days: float, spacing: float) -> Status:
        if abs(rate) * days <= self.scatter + self.sampling * (spacing / 1e6) ** 2:
            return "pass"
        return tables.grade(abs(rate), self.warn, self.fail)

    def widened(self, rate: float, scatter: float) -> "Limits":
        return replace(self, warn=self.warn + rate, fail=self.fail + rate, scatter=scatter)


@dataclass(frozen=True)
class Budget:
    check: str
    noun: str
    variables: Sequence[str]
    limits: Limits
    closure: Limits | None = None


def require_globe(grid: Grid) -> None:
    if not grid.is_global:
        raise Unavailable("air crosses the edges of a region; send a forecast of the whole globe")


def spans_column(forecast: Forecast, variable: str, up_to: float) -> bool:
    levels = forecast.variables.get(variable, ())
    return len(levels) >= FEWEST_LEVELS and max(levels) >= LOWEST_LEVEL and min(levels) <= up_to


def require_column(forecast: Forecast, variable: str, up_to: float) -> None:
    if not spans_column(forecast, variable, up_to):
        raise Unavailable(
            f"needs {variable} on at least {FEWEST_LEVELS} levels that span {LOWEST_LEVEL} to "
            f"{up_to:g} hPa"
        )


def ground_notes(forecast: Forecast) -> list[str]:
    if "surface_pressure" in forecast.variables:
        return []
    if "mslp" not in forecast.variables:
        return ["Global totals take the surface pressure of the standard atmosphere."]
    terrain = "and orography" if "orography" in forecast.variables else "over a flat Earth"
    return [
        f"Global totals take surface pressure from sea-level pressure {terrain}, which adds about "
        "0.014 %/day of false drift to the mass at short range."
    ]


def measured_stock(stock: Stock) -> Iterator[Measurement]:
    if 0 < stock.total < np.inf:
        usable = stock.supply is not None and isfinite(stock.supply)
        yield Measurement("stock", stock if usable else Stock(stock.total))


@dataclass(frozen=True)
class Run:
    """One start and member, at two times or more."""

    moments: list[Moment]
    stocks: list[Stock]

    @property
    def days(self) -> Doubles:
        first = self.moments[0].valid
        return np.array([(m.valid - first).total_seconds() / 86400 for m in self.moments])

    @property
    def change(self) -> Doubles:
        """In per cent of the first total."""
        return np.array([100 * (stock.total / self.stocks[0].total - 1) for stock in self.stocks])

    @property
    def drift(self) -> float:
        return float(np.polyfit(self.days, self.change, 1)[0])

    def unexplained(self) -> tuple[float, float]:
        """The change per day that the fluxes do not supply, and the days that they cover."""
        residual = covered = 0.0
        for stock, days, change in zip(
            self.stocks[1:], np.diff(self.days), np.diff(self.change), strict=True
        ):
            if (
                stock.supply is not None
                and abs((stock.window_hours or 24 * days) - 24 * days) < 0.01
            ):
                residual += change - 100 * stock.supply * days / self.stocks[0].total
                covered += days
        return residual / covered if covered else np.nan, covered


def _runs(series: Series) -> dict[Moment, Run]:
    """By each of their moments."""

    stocks = {moment: found.value for moment, found in series}
    runs = [Run(run, [stocks[m] for m in run]) for run in Timeline(list(stocks)).runs if run[1:]]
    return {moment: run for run in runs for moment in run.moments}


class Rate(NamedTuple):
    """Of one run."""

    run: Run
    value: float
    days: float
    status: Status
    compared: tuple[float, float] | None = None


def _drifts(runs: list[Run], measured: Measured, limits: Limits) -> Iterator[Rate]:
    spacing = max(measured.grid.zone_spacing)
    shared = {m for m, _ in measured.compared} & {m for m, _ in measured.reference}
    ours, theirs = (
        _runs([entry for entry in series if entry[0] in shared])
        for series in (measured.compared, measured.reference)
    )
    for run in runs:
        drift = excess = run.drift
        compared = None
        if at := next((moment for moment in run.moments if moment in ours), None):
            compared = ours[at].drift, theirs[at].drift
            # A reference excuses the drift that it shares, but only if it covers most of the run.
            if ours[at].days[-1] > run.days[-1] / 2:
                excess = min(abs(drift), abs(compared[0] - compared[1]))
        days = float(run.days[-1])
        yield Rate(run, drift, days, limits.status(excess, days, spacing), compared)


def _closures(runs: list[Run], measured: Measured, limits: Limits) -> Iterator[Rate]:
    for run in runs:
        residual, days = run.unexplained()
        if days:
            yield Rate(
                run, residual, days, limits.status(residual, days, max(measured.grid.zone_spacing))
            )


def _rate_rows(
    check: str, metric: str, rates: list[Rate], points: int, pooled: Status
) -> Iterator[Row]:
    series = [(rate.run.moments[0], Measurement(metric, rate)) for rate in rates]
    for address, group in tables.pools(series, ("start", "member")) if rates else ():
        among: list[Rate] = [found.value for _, found in group]
        fields = address | {"points": points}
        if pairs := [rate.compared for rate in among if rate.compared]:
            fields |= tables.comparison(*np.mean(pairs, axis=0).tolist())
        status = tables.worst(rate.status for rate in among) if address else pooled
        value = float(np.mean([rate.value for rate in among]))
        yield tables.row(check, metric, value, mean=tables.number(value), status=status, **fields)


def _by_lead(runs: list[Run]) -> dict[float, tuple[float, float]]:
    """The mean change since each run's first time, and the mean rate of it."""
    found: dict[float, list[tuple[float, float]]] = {}
    for run in runs:
        for moment, days, change in zip(run.moments, run.days, run.change, strict=True):
            if moment.lead_hours > run.moments[0].lead_hours:
                found.setdefault(moment.lead_hours, []).append((change, change / days))
    return {lead: tuple(np.mean(found[lead], axis=0).tolist()) for lead in sorted(found)}


def _curves(check: str, runs: list[Run], dataset: str) -> Iterator[Curve]:
    if leads := _by_lead(runs):
        x = np.array([min(run.moments[0].lead_hours for run in runs), *leads])
        y = np.array([0, *(change for change, _ in leads.values())])
        labels = {"x_label": "lead, hours", "y_label": "change of the global total, %"}
        yield tables.curve(check, "change", x, y, dataset=dataset, **labels)


def _finding(
    budget: Budget, rates: list[Rate], limits: Limits, *, closure: bool
) -> Iterator[Finding]:
    if not (bad := [rate for rate in rates if tables.objects(rate.status)]):
        return
    told = max(bad, key=lambda rate: (tables.rank(rate.status), abs(rate.value)))
    verb = "rises" if told.value > 0 else "falls"
    beyond = " beyond what its fluxes supply" if closure else ""
    message = (
        f"{budget.noun} {verb} by {abs(told.value):.2g} %/day over {24 * told.days:g} hours"
        f"{beyond}; the limit is {limits.warn:.2g} %/day."
    )
    if told.compared:
        message += f" The reference changes by {told.compared[1]:+.2g} %/day."
    if len(rates) > 1:
        message += f" It is the worst of {len(rates)} runs, of which {len(bad)} are over the limit."
    members = {rate.run.moments[0].member for rate in bad}
    yield Finding(
        severity=tables.severity([told.status]),
        kind="drift",
        message=message,
        checks=[budget.check],
        regimes=["all"],
        variables=list(budget.variables),
        members=sorted(m for m in members if m is not None) if len(bad) < len(rates) else [],
        yardstick="reference" if told.compared else "built_in",
    )


def summary_of(budget: Budget, measured: Measured, assumptions: list[str]) -> Summary:
    if not measured.own:
        raise Unavailable(f"{' or '.join(budget.variables)} is missing or not finite at every time")
    check, points = budget.check, measured.grid.size
    runs, theirs = (
        [run for moment, run in _runs(series).items() if moment == run.moments[0]]
        for series in (measured.own, measured.reference)
    )
    drifts = list(_drifts(runs, measured, budget.limits))
    closures = list(_closures(runs, measured, budget.closure)) if budget.closure else []
    rows = [
        *_rate_rows(
            check, "main", drifts, points, tables.worst(r.status for r in drifts + closures)
        ),
        *(
            tables.row(check, "main", rate, lead_hours=lead, points=points)
            for lead, (_, rate) in _by_lead(runs).items()
        ),
        *_rate_rows(check, "budget", closures, points, tables.worst(r.status for r in closures)),
    ]
    for address, group in tables.pools(measured.own, tables.TIME_AXES):
        total = float(np.mean([found.value.total for _, found in group]))
        rows.append(tables.row(check, "total", total, points=points, **address))
    findings = list(_finding(budget, drifts, budget.limits, closure=False))
    if budget.closure and not any(finding.severity == "fail" for finding in findings):
        findings = list(_finding(budget, closures, budget.closure, closure=True)) or findings
    curves = [*_curves(check, runs, "forecast"), *_curves(check, theirs, "reference")]
    skipped = [] if runs else [NotAssessed(check=check, reason="a drift needs at least 2 times")]
    return Summary(rows, curves, findings, assumptions, skipped)
