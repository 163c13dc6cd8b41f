"""For a check that gives each field one number, its score, and reports the worst of them."""

from collections.abc import Iterable, Sequence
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


def contenders(places: Iterable[tuple[Address, str]], excesses: Sequence[float]) -> list[int]:
    """The positions of the scores that `summary_of` has a use for, given each one's address,
    zone and `excess`. A check with very many need make readings of only these."""
    worst = _worst(places, excesses).values()
    return sorted({*worst, *(at for at, beyond in enumerate(excesses) if beyond > 0)})


def _worst(
    places: Iterable[tuple[Address, str]], excesses: Sequence[float]
) -> dict[tuple[Any, ...], int]:
    """For each row, by its subject and its axes, the position of its worst score."""
    worst: dict[tuple[Any, ...], int] = {}
    for position, (address, zone) in enumerate(places):
        subject = address[:3]
        rows: list[tuple[Any, ...]] = [subject]
        if zone != "all":
            rows.append((*subject, ("zone", zone)))
        if address.level:
            rows.append((*subject, ("level_hpa", address.level), ("top_hpa", address.top)))
        if address.lead is not None:
            rows.append((*subject, ("lead_hours", address.lead)))
        for row in rows:
            if excesses[position] > excesses[worst.setdefault(row, position)]:
                worst[row] = position
    return worst


def _rank(axis: tuple[str, Any]) -> tuple[str, Any]:
    """Sorts rows by axis, and levels from the ground up."""
    name, place = axis
    return name, -(place or 0) if name.endswith("_hpa") else place


def summary_of(forecast: Forecast, scores: Iterable[Reading]) -> Summary:
    """Each row has the score that is nearest its limit, or furthest beyond it."""
    known, summary = [found for found in scores if isfinite(found.value)], Summary()
    places = ((found.address, (found.cell or EVERYWHERE)[1]) for found in known)
    excesses = [*map(excess, known)]
    worst = {row: known[position] for row, position in _worst(places, excesses).items()}
    departed = [found for found, beyond in zip(known, excesses, strict=True) if beyond > 0]
    subjects = [*dict.fromkeys(row[:3] for row in worst)]
    for row in sorted(worst, key=lambda row: (subjects.index(row[:3]), *map(_rank, row[3:]))):
        (check, metric, variable, *axes), found = row, worst[row]
        fields = dict(axes, variable=variable, units=found.units)
        summary.rows.append(tables.row(check, metric, float(found.value), **fields))
    summary.readings += dict.fromkeys((*worst.values(), *departed))
    if len({moment.start for moment in forecast.moments}) == 1:
        summary.readings = [
            replace(found, address=found.address._replace(start=None)) for found in summary.readings
        ]
    return summary
