"""Readings of fields that are missing, constant or blown up."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ..checks.rules import EVERYWHERE, Reading, Rule, Symptom
from ..core.constants import GRAVITY
from ..core.limits import at_most
from ..core.variables import UNITS
from ..core.words import at_levels, in_order, listed, literal, number, quantity
from ..equations.standard_atmosphere import standard_height
from ..forecast.model import Forecast
from ..snapshot.health import Defect, possible_range
from ..statistics.totals import Address

FAILS, WARNS = at_most(0, 0), at_most(0)  # for a reading of 1, which says that something is broken
DAMAGE_TOLD = 3
MOST_HOLES = 0.05  # of a field; more is a failure


def broken_data(forecast: Forecast, role: str, defects: Sequence[Defect]) -> Iterator[Reading]:
    """The readings of one dataset's damage and defects. A reference's or a truth's only warn."""
    defects = [defect for defect in defects if defect.role == role]
    onset = min((d.moment.lead_hours for d in defects if d.problem == "impossible"), default=None)
    leads = [moment.lead_hours for moment in forecast.moments]
    never_recovers = any(defect.moment.lead_hours == max(leads) for defect in defects)
    if onset is not None and onset > min(leads) and never_recovers and role == "forecast":
        blown = [defect for defect in defects if defect.moment.lead_hours >= onset]
        symptom = Symptom("blown_up", literal(_described(forecast, role, blown, blown_up=True)))
        yield from (_reading(symptom, defect, fails=True) for defect in blown)
        defects = [defect for defect in defects if defect.moment.lead_hours < onset]
    sentences = [damage.message.rstrip(".") + "." for damage in forecast.damage[:DAMAGE_TOLD]]
    if (untold := len(forecast.damage) - DAMAGE_TOLD) > 0:
        sentences.append(f"There are {untold} more such defects.")
    sentences[:0] = [f"The {role} is damaged."] if sentences else []
    sentences += [_described(forecast, role, defects, blown_up=False)] if defects else []
    name = "bad_data" if role == "forecast" else "bad_yardstick"
    symptom = Symptom(name, literal(" ".join(sentences)))
    for damage in forecast.damage:
        rule = Rule(
            symptom, FAILS if role == "forecast" else WARNS, accuses=damage.variables, is_law=True
        )
        yield Reading(Address("", "damage"), 1.0, rule, cell=EVERYWHERE)
    for defect in defects:
        yield _reading(symptom, defect, fails=role == "forecast" and not is_slight(defect))


def is_slight(defect: Defect) -> bool:
    """Whether it is a few missing points, which leave the rest of the field to be judged."""
    return defect.problem == "holes" and defect.value <= MOST_HOLES


def broken_levels(forecast: Forecast, defects: Sequence[Defect]) -> set[tuple[str, float]]:
    """The broken levels of each variable whose other levels are mostly sound."""
    broken = {
        (defect.variable, defect.level)
        for defect in defects
        if defect.role == "forecast"
        and defect.problem in ("impossible", "constant")
        and defect.level
    }
    counts = Counter(name for name, _ in broken)
    return {(name, p) for name, p in broken if 2 * counts[name] < len(forecast.variables[name])}


def _reading(symptom: Symptom, defect: Defect, *, fails: bool) -> Reading:
    moment = defect.moment
    address = Address("", defect.problem, defect.variable, level=defect.level)
    address = address._replace(lead=moment.lead_hours, member=moment.member)
    return Reading(
        address, 1.0, Rule(symptom, FAILS if fails else WARNS, is_law=True), cell=EVERYWHERE
    )


def _described(forecast: Forecast, role: str, defects: Sequence[Defect], *, blown_up: bool) -> str:
    first = min(defect.moment.lead_hours for defect in defects)
    moments = {defect.moment for defect in defects}
    members = sorted({moment.member for moment in moments if moment.member is not None})
    members = [] if {*members} == {moment.member for moment in forecast.moments} else members
    clauses = [
        _clause(forecast, [defect for defect in defects if defect.problem == problem])
        for problem in dict.fromkeys(defect.problem for defect in defects)
    ]
    opening = f"The forecast blows up at +{first:g} h:" if blown_up else f"In the {role},"
    extent = f" {len(moments)} of {len(forecast.moments)} snapshots have this, from +{first:g} h"
    extent += f", in member {listed(map(str, members))}." if members else "."
    files = f" See {listed(forecast.files)}." if 0 < len(forecast.files) <= 3 else ""
    cure = "" if role == "forecast" else f" Nothing is judged against those fields of the {role}."
    return (
        f"{opening} {'. Also, '.join(clauses)}.{extent * (len(forecast.moments) > 1)}{files}{cure}"
    )


def _clause(forecast: Forecast, defects: Sequence[Defect]) -> str:
    variables = in_order((defect.variable for defect in defects), UNITS)
    levels = (defect.level for defect in defects if defect.level)
    subject = listed(variables) + at_levels(levels, forecast.variables[variables[0]])
    verb, example = "is" if len(variables) == 1 else "are", defects[0]
    value = quantity(example.value, UNITS[example.variable], example.variable, 3)
    example_level = f" at {example.level:g} hPa" if example.level else ""
    instance = f"{example.variable}{example_level}"
    if example.problem == "impossible":
        ends = possible_range(example.variable, example.level)
        side = "low" if example.value < ends[0] else "high"
        low, high = (quantity(end, UNITS[example.variable], example.variable, 3) for end in ends)
        if example.variable == "geopotential" and example.level:
            off = abs(example.value / GRAVITY - standard_height(example.level)) / 1000
            return (
                f"{subject} is far too {side}: the {example.level:g} hPa surface is up to "
                f"{number(off, 2)} km too {side}. It reaches {value}, where air has {low} to {high}"
            )
        return (
            f"{subject} {verb} far too {side}: {instance} reaches {value}, where air has {low} "
            f"to {high}"
        )
    return {
        "missing": f"{subject} {verb} missing at every point",
        "constant": f"{subject} {verb} the same at every point: {instance} is {value}",
        "zeros": f"{subject} {verb} exactly zero at {example.value:.0%} of the points",
        "holes": f"{subject} {verb} missing at up to {max(d.value for d in defects):.1%} of the "
        "points above ground",
    }[example.problem]
