"""The query that selects some of a report's result rows."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from wxaudit.physics.checks.contract import all_checks
from wxaudit.physics.core.report import Addressed, Report, Row, Status, Time
from wxaudit.physics.core.strict import StrictModel, unknown
from wxaudit.physics.core.variables import UNITS
from wxaudit.physics.core.words import BANDS

from .problems import Refusal

FILTERS = (*Addressed.model_fields, "status")
ZONES = ("all", "fine", "seam", "coarse")


def refuse_filters(parameters: Iterable[str]) -> None:
    """Raises a refusal if a query tries to filter an answer that is sent whole."""
    if filters := [name for name in parameters if name in FILTERS]:
        raise Refusal(
            "invalid_request",
            f"This is sent whole, so it cannot be filtered by {filters[0]}. "
            "Ask /v1/audits/{id}/results for some of the rows.",
        )


def _with_nulls(given: Any) -> Any:
    return [None if value == "null" else value for value in given]


OrPooled = BeforeValidator(_with_nulls)


class RowQuery(StrictModel):
    """Filters and a page. A repeated filter matches any of its values, and `null` means pooled."""

    check: list[str] = Field([])
    metric: list[str] = Field([])
    variable: Annotated[list[str | None], OrPooled] = Field([])
    regime: list[str] = Field([])
    zone: list[str] = Field([])
    band: list[str] = Field([])
    level_hpa: Annotated[list[float | None], OrPooled] = Field([])
    top_hpa: Annotated[list[float | None], OrPooled] = Field([])
    lead_hours: Annotated[list[float | None], OrPooled] = Field([])
    start: Annotated[list[Time | None], OrPooled] = Field([])
    member: Annotated[list[int | None], OrPooled] = Field([])
    status: list[Status] = Field([])
    cursor: int = Field(0, ge=0, description="The `next_cursor` of the page before.")
    limit: int = Field(100, ge=1, le=1000)

    def matching(self, report: Report) -> Sequence[Row]:
        """The rows that pass every filter. Raises Refusal for a name that no audit could have."""
        self._refuse_unknown_names(report)
        rows = report.results
        for name in FILTERS:
            if wanted := set(getattr(self, name)):
                rows = [row for row in rows if getattr(row, name) in wanted]
        return rows

    def _refuse_unknown_names(self, report: Report) -> None:
        """A misspelt name would otherwise give an empty list, which looks like a clean result."""
        known = {
            "check": all_checks(),
            "metric": [name for check in all_checks().values() for name in check.metrics],
            "variable": UNITS,
            "regime": [regime.name for regime in report.regimes],
            "zone": ZONES,
            "band": BANDS,
        }
        for field, names in known.items():
            for name in sorted({*filter(None, getattr(self, field))}.difference(names)):
                if all(getattr(row, field) != name for row in report.results):
                    raise Refusal("invalid_request", unknown(field, name, set(names)))
