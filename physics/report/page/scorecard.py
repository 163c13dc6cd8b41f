"""The tables of check by regime and check by zone."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from ...core.report import Report, Row, Status
from . import wording
from .focus import SEVERITY, axes_of, badness

Axis = Literal["regime", "zone"]


@dataclass(frozen=True)
class Cell:
    """One cell of the table: its status, its value as text, and notes under it."""

    status: Status
    value: str
    notes: list[str]


@dataclass(frozen=True)
class Line:
    """One check across the columns."""

    title: str
    description: str
    units: str
    cells: list[Cell]


def _worst_flagged(flagged: Sequence[Row]) -> Row | None:
    """The row to show for a flagged cell. A part is preferred to the pool that it flags."""

    def rank(row: Row) -> tuple[int, bool, tuple[int, float, float]]:
        is_part = bool(axes_of(row)) or row.metric != "main"
        return SEVERITY[row.status], is_part, badness(row)

    return max(flagged, key=rank, default=None)


def _location(row: Row, axis: Axis, variable: str | None) -> str:
    other = row.zone if axis == "regime" else row.regime
    return wording.listed(
        wording.words(row.metric) if row.metric != "main" else None,
        wording.variable(row.variable) if row.variable and row.variable != variable else None,
        wording.layer(row.level_hpa, row.top_hpa),
        f"{row.band} scales" if row.band != "all" else None,
        wording.words(other) if other != "all" else None,
        None if row.lead_hours is None else f"+{row.lead_hours:g} h",
        None if row.member is None else f"member {row.member}",
        f"from {row.start:%Y-%m-%d %H:%M}" if row.start else None,
    )


def _ratio(row: Row) -> str:
    return "" if row.ratio is None else wording.TIMES + wording.number(row.ratio)


def _cell(status: Status, pooled: Row | None, cause: Row | None, exponent: int, axis: Axis) -> Cell:
    def scaled(row: Row) -> str:
        return wording.number((row.value or 0) / 10.0**exponent)

    if pooled and pooled.ratio is not None and (status, pooled.status) == ("pass", "not_assessed"):
        return Cell(pooled.status, scaled(pooled), [f"{_ratio(pooled)}, not judged"])
    if cause is None or cause is pooled or not SEVERITY[status]:
        return Cell(status, scaled(pooled), [_ratio(pooled)]) if pooled else Cell(status, "", [])
    value = scaled(cause) if pooled and cause.units == pooled.units else None
    units = "" if cause.units == "1" else wording.units(cause.units)
    notes = [_ratio(cause), _location(cause, axis, pooled.variable if pooled else None)]
    notes += [f"pooled {scaled(pooled)}"] if pooled and axis == "zone" else []
    return Cell(status, value or f"{wording.number(cause.value)} {units}".strip(), notes)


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
    lines = []
    for check in dict.fromkeys((*report.scorecard, *pooled)):
        variable, rows = max(pooled[check].items(), key=_variable_rank, default=(None, {}))
        causes = {name: _worst_flagged(flagged[check, name]) for name in columns}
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
        units = wording.scaled_units(next(iter(rows.values())).units, exponent) if rows else ""
        title = wording.listed(wording.words(check), variable and wording.variable(variable))
        lines.append(Line(title, wording.metric_description(check), units, cells))
    return columns, lines
