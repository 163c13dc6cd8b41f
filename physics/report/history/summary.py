"""The few numbers of a report that are worth keeping for every run of a model."""

import hashlib
import json
from typing import NamedTuple

from wxaudit.physics.core.report import Part, Report, Row, Status, Time, Verdict


class Address(NamedTuple):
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


class Value(Headline):
    zone: str = "all"
    band: str = "all"
    level_hpa: float | None = None
    top_hpa: float | None = None

    @property
    def is_headline(self) -> bool:
        return self.zone == self.band == "all" and self.level_hpa is None


class RunSummary(Part):
    start: Time
    setup: str
    """Runs with equal `setup` have residuals that can be compared."""
    verdict: Verdict
    findings: list[str]
    values: list[Value]


def address(row: Row | Value) -> Address:
    return Address(*(getattr(row, name) for name in Address._fields))


def is_tracked(row: Row) -> bool:
    """Each regime's pooled row; by level, zone and band only outside any one kind of weather."""
    split_by = (row.zone != "all") + (row.band != "all") + (row.level_hpa is not None)
    return (
        row.metric == "main"
        and row.value is not None
        and (row.lead_hours, row.start, row.member) == (None, None, None)
        and split_by <= (row.regime in ("all", "quiet"))
    )


def _setup(report: Report) -> str:
    """A residual depends on the grid, the levels and the leads as much as on the model."""
    forecast = report.forecast
    leads = sorted({row.lead_hours for row in report.results if row.lead_hours is not None})
    latitude = report.provenance.options.get("min_latitude")
    parts = (forecast.grid.kind, forecast.grid.points, forecast.levels_hpa, leads, latitude)
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def summarise(report: Report, undated: Time) -> RunSummary:
    """`undated` stands for the start of a forecast that gives no time."""
    return RunSummary(
        start=min(report.forecast.starts or report.forecast.times, default=undated),
        setup=_setup(report),
        verdict=report.verdict,
        findings=[finding.kind for finding in report.findings],
        values=[
            Value.model_validate(row, from_attributes=True)
            for row in report.results
            if is_tracked(row)
        ],
    )
