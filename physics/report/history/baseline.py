"""What is usual for a model, learned from its earlier runs, and the finding when a run is not.

Residuals vary with the weather by a factor, so the test is on logarithms, around the median and
scaled by the median absolute deviation: a few bad nights do not move either.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ...checks.contract import all_checks
from ...checks.rules import Reading, Symptom
from ...core.limits import Limits, WarnFail
from ...core.report import GridSummary, NotAssessed, Report, Row, Verdict
from ...verdict.departures import STATUSES, Results, worst
from ...verdict.findings import finding
from ...verdict.locating import FaultLocation
from ...verdict.policy import row_reading
from ...verdict.wording import sentence
from ...verdict.yardsticks import Expectation, Yardstick
from .shifts import LayerMeans
from .summary import RunSummary, SeriesKey, address, is_tracked
from .usual import MIN_RUNS, is_covered, usual_range, weather_systems

WINDOW = 30
# A calm week says little of the next storm, so however steady the earlier runs were, a departure
# must reach these factors. Weather averages out over the globe, but not in a region or a storm.
GLOBAL_FACTOR = 1.5
REGIONAL_FACTOR = 2.0
SMALL_SCALES_FACTOR = 2.5  # in a domain so small that one front changes them
IN_REGIME_FACTOR = 4.0
# These halve with the weather: on a night without an inversion, and as a sharp front passes.
FALL_WITH_WEATHER = frozenset({"hydrostatic", "spectra"})

VERDICT_ORDER: tuple[Verdict, ...] = ("pass", "warn", "inconclusive", "fail")


REGRESSION = Symptom(
    "regression",
    "The value of $check$cell is $times times the model's usual: it is $exact, against the "
    "usual $usual of its last $runs runs (expected $range).",
)


def _is_followed(name: str) -> bool:
    """An old report may hold a check that is no longer installed."""
    return name not in all_checks() or all_checks()[name].has_usual_size


class Baseline(Yardstick):
    """The same model's earlier runs. A fall only warns: it may be smoothing, or a better model."""

    name = "baseline"

    def __init__(self, report: Report, earlier: Sequence[RunSummary]) -> None:
        series: dict[SeriesKey, list[float]] = defaultdict(list)
        for value in (value for run in earlier for value in run.values):
            if value.value > 0 and _is_followed(value.check):
                series[address(value)].append(math.log(value.value))
        self._rows = {
            address(row): row
            for row in report.results
            if is_tracked(row) and row.value and row.value > 0
            if is_covered(row)
            if len(series[address(row)]) >= MIN_RUNS
        }
        self._usual = {
            place: _usual(series[place], _least_factor(row, report.forecast.grid))
            for place, row in self._rows.items()
        }

    def readings(self) -> Iterator[Reading]:
        """A reading for each row that enough earlier runs have."""
        for place, row in self._rows.items():
            value, (usual, reach, runs) = row.value or 0, self._usual[place]
            units = "" if row.units == "1" else f" {row.units}"
            notes = {
                "runs": str(runs),
                "check": row.check + (f" of {row.variable}" if row.variable else ""),
                "exact": f"{value:.3g}{units}",
                "times": f"{float(f'{value / usual:.2g}'):g}",
                "usual": f"{usual:.3g}{units}",
                "range": f"{usual / reach:.3g} to {usual * reach:.3g}",
            }
            yield row_reading(row, value, REGRESSION, notes)

    def expect(self, reading: Reading) -> Expectation | None:
        if reading.row is None or (place := address(reading.row)) not in self._usual:
            return None
        usual, reach, _ = self._usual[place]
        rises = falls = True
        # A storm raises the whole domain's residual; a changed model raises the quiet part too.
        if place.regime == "all" and (quiet := place._replace(regime="quiet")) in self._usual:
            calm, calm_reach, _ = self._usual[quiet]
            ratio = (self._rows[quiet].value or 0) / calm
            rises, falls = ratio > calm_reach**0.5, ratio < calm_reach**-0.5
        falls &= place.check not in FALL_WITH_WEATHER
        above = WarnFail(usual * reach, usual * reach**2).only(rises)
        below = WarnFail(usual / reach if falls else -math.inf, -math.inf)
        return Expectation(reading.value, Limits(above, below), usual)


def _least_factor(row: Row, grid: GridSummary) -> float:
    if row.regime not in ("all", "quiet"):
        return IN_REGIME_FACTOR
    if grid.is_global:
        return GLOBAL_FACTOR
    follows_fronts = row.check in ("noise", "spectra") and weather_systems(grid) == 1
    return SMALL_SCALES_FACTOR if follows_fronts else REGIONAL_FACTOR


def _usual(logs: Sequence[float], factor: float) -> tuple[float, float, int]:
    """The median, the factor by which a run may stray from it, and the number of runs."""
    centre, limit = usual_range(logs, math.log(factor))
    return math.exp(centre), math.exp(limit), len(logs)


def against_baseline(report: Report, earlier: Sequence[RunSummary]) -> Report:
    """A copy of the report, also judged against the model's earlier runs of the same setup."""
    if len(earlier) < MIN_RUNS:
        reason = (
            f"A baseline needs {MIN_RUNS} earlier runs of this model with the same grid, levels "
            f"and leads; it has {len(earlier)}."
        )
        skipped = NotAssessed(check="regression", reason=reason)
        return report.model_copy(update={"not_assessed": [*report.not_assessed, skipped]})
    results = [row.model_copy() if is_tracked(row) else row for row in report.results]
    scorecard = {check: dict(cells) for check, cells in report.scorecard.items()}
    judged = report.model_copy(update={"results": results, "scorecard": scorecard})
    evaluated = Results(
        sorted({row.regime for row in results}), sorted({row.zone for row in results})
    )
    for yardstick in (Baseline(judged, earlier), LayerMeans(judged, earlier)):
        evaluated.evaluate(yardstick.readings(), [yardstick])
    if not evaluated.departures:
        return report

    signs = sorted(evaluated.departures, key=lambda s: (-s.grade, -s.symptom.priority, -s.strength))
    evaluated.statuses(signs)
    for sign in signs:
        cells = scorecard.setdefault(sign.address.check, {})
        cells[sign.regime] = worst(cells.get(sign.regime, "not_assessed"), STATUSES[sign.grade])
    message = sentence(signs[0], {})
    if others := list(dict.fromkeys(sign.address.check for sign in signs))[1:]:
        message += f" Also changed: {', '.join(others)}."
    where = FaultLocation(
        sorted({s.regime for s in signs}), sorted({s.zone for s in signs}), [], None
    )
    variables = sorted({name for sign in signs for name in sign.variables})
    found = finding("regression", message, signs, [], variables, where)
    judged.findings = sorted([*report.findings, found], key=lambda each: each.severity != "fail")
    judged.verdict = max(report.verdict, found.severity, key=VERDICT_ORDER.index)
    return judged
