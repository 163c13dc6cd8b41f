"""Whether a second audit shows that filtering made a forecast worse."""

from collections.abc import Iterator
from typing import NamedTuple

from wxaudit.physics.checks.contract import all_checks
from wxaudit.physics.core.report import Report
from wxaudit.physics.core.words import listed

BALANCES = ("hydrostatic", "geostrophic", "thermal_wind", "nonlinear_balance")
WORSE = 1.02  # times a residual or an error; less is rounding and sampling


class Harm(NamedTuple):
    variables: frozenset[str]
    """Those whose change may have done it."""
    description: str


def harms(before: Report, after: Report) -> list[Harm]:
    """Balances and errors that grew, and failures that the forecast did not have."""
    return [*_worse_balances(before, after), *_larger_errors(before, after), *_new(before, after)]


def _pooled_balances(report: Report) -> dict[str, float]:
    return {
        row.check: row.value
        for row in report.results
        if row.check in BALANCES and row.value
        if (row.metric, row.regime, row.zone, row.band) == ("main", "all", "all", "all")
        if {row.level_hpa, row.lead_hours, row.start, row.member} == {None}
    }


def _worse_balances(before: Report, after: Report) -> Iterator[Harm]:
    now = _pooled_balances(after)
    for check, was in _pooled_balances(before).items():
        if (ratio := now.get(check, was) / was) > WORSE:
            inputs = frozenset(all_checks()[check].inputs)
            yield Harm(inputs, f"raises the {check} residual by {ratio - 1:.0%}")


def _larger_errors(before: Report, after: Report) -> Iterator[Harm]:
    def mean_squares(report: Report, variable: str) -> float:
        pooled = (s for s in report.skill if s.variable == variable and s.lead_hours is None)
        return sum(score.rmse**2 for score in pooled)

    for variable in dict.fromkeys(score.variable for score in before.skill):
        was, now = (mean_squares(report, variable) ** 0.5 for report in (before, after))
        if now > WORSE * was > 0:
            yield Harm(frozenset({variable}), f"raises its RMSE by {now / was - 1:.0%}")


def _new(before: Report, after: Report) -> Iterator[Harm]:
    """A variable that failed already may fail for less, as when noise had hidden a bias."""
    failed = {name for f in before.findings if f.severity == "fail" for name in f.variables}
    for finding in after.findings:
        if (
            finding.severity == "fail"
            and finding.variables
            and failed.isdisjoint(finding.variables)
        ):
            inputs = {name for check in finding.checks for name in all_checks()[check].inputs}
            described = f"makes {listed(finding.variables)} fail for {finding.kind}"
            yield Harm(frozenset({*inputs, *finding.variables}), described)
