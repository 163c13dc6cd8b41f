"""The scorecard and the verdict."""

from collections.abc import Collection, Mapping, Sequence

from ..checks.contract import all_checks
from ..checks.rules import WHOLE
from ..core.report import Finding, NotAssessed, Row, Status, Verdict
from ..statistics.totals import Address
from .departures import PASS, STATUSES, Grades
from .kinds import kind_named

Scorecard = dict[str, dict[str, Status]]


def withhold_passes(findings: Sequence[Finding], rows: Sequence[Row]) -> None:
    """Sets to `not_assessed` the rows that passed, but were computed from broken fields."""
    for finding in findings:
        if not kind_named(finding.kind).voids_passes or finding.severity != "fail":
            continue
        for row in rows:
            inputs = [row.variable] if row.variable else all_checks()[row.check].inputs
            spoilt = not (inputs and finding.variables) or set(inputs) & set(finding.variables)
            spared = (
                row.member is not None and finding.members and row.member not in finding.members
            )
            earlier = row.lead_hours is not None and row.lead_hours < (
                finding.first_lead_hours or 0
            )
            if row.status == "pass" and spoilt and not (spared or earlier):
                row.status = "not_assessed"


def scorecard(
    checks: Collection[str],
    found: Sequence[str],
    rows: Sequence[Row],
    statuses: Mapping[Address, Grades],
    regimes: Sequence[str],
) -> Scorecard:
    """The worst of a check's metrics, levels, zones, bands and times, in each regime found."""
    card: Scorecard = {
        check: dict.fromkeys(found, "not_assessed") for check in all_checks() if check in checks
    }
    graded = [(row.check, row.regime, row.status) for row in rows]
    # A layer that only the comparison has, on the levels both datasets share, has no row.
    graded += [
        (address.check, regime, STATUSES[grade])
        for address, grades in statuses.items()
        if not address.axes and grades.max() > PASS
        for regime, grade in zip(regimes, grades[:, WHOLE], strict=True)
    ]
    for check, regime, status in graded:
        if regime in card[check]:
            card[check][regime] = max(card[check][regime], status, key=STATUSES.index)
    return card


def unjudged(
    card: Scorecard, not_run: Collection[str], *, has_reference: bool
) -> list[NotAssessed]:
    """The checks that ran, but that no yardstick judged."""
    reason = (
        "no built-in limit applies, and the reference does not cover enough of it"
        if has_reference
        else "no built-in limit applies; give a reference, a profile, or a limit in the policy"
    )
    return [
        NotAssessed(check=check, reason=reason)
        for check, statuses in card.items()
        if check not in not_run and set(statuses.values()) == {"not_assessed"}
    ]


def verdict_of(findings: Sequence[Finding], card: Scorecard, *, incomplete: bool) -> Verdict:
    """The verdict. `incomplete` says that something which was asked for could not be done."""
    if any(finding.severity == "fail" for finding in findings):
        return "fail"
    judged = any(status != "not_assessed" for row in card.values() for status in row.values())
    if incomplete or not judged:
        return "inconclusive"
    return "warn" if findings else "pass"
