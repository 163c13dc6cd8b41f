"""The parts of the page that need no picture, and the templates."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from wxaudit.physics.checks.contract import all_checks
from wxaudit.physics.core.report import Finding, NotAssessed, Report, Row, Status
from wxaudit.physics.report.page import wording
from wxaudit.physics.report.page.focus import SEVERITY, axes_of, worst


@dataclass(frozen=True)
class Cell:
    status: Status
    value: str
    ratio: str


@dataclass(frozen=True)
class Line:
    """One check across the regimes."""

    title: str
    description: str
    units: str
    cells: list[Cell]


def _cell(status: Status, pooled: Row | None, flagged: Row | None, exponent: int) -> Cell:
    value = "" if not pooled else wording.number((pooled.value or 0) / 10.0**exponent)
    row, prefix = (flagged, "worst ") if SEVERITY[status] else (pooled, "")
    if row is None or row.ratio is None:
        return Cell(status, value, "")
    if status == "pass" and row.status == "not_assessed":
        return Cell(row.status, value, f"{wording.TIMES}{wording.number(row.ratio)}, not judged")
    return Cell(status, value, f"{prefix}{wording.TIMES}{wording.number(row.ratio)}")


def scorecard(report: Report) -> tuple[list[str], list[Line]]:
    pooled: dict[str, dict[str | None, dict[str, Row]]] = defaultdict(lambda: defaultdict(dict))
    flagged: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in report.results:
        if row.value is not None and (row.metric, row.zone) == ("main", "all") and not axes_of(row):
            pooled[row.check][row.variable][row.regime] = row
        if SEVERITY[row.status] and row.metric == "main":
            flagged[row.check, row.regime].append(row)
    regimes = [regime.name for regime in report.regimes if regime.status == "found"]
    lines = []
    for check in dict.fromkeys((*report.scorecard, *pooled)):
        # Of a check with several variables, the worst; else the one that others depend on most.
        variable, rows = max(
            pooled[check].items(),
            key=lambda entry: (
                max(SEVERITY[row.status] for row in entry[1].values()),
                entry[0] == "geopotential",
            ),
            default=(None, {}),
        )
        statuses = report.scorecard.get(check, {})
        if not rows and set(statuses.values()) <= {"not_assessed"}:
            continue
        exponent = wording.scale_exponent(
            max((abs(r.value or 0) for r in rows.values()), default=0)
        )
        cells = [
            _cell(statuses.get(n, "not_assessed"), rows.get(n), worst(flagged[check, n]), exponent)
            for n in regimes
        ]
        units = wording.scaled_units(next(iter(rows.values())).units, exponent) if rows else ""
        title = wording.listed(wording.words(check), variable and wording.variable(variable))
        lines.append(Line(title, wording.metric_description(check), units, cells))
    return regimes, lines


def whereabouts(finding: Finding) -> list[tuple[str, str]]:
    lead, test = finding.first_lead_hours, finding.intervention
    facts = {
        "Checks": ", ".join(map(wording.words, finding.checks)),
        "Variables": ", ".join(map(wording.variable, finding.variables)),
        "Levels": wording.levels(finding.levels_hpa) if finding.levels_hpa else "",
        "Regimes": ", ".join(map(wording.words, finding.regimes)),
        "Zones": ", ".join(finding.zones),
        "Scales": ", ".join(finding.bands),
        "Members": ", ".join(map(str, finding.members)),
        "Since": "" if lead is None else f"+{lead:g} h",
        "Judged against": "built-in limits"
        if finding.yardstick == "built_in"
        else finding.yardstick,
        "Growth": finding.growth and finding.growth.behaviour,
        "Removed by filtering": test and wording.percent(test.excess_removed),
    }
    return [(name, text) for name, text in facts.items() if text and text != "all"]


def by_reason(entries: list[NotAssessed]) -> dict[str, list[str]]:
    """The names of checks and regimes, by reason."""
    names = defaultdict(list)
    for entry in entries:
        names[entry.reason].append(wording.words(entry.check or entry.regime or ""))
    return names


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("wxaudit.physics.report.page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for word in (wording.number, wording.percent, wording.units, wording.words, wording.sentence):
        environment.filters[word.__name__] = word
    environment.filters["utc"] = lambda time: f"{time:%Y-%m-%d %H:%M}"
    environment.globals.update(
        wording=wording,
        scorecard=scorecard,
        whereabouts=whereabouts,
        by_reason=by_reason,
        catalogue=all_checks(),
    )
    return environment


def render(template: str, report: Report, **more: object) -> str:
    return _templates().get_template(template).render(report=report, **more)
