"""The few numbers of a report that are worth keeping for every run of a model."""

import hashlib
import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from pydantic import Field

from ...core.report import Part, Report, Row, Status, Time, Verdict
from ..season.model import RunExtremes
from ..season.pooling import extremes_of

NO_DATE = datetime(1970, 1, 1, tzinfo=UTC)
"""The start that a forecast with no dates is read as having."""


class SeriesKey(NamedTuple):
    """What identifies one value from run to run."""

    check: str
    regime: str
    variable: str | None
    zone: str
    band: str
    level_hpa: float | None
    top_hpa: float | None


class Headline(Part):
    """A check's main quantity in one regime, over all levels, zones and leads."""

    check: str
    regime: str = "all"
    variable: str | None = None
    value: float
    units: str
    status: Status = "not_assessed"
    ratio: float | None = None

    @property
    def is_headline(self) -> bool:
        """Whether the value is pooled over all zones, bands and levels."""
        return True


class Value(Headline):
    """A check's main quantity in one regime, pooled or in one zone, band or level."""

    zone: str = "all"
    band: str = "all"
    level_hpa: float | None = None
    top_hpa: float | None = None
    mean: float | None = None

    @property
    def is_headline(self) -> bool:
        return self.zone == self.band == "all" and self.level_hpa is None


class RunSummary(Part):
    """The verdict, kinds of finding and tracked values of one audit of one run."""

    start: Time
    setup: str
    """Runs with equal `setup` have residuals that can be compared."""
    verdict: Verdict
    findings: list[str]
    values: list[Value]
    scope: list[str] = Field(default_factory=list)
    """What the audit had and looked for, beyond what `values` shows."""
    extremes: RunExtremes | None = None

    @property
    def seen(self) -> set[str]:
        """What the audit covered. One that covers all that another does can take its place."""
        seen = {*self.scope, *(f"check {value.check}" for value in self.values)}
        seen |= {f"level {value.level_hpa:g}" for value in self.values if value.level_hpa}
        return seen | {"reference" for value in self.values if value.ratio is not None}


def address(row: Row | Value) -> SeriesKey:
    """The series that a row or value belongs to."""
    return SeriesKey(*(getattr(row, name) for name in SeriesKey._fields))


def is_tracked(row: Row) -> bool:
    """Whether a row is kept: each regime's pooled one, and one-way splits of `all` and `quiet`."""
    split_by = (row.zone != "all") + (row.band != "all") + (row.level_hpa is not None)
    return (
        row.metric == "main"
        and row.value is not None
        and (row.lead_hours, row.start, row.member) == (None, None, None)
        and split_by <= (row.regime in ("all", "quiet"))
    )


def _setup(report: Report) -> str:
    """A hash of the grid, levels and leads, on which residuals depend as much as on the model."""
    forecast = report.forecast
    leads = sorted({row.lead_hours for row in report.results if row.lead_hours is not None})
    latitude = report.provenance.options.get("min_latitude")
    parts = (forecast.grid.kind, forecast.grid.points, forecast.levels_hpa, leads, latitude)
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def _scope(report: Report) -> list[str]:
    forecast, rows = report.forecast, report.results
    policy = report.provenance.options.get("policy") or {}
    named = {
        "check": {*report.scorecard, *(row.check for row in rows)},
        "regime": {regime.name for regime in report.regimes if regime.status != "not_assessed"},
        "level": {f"{level:g}" for level in forecast.levels_hpa},
        "lead": {f"{(time - min(forecast.times)).total_seconds():g}" for time in forecast.times},
        "member": set(map(str, forecast.members)),
        "required": {*policy.get("require", ()), *(x["check"] for x in policy.get("limits", ()))},
    }
    given = [role for role in ("reference", "truth") if getattr(report, role)]
    return given + sorted(f"{kind} {name}" for kind, names in named.items() for name in names)


def merged(summaries: Sequence[RunSummary]) -> RunSummary:
    """Several audits of one run as one. Where they overlap, the first counts."""
    if len(summaries) == 1:
        return summaries[0]
    values: dict[SeriesKey, Value] = {}
    for summary in summaries:
        for value in summary.values:
            values.setdefault(address(value), value)
    return summaries[0].model_copy(update={"values": list(values.values())})


def summarise(report: Report, undated: Time) -> RunSummary:
    """A report's summary. `undated` stands for the start of a forecast that gives no time."""
    start = min(report.forecast.starts or report.forecast.times, default=NO_DATE)
    return RunSummary(
        start=undated if start == NO_DATE else start,
        setup=_setup(report),
        verdict=report.verdict,
        findings=[finding.kind for finding in report.findings],
        scope=_scope(report),
        extremes=extremes_of(report),
        values=[
            Value.model_validate(row, from_attributes=True)
            for row in report.results
            if is_tracked(row)
        ],
    )
