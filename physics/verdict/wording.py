"""Departures in plain words. A symptom's sentence may have these blanks:

$names, $where   the variables, and the regime, zone and levels, of the whole finding
$variable, $at   the variables, and the level and time, of the departure that is quoted
$cell            its band, regime and zone, and then $at
$value, $limit   its value and what it is held against, with units
$measure         both in a phrase; $percent is the same for a share of the area
$source          the yardstick, as in "in the reference"
${low|high}      the words for a value that is too low, and for one that is too high
"""

import re
from collections.abc import Mapping
from string import Template

import numpy as np

from ..checks.evidence import Evidence
from ..checks.rules import plain_words
from ..core.report import Growth, Intervention
from ..core.variables import UNITS
from ..core.words import BANDS, in_order, listed, number, quantity, within
from ..statistics.estimates import metric_of
from ..statistics.weather import BETWEEN_SYSTEMS
from .corroboration import FEWEST_SOURCES
from .departures import Departure

SOURCES = {
    "reference": "in the reference",
    "start": "at the start",
    "profile": "in the profile",
    "baseline": "in earlier runs",
}
SIDES = re.compile(r"\$\$|\$\{(?P<low>[^|}]*)\|(?P<high>[^}]*)\}")
GATHERS = 1.3  # times worse in an extreme regime than in quiet weather
WORTH_FILTERING, HARMLESS = 0.3, 0.05  # the share of the excess that goes; the rise in RMSE
LIKE = 1.05  # times the reference
CLOSE = 0.4  # as a log ratio; nearer values need a third digit to tell them apart


def _cell_words(departure: Departure) -> str:
    address, levels = departure.address, sorted(departure.levels, reverse=True)
    level = f" at {'-'.join(f'{p:g}' for p in levels)} hPa" if levels else ""
    lead = "" if address.lead is None else f" at +{address.lead:g} h"
    member = "" if address.member is None else f" in member {address.member}"
    start = "" if address.start is None else f" in the run of {address.start:%Y-%m-%d %H} UTC"
    return level + lead + member + start


def _amount(departure: Departure, value: float) -> str:
    variable = departure.address.variable
    units = departure.reading.units or metric_of(departure.address).units
    digits = 3 if departure.strength < CLOSE else 2
    return quantity(value, units or UNITS.get(variable or "", "1"), variable, digits)


def _expected(departure: Departure) -> str:
    """The words before a limit: a norm says what sound models do."""
    if departure.sources is None:
        return "against a limit of"
    return f"where sound models stay {'below' if departure.sign > 0 else 'above'}"


def _against_yardstick(departure: Departure) -> str:
    """Such as "4.1 times the reference (3.6 to 4.7; 8 m/s against 2 m/s)"."""
    ours, theirs = _amount(departure, departure.value), _amount(departure, departure.standard)
    if departure.normal is None:
        return f"{ours}, {_expected(departure)} {theirs}"
    pair, tolerance = departure.reading.pair, departure.reading.rule.from_reference
    by_ratio = pair and tolerance and not tolerance.difference and departure.normal
    if not (departure.yardstick == "reference" and pair and by_ratio):
        return f"{ours}, against {theirs} {SOURCES[departure.yardstick]}"
    ratio = departure.value / departure.normal
    reach = np.atleast_2d(pair.sigmas[1] * np.hypot(pair.error, BETWEEN_SYSTEMS * pair.weather))
    factor = float(np.exp(reach.item(departure.cell if reach.size > 1 else 0)))
    digits = 3 if factor < 1.05 else 2
    ends = f"{number(ratio / factor, digits)} to {number(ratio * factor, digits)}; "
    interval = ends if 1 < factor < np.inf else ""
    return f"{number(ratio, digits)} times the reference ({interval}{ours} against {theirs})"


