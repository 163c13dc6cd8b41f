"""A team's own limits, applied to the report's rows."""

from collections.abc import Iterator, Sequence

from wxaudit.physics.core.options import Limit, Policy
from wxaudit.physics.core.report import Finding, NotAssessed, Row
from wxaudit.physics.verdict import wording
from wxaudit.physics.verdict.flags import STATUSES


def apply_policy(
    policy: Policy, rows: Sequence[Row], absent: set[str]
) -> tuple[list[Finding], list[NotAssessed]]:
    """Sets the status of the rows that it covers, and lists the limits that it could not apply."""
    findings, unapplied = [], []
    for limit in policy.limits:
        if limit.regime in absent:
            continue
        covered = [row for row in rows if _covers(limit, row)]
        outcomes = [(row, list(_tests(limit, row))) for row in covered]
        if not covered or any(None in breaches for _, breaches in outcomes):
            cure = "it needs a reference that covers it" if covered else "no row has that address"
            reason = f"the policy's limit on {_subject(limit)} could not be applied: {cure}"
            unapplied.append(NotAssessed(check=limit.check, reason=reason))
        broken = []
        for row, breaches in outcomes:
            messages = [breach for breach in breaches if breach]
            status = limit.severity if messages else "pass" if "" in breaches else row.status
            row.status = max(row.status, status, key=STATUSES.index)
            broken += [(row, message) for message in messages]
        if broken:
            findings.append(_finding(limit, broken))
    return findings, unapplied


def _covers(limit: Limit, row: Row) -> bool:
    axes = ("check", "metric", "regime", "zone", "band", "level_hpa", "lead_hours")
    return (
        all(getattr(row, axis) == getattr(limit, axis) for axis in axes)
        and limit.variable in (None, row.variable)
        and (row.start, row.member) == (None, None)
        and row.value is not None
    )


def _tests(limit: Limit, row: Row) -> Iterator[str | None]:
    """For each bound: how it is broken, "" if it holds, None if there is no value to test."""
    for value, units, low, high in (
        (row.value, "" if row.units == "1" else f" {row.units}", limit.min, limit.max),
        (row.ratio, " times the reference", limit.min_ratio, limit.max_ratio),
    ):
        for bound, sign, word in ((low, -1, "minimum"), (high, 1, "maximum")):
            if bound is None:
                continue
            if value is None or sign * (value - bound) <= 0:
                yield None if value is None else ""
            else:
                yield f"{wording.number(value, 3)}{units}, beyond the policy's {word} of {bound:g}"


def _subject(limit: Limit) -> str:
    metric = "" if limit.metric == "main" else f" {limit.metric}"
    level = f" at {limit.level_hpa:g} hPa" if limit.level_hpa else ""
    lead = "" if limit.lead_hours is None else f" at +{limit.lead_hours:g} h"
    place = wording.BANDS[limit.band] + wording.within([limit.regime], [limit.zone])
    return f"{limit.check}{metric}{place}{level}{lead}"


def _finding(limit: Limit, broken: Sequence[tuple[Row, str]]) -> Finding:
    clauses = (f"{f'for {row.variable} ' if row.variable else ''}is {text}" for row, text in broken)
    return Finding(
        severity=limit.severity,
        kind="policy",
        message=f"The check {_subject(limit)} {'; '.join(clauses)}.",
        checks=[limit.check],
        regimes=[limit.regime],
        variables=list(dict.fromkeys(row.variable for row, _ in broken if row.variable)),
        levels_hpa=[level for level in (limit.level_hpa, broken[0][0].top_hpa) if level],
        zones=[limit.zone],
        bands=[limit.band],
        first_lead_hours=limit.lead_hours,
        yardstick="policy",
    )
