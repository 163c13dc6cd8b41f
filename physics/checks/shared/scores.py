"""For a check that gives each field one number, its score, and reports the worst of them."""

from collections.abc import Iterable
from dataclasses import replace
from math import isfinite
from typing import Any

from ...core.limits import Limits
from ...core.variables import UNITS
from ...forecast.model import Forecast, Moment
from ...statistics.estimates import metric_of
from ...statistics.totals import Address
from ..contract import Summary
from ..rules import EVERYWHERE, Reading, Rule
from . import tables


def score(
    check: str,
    metric: str,
    key: tuple[str, float | None],
    value: float,
    rule: Rule,
    moment: Moment | None = None,
    zone: str = "all",
    top: float | None = None,
    **fields: Any,
) -> Reading:
    """A reading of one variable and level at one time."""
    when = (moment.lead_hours, moment.start, moment.member) if moment else ()
    address = Address(check, metric, key[0], "all", key[1], top, *when)
    fields["units"] = fields.get("units") or metric_of(address).units or UNITS[key[0]]
    return Reading(address, value, rule, cell=("all", zone), **fields)


def excess(reading: Reading) -> float:
    """How far a score is beyond the limit that warns; negative if it is within it."""
    above, below = reading.rule.limits or Limits()
    return max(float(reading.value - above.warn), float(below.warn - reading.value))


def summary_of(forecast: Forecast, scores: Iterable[Reading]) -> Summary:
    """Each row has the score that is nearest its limit, or furthest beyond it."""
    worst: dict[tuple[Any, ...], Reading] = {}
    departed, summary = [], Summary()
    for found in (found for found in scores if isfinite(found.value)):
        address, (_, zone) = found.address, found.cell or EVERYWHERE
        views: list[dict[str, Any]] = [{}]
        views += [{"zone": zone}] * (zone != "all")
        views += [{"level_hpa": address.level, "top_hpa": address.top}] * bool(address.level)
        views += [{"lead_hours": address.lead}] * (address.lead is not None)
        for view in views:
            key = *address[:3], *view.items()
            if key not in worst or excess(found) > excess(worst[key]):
                worst[key] = found
        departed += [found] * (excess(found) > 0)
    for (check, metric, variable, *axes), found in worst.items():
        fields = dict(axes, variable=variable, units=found.units)
        summary.rows.append(tables.row(check, metric, float(found.value), **fields))
    summary.readings += dict.fromkeys((*worst.values(), *departed))
    if len({moment.start for moment in forecast.moments}) == 1:
        summary.readings = [
            replace(found, address=found.address._replace(start=None)) for found in summary.readings
        ]
    return summary
