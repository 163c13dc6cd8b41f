"""The tables of check by regime and check by zone."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Literal

from ...core.report import Addressed, Report, Row, Status
from . import wording
from .focus import SEVERITY, axes_of, badness

Axis = Literal["regime", "zone"]
LIKE_THE_REFERENCE = 0.05
_QUANTITY = attrgetter("check", "metric", "variable")


@dataclass(frozen=True)
class Cell:
    """One cell of the table: its status, its value as text, and notes under it."""

    status: Status
    value: str
    notes: list[str]
    row: Addressed | None = field(default=None, compare=False)
    """The row that a map of the cell should show."""


@dataclass(frozen=True)
class Line:
    """One check across the columns."""

    title: str
    description: str
    units: str
    cells: list[Cell]


def _departs(row: Row) -> bool:
    """Whether a row is far enough from the reference's for that to be why it is flagged."""
    return row.ratio is not None and abs(row.ratio - 1) > LIKE_THE_REFERENCE


def _worst_flagged(flagged: Sequence[Row], quoted: Collection[tuple[str, ...]]) -> Row | None:
    """The row behind a flagged cell. A part is preferred to the pool that it flags."""

    def rank(row: Row) -> tuple[object, ...]:
        is_part = bool(axes_of(row)) or row.metric != "main"
        is_quoted = _QUANTITY(row) in quoted
        return SEVERITY[row.status], is_quoted, is_part, row.metric != "main", badness(row)

    return max(flagged, key=rank, default=None)


def _location(row: Row, axis: Axis) -> str:
    other = row.zone if axis == "regime" else row.regime
    return wording.listed(
        wording.layer(row.level_hpa, row.top_hpa),
        f"{row.band} scales" if row.band != "all" else None,
        wording.words(other) if other != "all" else None,
        None if row.lead_hours is None else f"+{row.lead_hours:g} h",
        None if row.member is None else f"member {row.member}",
        f"from {row.start:%Y-%m-%d %H:%M}" if row.start else None,
    )


def _ratio(row: Row) -> str:
    return "" if row.ratio is None else wording.TIMES + wording.number(row.ratio)


def _described(row: Row, axis: Axis, variable: str | None) -> str:
    """A row's name, place, value and units, which may not be those of the table's line."""
    name = wording.listed(
        wording.variable(row.variable) if row.variable and row.variable != variable else None,
        wording.words(row.metric) if row.metric != "main" else None,
        _location(row, axis),
    )
    units = "" if row.units == "1" else f"\N{NO-BREAK SPACE}{wording.units(row.units)}"
    return f"{name}: {wording.number(row.value)}{units}".removeprefix(": ")


def _cell(status: Status, pooled: Row | None, cause: Row | None, exponent: int, axis: Axis) -> Cell:
    """A cell whose value is always the line's own quantity. What flags it goes in the notes."""
    value = wording.number((pooled.value or 0) / 10.0**exponent) if pooled else ""
    if pooled and pooled.ratio is not None and (status, pooled.status) == ("pass", "not_assessed"):
        return Cell(pooled.status, value, [f"{_ratio(pooled)}, not judged"], pooled)
    if not SEVERITY[status]:
        return Cell(status, value, [_ratio(pooled)] if pooled else [], pooled)
    if cause is None:
        return Cell(status, value, ["see the findings"], pooled)
    notes = [_ratio(cause)] * _departs(cause)
    if cause is not pooled:
        notes.insert(0, _described(cause, axis, pooled.variable if pooled else None))
    return Cell(status, value, notes, cause)


def _variable_rank(entry: tuple[str | None, Mapping[str, Row]]) -> tuple[int, bool]:
    """A sort key for a check's variables: the worst status, and then geopotential."""
    variable, rows = entry
    return max(SEVERITY[row.status] for row in rows.values()), variable == "geopotential"


def scorecard(report: Report, axis: Axis = "regime") -> tuple[list[str], list[Line]]:
    """The names of the columns, which are regimes or zones, and a line for each check."""
    pooled: dict[str, dict[str | None, dict[str, Row]]] = defaultdict(lambda: defaultdict(dict))
    flagged: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in (row for row in report.results if row.value is not None):
        column, other = (row.regime, row.zone) if axis == "regime" else (row.zone, row.regime)
        if (row.metric, other) == ("main", "all") and not axes_of(row):
            pooled[row.check][row.variable][column] = row
        if SEVERITY[row.status]:
            flagged[row.check, column].append(row)
    columns = [regime.name for regime in report.regimes if regime.status == "found"]
    if axis == "zone":
        columns = [zone for zone in report.forecast.grid.zones if zone != "all"]
    lines, quoted = [], {_QUANTITY(found.worst) for found in report.findings if found.worst}
    for check in dict.fromkeys((*report.scorecard, *pooled)):
        variable, rows = max(pooled[check].items(), key=_variable_rank, default=(None, {}))
        causes = {name: _worst_flagged(flagged[check, name], quoted) for name in columns}
        statuses = report.scorecard.get(check, {})
        if axis == "zone":
            rows = {name: row for name, row in rows.items() if name in columns}
            statuses = {n: shown.status for n in columns if (shown := causes[n] or rows.get(n))}
        if not rows and set(statuses.values()) <= {"not_assessed"}:
            continue
        largest = max((abs(row.value or 0) for row in rows.values()), default=0)
        exponent = wording.scale_exponent(largest)
        cells = [
            _cell(statuses.get(name, "not_assessed"), rows.get(name), causes[name], exponent, axis)
            for name in columns
        ]
        for index, name in enumerate(columns):  # some cells are judged but have no pooled value
            if cells[index].row is None and cells[index].status != "not_assessed":
                address = Addressed.model_validate({"check": check, axis: name})
                cells[index] = replace(cells[index], row=address)
        units = wording.scaled_units(next(iter(rows.values())).units, exponent) if rows else ""
        title = wording.listed(wording.words(check), variable and wording.variable(variable))
        lines.append(Line(title, wording.metric_description(check), units, cells))
    return columns, lines
