"""The parts of the page that need no picture, and the templates."""

from collections import defaultdict
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from ...checks.contract import all_checks
from ...core.report import Finding, NotAssessed, Report
from .. import brief, extremes
from ..explorer.links import Links
from . import wording
from .focus import Rows
from .scorecard import scorecard


def whereabouts(finding: Finding) -> list[tuple[str, str]]:
    """Where a finding is, as labels and texts: its checks, variables, levels and so on."""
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
        brief=brief,
        table_of=extremes,
        scorecard=scorecard,
        whereabouts=whereabouts,
        by_reason=by_reason,
        catalogue=all_checks(),
    )
    return environment


def render_template(template: str, **values: object) -> str:
    """Fills one of the HTML templates."""
    return _templates().get_template(template).render(**values)


def render(template: str, report: Report, **more: object) -> str:
    """Fills one of the HTML templates with a report."""
    return render_template(template, report=report, links=Links(Rows(report)), **more)
