"""Rows and readings for a check that gives each field a score, of which the worst counts."""

from collections.abc import Iterable, Mapping
from math import isfinite
from typing import Any, NamedTuple

from ...core.variables import UNITS
from ...forecast.model import Forecast, Moment
from ...statistics.totals import Address
from ..contract import Summary, all_checks
from ..readings import Limits, Reading, Symptom, WarnFail
from . import tables


class Score(NamedTuple):
    metric: str
    variable: str
    value: float
    limits: tuple[float, float]
    """At which it warns and fails. If the second is the lower, it is low values that are wrong."""
    symptom: Symptom
    moment: Moment | None = None
    level: float | None = None
    zone: str = "all"
    notes: Mapping[str, str] | None = None
    top: float | None = None
    suspects: tuple[str, ...] | None = None
    course: Mapping[float, float] | None = None
    units: str | None = None

    @property
    def is_floor(self) -> bool:
        return self.limits[1] < self.limits[0]

    @property
    def excess(self) -> float:
        """Positive beyond the warning."""
        return (self.value - self.limits[0]) * (-1 if self.is_floor else 1)


def summary_of(check: str, forecast: Forecast, scores: Iterable[Score]) -> Summary:
    """Each row has the score that is nearest its limit, or furthest beyond it."""
    worst: dict[tuple[Any, ...], Score] = {}
    departed = []
    for score in (score for score in scores if isfinite(score.value)):
        views: list[dict[str, Any]] = [{}]
        views += [{"zone": score.zone}] * (score.zone != "all")
        views += [{"level_hpa": score.level, "top_hpa": score.top}] * (score.level is not None)
        views += [{"lead_hours": score.moment.lead_hours}] if score.moment else []
        for view in views:
            key = score.metric, score.variable, *view.items()
            if key not in worst or score.excess > worst[key].excess:
                worst[key] = score
        if score.excess > 0:
            departed.append(score)
    metrics, summary = all_checks()[check].metrics, Summary()
    several_starts = len({moment.start for moment in forecast.moments}) > 1

    def units(score: Score) -> str:
        return score.units or metrics[score.metric].units or UNITS[score.variable]

    for (metric, variable, *axes), score in worst.items():
        fields = dict(axes, variable=variable, units=units(score))
        summary.rows.append(tables.row(check, metric, score.value, **fields))
    for score in {id(score): score for score in (*worst.values(), *departed)}.values():
        address = Address(check, score.metric, score.variable, "all", score.level, score.top)
        if moment := score.moment:
            start = moment.start if several_starts else None
            address = address._replace(lead=moment.lead_hours, start=start, member=moment.member)
        steps = WarnFail(*score.limits)
        summary.readings.append(
            Reading(
                address,
                score.value,
                score.symptom,
                limits=Limits(below=steps) if score.is_floor else Limits(steps),
                cell=("all", score.zone),
                units=units(score),
                suspects=score.suspects,
                notes=score.notes,
                course=score.course,
            )
        )
    return summary