def _in_per_cent(departure: Departure) -> str:
    ours, theirs = (f"{number(100 * share)}%" for share in (departure.value, departure.standard))
    if departure.normal is None:
        return f"{ours} of the area, {_expected(departure)} {theirs}"
    return f"{ours} of the area, against {theirs} {SOURCES[departure.yardstick]}"


def for_its_side(departure: Departure, words: str) -> str:
    """The words, with each ${low|high} chosen by the side on which a value departs."""
    side = "high" if departure.sign > 0 else "low"
    return SIDES.sub(lambda m: m[0] if m[side] is None else m[side], words)


def sentence(departure: Departure, finding: Mapping[str, str]) -> str:
    """A departure's sentence, filled in. `finding` has the words for $names and $where."""
    at = _cell_words(departure)
    variables = in_order(departure.variables, UNITS)
    words = departure.symptom.words or plain_words(departure.address)
    blanks = {
        "variable": listed(variables) if variables else "",
        "at": at,
        "cell": BANDS[departure.address.band] + within([departure.regime], [departure.zone]) + at,
        "value": _amount(departure, departure.value),
        "limit": _amount(departure, departure.standard),
    }
    if "$percent" in words:
        blanks["percent"] = _in_per_cent(departure)
    if "$source" in words:
        blanks["source"] = SOURCES.get(departure.yardstick, "at the built-in limit")
    if "$measure" in words:
        blanks["measure"] = _against_yardstick(departure)
    words = for_its_side(departure, words)
    return Template(words).safe_substitute({**blanks, **finding, **(departure.reading.notes or {})})


def undoing(evidence: Evidence, sign: Departure) -> list[str]:
    """A sentence on what undoing a fault would leave, where the sums tell that."""
    undo = sign.reading.rule.undo if sign.yardstick == "reference" else None
    main = evidence.comparison(sign.address.of("main")) if undo else None
    if not (undo and main) or (found := undo(sign.cell, sign.value, sign.standard)) is None:
        return []
    action, square = found
    before, target = main.forecast.value.item(sign.cell), main.reference.value.item(sign.cell)
    if not (after := abs(square) ** 0.5) < max(before, np.hypot(target, target / 2)):
        return []
    units = metric_of(sign.address.of("main")).units or ""
    was, now, goal = (quantity(value, units) for value in (before, after, target))
    return [f"{action} takes the residual from {was} to {now}; the reference has {goal}."]


def growth_words(growth: Growth) -> str:
    """A sentence on how a fault grows; none if it neither grows nor gathers in extreme weather."""
    clauses = []
    quiet, extreme = growth.quiet_ratio, growth.extreme_ratio
    if growth.extreme_regime and extreme and quiet and extreme > GATHERS * max(quiet, 1):
        where = within([growth.extreme_regime], ["all"])
        usually = "like it" if quiet < LIKE else f"{number(quiet)} times"
        clauses.append(
            f"it is {number(extreme)} times the reference{where}, but {usually} in quiet weather"
        )
    if growth.doubling_hours:
        clauses.append(f"it doubles every {number(growth.doubling_hours)} h")
    elif growth.lead_factor:
        clauses.append(
            f"it grows {number(growth.lead_factor)}-fold from the first step to the last"
        )
    return f"Its growth is {growth.behaviour}: {', and '.join(clauses)}." if clauses else ""


def repair_advice(tried: Intervention) -> str:
    """Advice to filter, if that took out most of the excess and did not harm the forecast."""
    if tried.excess_removed < WORTH_FILTERING or (tried.rmse_change or 0) > HARMLESS:
        return ""
    if tried.rmse_change is None:
        return "`wxaudit repair` can filter it out, with the weather at those scales."
    return "`wxaudit repair` can filter it out."


def experience(sign: Departure) -> str:
    """A caveat for a norm that too few sound data of this kind stand behind."""
    if sign.sources is None or sign.sources >= FEWEST_SOURCES:
        return ""
    return (
        "Too few sound models like this one stand behind that limit for it to fail a forecast; "
        "`wxaudit calibrate` learns what is normal for yours."
    )
