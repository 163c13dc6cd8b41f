"""What is usual for a model, learned from its earlier runs, and the finding when a run is not.

Residuals vary with the weather by a factor, so the test is on logarithms, around the median and
scaled by the median absolute deviation: a few bad nights do not move either.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from wxaudit.physics.core.report import Finding, NotAssessed, Report, Row, Severity, Status, Verdict
from wxaudit.physics.report.history.summary import Address, RunSummary, address, is_tracked

WINDOW = 30
MIN_RUNS = 5
SIGMAS = 5.0
MAD_TO_SIGMA = 1.4826
# A calm week says little of the next storm, so however steady the earlier runs were, a departure
# must reach these factors. Weather averages out over the globe, but not in a region or a storm.
GLOBAL_FACTOR = 1.5
REGIONAL_FACTOR = 2.0
IN_REGIME_FACTOR = 4.0
# The median of few runs is uncertain, so the factors are raised to the power 1 + this / runs.
SHORT_HISTORY = 2
# What is left of a level that is mostly below ground changes with the surface pressure.
MIN_COVERAGE = 0.25
# These have no usual size: signed drifts, shares that are usually zero, and checks that describe
# the day's weather or its one storm more than the model. Fixed limits and a reference judge them.
NOT_FOLLOWED = frozenset({"bounds", "dry_mass", "energy", "water", "gradient_wind", "lapse_rate"})

STATUS_ORDER: tuple[Status, ...] = ("not_assessed", "pass", "warn", "fail")
VERDICT_ORDER: tuple[Verdict, ...] = ("pass", "warn", "inconclusive", "fail")


@dataclass(frozen=True)
class Departure:
    where: Address
    value: float
    units: str
    usual: float
    runs: int
    log_limit: float

    @property
    def excess(self) -> float:
        """Signed, in units of the limit."""
        return math.log(self.value / self.usual) / self.log_limit

    @property
    def severity(self) -> Severity:
        """A fall may be smoothing or a better model, which only a reference can tell apart."""
        return "fail" if self.excess > 2 else "warn"


def _compare(row: Row, value: float, earlier: Sequence[float], is_global: bool) -> Departure:
    logs = [math.log(sample) for sample in earlier]
    centre = median(logs)
    sigma = MAD_TO_SIGMA * median(abs(sample - centre) for sample in logs)
    factor = GLOBAL_FACTOR if is_global else REGIONAL_FACTOR
    if row.regime not in ("all", "quiet"):
        factor = IN_REGIME_FACTOR
    limit = max(SIGMAS * sigma, math.log(factor) * (1 + SHORT_HISTORY / len(logs)))
    return Departure(address(row), value, row.units, math.exp(centre), len(logs), limit)


def _departures(report: Report, earlier: Sequence[RunSummary]) -> list[Departure]:
    series: dict[Address, list[float]] = defaultdict(list)
    for run in earlier:
        for value in run.values:
            if value.value > 0 and value.check not in NOT_FOLLOWED:
                series[address(value)].append(value.value)
    compared = {
        address(row): _compare(row, row.value, samples, report.forecast.grid.is_global)
        for row in report.results
        if is_tracked(row) and row.value and row.value > 0
        if row.level_hpa is None or row.coverage is None or row.coverage >= MIN_COVERAGE
        if len(samples := series[address(row)]) >= MIN_RUNS
    }

    def is_not_the_weather(departure: Departure) -> bool:
        """A storm raises the whole domain's residual; a changed model raises the quiet part too."""
        quiet = compared.get(departure.where._replace(regime="quiet"))
        if departure.where.regime != "all" or quiet is None:
            return True
        return quiet.excess * math.copysign(1, departure.excess) > 0.5

    found = [d for d in compared.values() if abs(d.excess) > 1 and is_not_the_weather(d)]
    return sorted(found, key=lambda d: (d.severity != "fail", -abs(d.excess)))


def _finding(departures: Sequence[Departure]) -> Finding:
    worst, places = departures[0], [departure.where for departure in departures]
    where = worst.where
    place = [
        f"of {where.variable}" if where.variable else "",
        f"at {where.level_hpa:g} hPa" if where.level_hpa else "",
        f"in the {where.band} band" if where.band != "all" else "",
        f"in the {where.zone} zone" if where.zone != "all" else "",
        f"in the {where.regime} regime" if where.regime != "all" else "",
    ]
    units = "" if worst.units == "1" else f" {worst.units}"
    reach = math.exp(worst.log_limit)
    message = (
        f"This run departs from the model's last {worst.runs}: "
        f"{' '.join([where.check, *filter(None, place)])} is {worst.value:.3g}{units}, "
        f"{worst.value / worst.usual:.2g} times the usual {worst.usual:.3g}{units} "
        f"(expected {worst.usual / reach:.3g} to {worst.usual * reach:.3g})."
    )
    checks = list(dict.fromkeys(place.check for place in places))
    if checks[1:]:
        message += f" Also changed: {', '.join(checks[1:])}."
    return Finding(
        severity=worst.severity,
        kind="regression",
        message=message,
        yardstick="baseline",
        checks=checks,
        regimes=sorted({place.regime for place in places}),
        variables=sorted({place.variable for place in places if place.variable}),
        levels_hpa=sorted({place.level_hpa for place in places if place.level_hpa}, reverse=True),
        zones=sorted({place.zone for place in places}),
        bands=sorted({place.band for place in places}),
    )


def _worse(one: Status, other: Status) -> Status:
    return max(one, other, key=STATUS_ORDER.index)


def against_baseline(report: Report, earlier: Sequence[RunSummary]) -> Report:
    """A copy of the report, also judged against the model's earlier runs of the same setup."""
    if len(earlier) < MIN_RUNS:
        reason = (
            f"A baseline needs {MIN_RUNS} earlier runs of this model with the same grid, levels "
            f"and leads; it has {len(earlier)}."
        )
        skipped = NotAssessed(check="regression", reason=reason)
        return report.model_copy(update={"not_assessed": [*report.not_assessed, skipped]})
    departures = _departures(report, earlier)
    if not departures:
        return report

    finding = _finding(departures)
    severities = {departure.where: departure.severity for departure in departures}
    scorecard = {check: dict(cells) for check, cells in report.scorecard.items()}
    for where, severity in severities.items():
        cells = scorecard.setdefault(where.check, {})
        cells[where.regime] = _worse(cells.get(where.regime, "not_assessed"), severity)
    results = [
        row.model_copy(update={"status": _worse(row.status, severities[address(row)])})
        if is_tracked(row) and address(row) in severities
        else row
        for row in report.results
    ]
    findings = sorted([*report.findings, finding], key=lambda each: each.severity != "fail")
    verdict = max(report.verdict, finding.severity, key=VERDICT_ORDER.index)
    return report.model_copy(
        update={
            "verdict": verdict,
            "findings": findings,
            "scorecard": scorecard,
            "results": results,
        }
    )
