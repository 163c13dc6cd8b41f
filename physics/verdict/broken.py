"""Findings for fields that are missing, constant or blown up."""

from collections.abc import Sequence

from wxaudit.physics.core.report import Finding, Severity
from wxaudit.physics.core.variables import UNITS
from wxaudit.physics.forecast.model import Forecast
from wxaudit.physics.snapshot.health import Defect
from wxaudit.physics.verdict import wording
from wxaudit.physics.verdict.findings import in_order

MOST_HOLES = 0.05  # of a field; more is a failure


def broken_data(forecast: Forecast, role: str, defects: Sequence[Defect]) -> list[Finding]:
    """A broken reference or truth is a warning: it is not the forecast's fault."""
    severity: Severity = "fail" if role == "forecast" else "warn"
    findings = []
    if forecast.damage:
        messages = [damage.message.rstrip(".") + "." for damage in forecast.damage]
        more = f" There are {len(messages) - 3} more such defects." if len(messages) > 3 else ""
        variables = {name for damage in forecast.damage for name in damage.variables}
        findings.append(
            Finding(
                severity=severity,
                kind="bad_data",
                message=f"The {role} is damaged. {' '.join(messages[:3])}{more}",
                variables=in_order(variables, UNITS),
            )
        )
    defects = [defect for defect in defects if defect.role == role]
    onset = min((d.moment.lead_hours for d in defects if d.problem == "impossible"), default=None)
    leads = [moment.lead_hours for moment in forecast.moments]
    never_recovers = any(defect.moment.lead_hours == max(leads) for defect in defects)
    if onset is not None and onset > min(leads) and never_recovers and role == "forecast":
        blown = [defect for defect in defects if defect.moment.lead_hours >= onset]
        findings.append(_finding(forecast, role, "instability", severity, blown))
        defects = [defect for defect in defects if defect.moment.lead_hours < onset]
    if defects:
        slight = all(d.problem == "holes" and d.value <= MOST_HOLES for d in defects)
        found = _finding(forecast, role, "bad_data", "warn" if slight else severity, defects)
        if forecast.damage:  # the reader has named the cause of what the fields show
            damaged = findings.pop(0)
            found.severity, found.message = severity, f"{damaged.message} {found.message}"
            found.variables = in_order([*damaged.variables, *found.variables], UNITS)
        findings.append(found)
    return findings


def _finding(
    forecast: Forecast, role: str, kind: str, severity: Severity, defects: Sequence[Defect]
) -> Finding:
    first = min(defect.moment.lead_hours for defect in defects)
    moments = {defect.moment for defect in defects}
    members = sorted({moment.member for moment in moments if moment.member is not None})
    members = [] if {*members} == {moment.member for moment in forecast.moments} else members
    clauses = [
        _clause(forecast, [defect for defect in defects if defect.problem == problem])
        for problem in dict.fromkeys(defect.problem for defect in defects)
    ]
    files = f" ({wording.listed(forecast.files)})" if 0 < len(forecast.files) <= 3 else ""
    opening = (
        f"The forecast{files} blows up at +{first:g} h:"
        if kind == "instability"
        else f"In the {role}{files},"
    )
    extent = f" {len(moments)} of {len(forecast.moments)} snapshots have this, from +{first:g} h"
    extent += f", in member {wording.listed(map(str, members))}." if members else "."
    cure = "" if role == "forecast" else f" Nothing is judged against those fields of the {role}."
    return Finding(
        severity=severity,
        kind=kind,
        message=f"{opening} {'; '.join(clauses)}.{extent * (len(forecast.moments) > 1)}{cure}",
        regimes=["all"],
        variables=in_order((defect.variable for defect in defects), UNITS),
        levels_hpa=sorted({defect.level for defect in defects if defect.level}, reverse=True),
        zones=["all"],
        members=members,
        first_lead_hours=first,
    )


def _clause(forecast: Forecast, defects: Sequence[Defect]) -> str:
    variables = in_order((defect.variable for defect in defects), UNITS)
    levels = (defect.level for defect in defects if defect.level)
    subject = wording.listed(variables) + wording.at_levels(
        levels, forecast.variables[variables[0]]
    )
    verb, example = "is" if len(variables) == 1 else "are", defects[0]
    value = f"{wording.number(example.value, 3)} {UNITS[example.variable]}"
    example_level = f" at {example.level:g} hPa" if example.level else ""
    instance = f"{example.variable}{example_level}"
    return {
        "missing": f"{subject} {verb} missing at every point",
        "constant": f"{subject} {verb} the same at every point ({instance} is {value})",
        "impossible": f"{subject} {verb} out of all range ({instance} reaches {value})",
        "zeros": f"{subject} {verb} exactly zero at {example.value:.0%} of the points",
        "holes": f"{subject} {verb} missing at up to {max(d.value for d in defects):.1%} of the "
        "points above ground",
    }[example.problem]
