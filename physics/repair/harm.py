"""Whether a second audit shows that filtering made a forecast worse."""

from collections.abc import Iterator
from typing import NamedTuple

from ..checks.contract import all_checks
from ..core.report import Report, Row
from ..core.words import listed

BALANCES = ("hydrostatic", "geostrophic", "thermal_wind", "nonlinear_balance")
WORSE = 1.02  # times a residual or an error; less is rounding and sampling
CLEARLY_WORSE = 1.08  # a good filter takes a little weather too, which costs a level 2 or 3%


class Harm(NamedTuple):
    """One way in which filtering made a forecast worse."""

    variables: frozenset[str]
    """The variables whose change may have caused it."""
    description: str


def harms(before: Report, after: Report) -> list[Harm]:
    """Balances and errors that grew, and failures that the forecast did not have."""
    return [
        *_worse_balances(before, after),
        *_larger_errors(before, after),
        *_new_failures(before, after),
    ]


def _balances(report: Report) -> dict[tuple[str, str], float]:
    """Each balance's residual by place: pooled, and at each level and lead."""
    return {
        (row.check, _place(row)): row.value
        for row in report.results
        if row.check in BALANCES and row.value
        if (row.metric, row.regime, row.zone, row.band) == ("main", "all", "all", "all")
        if row.start is None and row.member is None
    }


def _place(row: Row) -> str:
    level = "" if row.level_hpa is None else f" at {row.level_hpa:g} hPa"
    return level + ("" if row.lead_hours is None else f" at {row.lead_hours:+g} h")


def _worse_balances(before: Report, after: Report) -> Iterator[Harm]:
    """The largest rise of each balance, if it is large or makes the balance fail."""
    now, worst = _balances(after), dict[str, tuple[float, str]]()
    for (check, place), was in _balances(before).items():
        rise = now.get((check, place), was) / was, place
        worst[check] = max(worst.get(check, rise), rise)
    fails_now = _unbalanced(after) and not _unbalanced(before)
    for check, (ratio, place) in worst.items():
        if ratio > (WORSE if fails_now else CLEARLY_WORSE):
            inputs = frozenset(all_checks()[check].inputs)
            yield Harm(inputs, f"raises the {check} residual{place} by {ratio - 1:.0%}")


def _unbalanced(report: Report) -> bool:
    return any(finding.kind == "imbalance" for finding in report.findings)


def _larger_errors(before: Report, after: Report) -> Iterator[Harm]:
    def mean_squares(report: Report, variable: str) -> float:
        pooled = (s for s in report.skill if s.variable == variable and s.lead_hours is None)
        return sum(score.rmse**2 for score in pooled)

    for variable in dict.fromkeys(score.variable for score in before.skill):
        was, now = (mean_squares(report, variable) ** 0.5 for report in (before, after))
        if now > WORSE * was > 0:
            yield Harm(frozenset({variable}), f"raises its RMSE by {now / was - 1:.0%}")


def _new_failures(before: Report, after: Report) -> Iterator[Harm]:
    """Failures of variables that did not fail before. One that did may now fail differently."""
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
