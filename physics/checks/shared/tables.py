"""Rows, curves and readings for the checks that have no field."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import isfinite
from typing import Any

from ...core.arrays import Doubles
from ...core.report import Curve, Row, Status
from ...forecast.model import Moment
from ...statistics.totals import Address
from ..contract import Measurement, Series, all_checks
from ..rules import Reading, Rule

Axes = dict[str, Any]
"""The axes of a row that are not pooled."""

TIME_AXES = ("lead_hours", "start", "member")
_BEST_FIRST: tuple[Status, ...] = ("not_assessed", "pass", "warn", "fail")


def pools(series: Series, axes: Sequence[str]) -> Iterator[tuple[Axes, Series]]:
    """The whole series, and then its groups along one axis at a time, each with its place."""
    yield {}, series
    for axis in axes:
        groups: dict[Any, list[tuple[Moment, Measurement]]] = defaultdict(list)
        for moment, measurement in series:
            place = measurement.level if axis == "level_hpa" else getattr(moment, axis)
            if place is not None:
                groups[place].append((moment, measurement))
        for place in sorted(groups, reverse=axis == "level_hpa"):
            yield {axis: place}, groups[place]


def by_name(series: Series) -> dict[str, Series]:
    """A series, split by the names of its measurements."""
    groups: dict[str, list[tuple[Moment, Measurement]]] = defaultdict(list)
    for entry in series:
        groups[entry[1].name].append(entry)
    return dict(groups)


def number(value: float | None) -> float | None:
    """A value rounded to the seven digits that float32 fields hold; None unless it is finite."""
    return float(f"{value:.7g}") if value is not None and isfinite(value) else None


def row(check: str, metric: str, value: float | None, **fields: Any) -> Row:
    """A row of the report, by default in its metric's units."""
    fields.setdefault("units", all_checks()[check].metrics[metric].units)
    return Row(check=check, metric=metric, value=number(value), **fields)


def reading(of: Row, rule: Rule, value: float | None = None, **fields: Any) -> Reading:
    """A rule applied at a row's address: to `value`, or by default to the row's own."""
    value = of.value if value is None else value
    judged = value if value is not None and rule.holds else float("nan")
    return Reading(
        Address.of_row(of), judged, rule, cell=(of.regime, of.zone), units=of.units, **fields
    )


def comparison(forecast: float, reference: float) -> dict[str, Any]:
    """The columns of a row that a reference covers."""
    ratio = 1.0 if forecast == reference else forecast / reference if reference else None
    columns = {"compared_value": forecast, "reference_value": reference, "ratio": ratio}
    return {name: number(value) for name, value in columns.items()}


def interval(low: float, high: float) -> tuple[float, float] | None:
    """A rounded interval; None unless both ends are finite."""
    ends = number(low), number(high)
    return None if ends[0] is None or ends[1] is None else (ends[0], ends[1])


def curve(check: str, name: str, x: Doubles, y: Doubles, **fields: Any) -> Curve:
    """A curve for the report, with rounded points."""
    points = {"x": [number(v) for v in x.tolist()], "y": [number(v) for v in y.tolist()]}
    return Curve.model_validate({"check": check, "name": name} | points | fields)


def at_level(level: float | None) -> str:
    """Words such as " at 500 hPa"; none for the surface."""
    return "" if level is None else f" at {level:g} hPa"


def nearest_level(levels: Iterable[float], wanted: float) -> float:
    """The level nearest a wanted one; of two that are equally near, the higher up."""
    return min(levels, key=lambda level: (abs(level - wanted), level))
