"""The scorecard and the verdict."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from ..checks.contract import all_checks
from ..checks.rules import WHOLE
from ..core.report import Examined, Finding, NotAssessed, Row, Status, Verdict
from ..core.variables import IMPLIED_REGIMES
from ..statistics.totals import Address
from .departures import PASS, STATUSES, Grades, Results
from .kinds import kind_named

Scorecard = dict[str, dict[str, Status]]


def withhold_passes(
    findings: Sequence[Finding], rows: Sequence[Row], left_out: Collection[tuple[str, float]]
) -> set[str]:
    """Sets to `not_assessed` the rows that passed on broken fields, and returns their checks.

    `left_out` are the broken variables and levels that rows over all levels do not pool.
    """
    withheld = set()
    for finding in findings:
        if not kind_named(finding.kind).voids_passes or finding.severity != "fail":
            continue
        levels = {*finding.levels_hpa}
        is_left_out = (
            bool(levels)
            and all(
                any((name, level) in left_out for name in finding.variables) for level in levels
            )
            and {*finding.variables} <= {name for name, _ in left_out}
        )
        for row in rows:
            inputs = [row.variable] if row.variable else all_checks()[row.check].inputs
            reads = not (inputs and finding.variables) or set(inputs) & set(finding.variables)
            elsewhere = is_left_out and levels.isdisjoint({row.level_hpa, row.top_hpa})
            other_member = row.member not in (None, *finding.members) and finding.members
            earlier = row.lead_hours is not None and row.lead_hours < (
                finding.first_lead_hours or 0
            )
            if row.status == "pass" and reads and not (elsewhere or other_member or earlier):
                row.status = "not_assessed"
                withheld.add(row.check)
    return withheld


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
    card: Scorecard, not_run: Collection[str], withheld: Collection[str], *, has_reference: bool
) -> list[NotAssessed]:
    """The checks that ran, but have no status, with the reason."""
    no_limit = "no built-in limit holds for this area, spacing and these levels"
    no_limit += (
        ", and the reference does not cover enough of it"
        if has_reference
        else "; give a reference, a profile, or a limit in the policy"
    )
    broken = "it reads fields that are broken, so it cannot pass; see the findings"
    return [
        NotAssessed(check=check, reason=broken if check in withheld else no_limit)
        for check, statuses in card.items()
        if check not in not_run and set(statuses.values()) == {"not_assessed"}
    ]


def unjudged_regimes(found: Sequence[str], results: Results) -> list[NotAssessed]:
    """The extreme regimes in which only wide limits applied: no event's own, and no yardstick."""
    judged = set()
    for reading, cells, yardstick in results.judged:
        if reading.surroundings or yardstick in ("reference", "profile"):
            rows = zip(results.regimes, map(np.any, cells), strict=False)
            judged |= {reading.cell[0]} if reading.cell else {name for name, held in rows if held}
    reason = (
        "it was measured but not judged, since `event_balance` had no event in it with the size, "
        "the strength and the variables that a relation needs; a reference would judge it"
    )
    return [
        NotAssessed(regime=name, reason=reason)
        for name in found
        if name not in judged and name not in IMPLIED_REGIMES
    ]


def is_unearned(examined: Sequence[Examined]) -> bool:
    """Whether no variable was held against another, or against something outside the forecast."""
    within = {"built_in", "start"}
    return not any(each.held_against or {*each.yardsticks} - within for each in examined)


def verdict_of(findings: Sequence[Finding], card: Scorecard, *, incomplete: bool) -> Verdict:
    """The verdict. `incomplete` says that something which was asked for could not be done."""
    if any(finding.severity == "fail" for finding in findings):
        return "fail"
    judged = any(status != "not_assessed" for row in card.values() for status in row.values())
    if incomplete or not judged:
        return "inconclusive"
    return "warn" if findings else "pass"
