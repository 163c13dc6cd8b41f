"""How a fault grows: with lead, and from quiet weather to extremes."""

from math import sqrt

import numpy as np

from ..checks.evidence import Evidence
from ..checks.rules import WHOLE
from ..core.arrays import Doubles
from ..core.report import Extreme, Growth
from ..statistics.totals import TIME_AXES
from .departures import Departure
from .effects import Fault
from .locating import headline

CATASTROPHIC = 2.0  # times the ratio, and the added error, of quiet weather
STEEP_WITH_LEAD = 3.0
FEWEST_TO_FIT, CLEARLY_BETTER, GOOD_FIT = 3, 0.5, 0.25  # leads; of a line's misfit; mean misfit
GATHERS_PACE = 1.25  # times what growth in proportion to lead would give
GROWING = 1.3  # times, from the second time to the last
TENFOLD, STILL_GROWING = 10.0, 1.5  # times the first value, and the one before the last


def by_lead(evidence: Evidence, sign: Departure) -> tuple[Doubles, Doubles]:
    """The leads, and a departure's value at each, or its ratio to the reference's."""
    if sign.reading.by_lead:
        return np.array(list(sign.reading.by_lead)), np.array(list(sign.reading.by_lead.values()))
    place = sign.address.seen_in(sign.address.axes - TIME_AXES)
    leads, values = [], []
    for lead in evidence.leads if sign.reading.cell is None else ():
        address, cell = place._replace(lead=lead), (WHOLE, sign.cell[1])
        both = evidence.comparison(address) if sign.yardstick == "reference" else None
        own = evidence.own(address) if sign.yardstick != "reference" else None
        value = both.ratio.item(cell) if both else own.value.item(cell) if own else np.nan
        if np.isfinite(value) and value > 0:
            leads.append(lead)
            values.append(value)
    return np.array(leads), np.array(values)


def blows_up(fault: Fault) -> bool:
    """Whether a fault is absent at first, ten times worse later, and still growing."""
    worst = headline(fault.signs)
    leads, values = by_lead(fault.evidence, worst)
    if worst.sign < 0 or len(leads) < 3 or fault.first_lead in (None, leads[0]):
        return False
    if worst.symptom.aspect == "mean":  # a mean that grows from nothing is a drift
        return False
    return bool(values[-1] > max(TENFOLD * values[0], STILL_GROWING * values[-2]))


def growth(evidence: Evidence, sign: Departure) -> Growth | None:
    """How an excess grows. It is catastrophic if far worse in extremes, or if it multiplies."""
    if sign.sign < 0 or sign.symptom.aspect == "mean" or sign.address.metric != "main":
        return None
    found = _in_extremes(evidence, sign)
    steep = found.behaviour == "catastrophic"
    leads, values = by_lead(evidence, sign)
    # The first time is often the analysis, so a jump from it is no growth.
    leads, values = leads[1:], values[1:]
    if sign.yardstick == "reference":
        leads, values = leads[values > 1], np.sqrt(values[values > 1] ** 2 - 1)
    if len(leads) >= 3 and values[-1] > GROWING * values[0]:
        # Only growth that an exponential fits better than a line has a doubling time.
        curve = np.polyfit(leads, np.log2(values), 1)
        fits = 2 ** np.polyval(curve, leads), np.polyval(np.polyfit(leads, values, 1), leads)
        exponential, line = (np.abs(fit / values - 1).mean() for fit in fits)
        found.lead_factor = float(values[-1] / values[0])
        multiplies = found.lead_factor > STEEP_WITH_LEAD and len(leads) >= FEWEST_TO_FIT
        if multiplies and exponential < CLEARLY_BETTER * line and exponential < GOOD_FIT:
            found.doubling_hours = float(1 / curve[0])
        # A steady rise is graceful, however small it began; one that gathers pace is not.
        elapsed = (leads[-1] - evidence.leads[0]) / (leads[0] - evidence.leads[0])
        steep |= bool(found.doubling_hours) or found.lead_factor > max(
            STEEP_WITH_LEAD, GATHERS_PACE * elapsed
        )
    found.behaviour = "catastrophic" if steep else "graceful"
    return found if found.extreme_regime or len(leads) >= 2 else None


def is_catastrophic(entry: Extreme, ratio: float, value: float) -> bool:
    """Whether an RMS and its ratio are far worse than the entry's in quiet weather.

    The added error must grow too, since the same error is a larger ratio where little is going on.
    """
    quiet = max(entry.worst_scale.quiet_ratio or 1, 1)
    if entry.yardstick == "built_in":  # a gain, whose square is a ratio of energies
        return max(ratio / quiet, 1 / ratio) ** 2 > CATASTROPHIC
    added, in_quiet = (
        rms * sqrt(max(1 - times**-2, 0))
        for rms, times in ((value, ratio), (entry.worst_scale.quiet_value or 0, quiet))
    )
    return ratio > CATASTROPHIC * quiet and added > CATASTROPHIC * in_quiet


def _in_extremes(evidence: Evidence, sign: Departure) -> Growth:
    """The regime in which a check is most surely further from the reference than in quiet."""
    entries = [
        (own.excess_interval[0], own.ratio, own.value, entry)
        for entry in evidence.extremes
        for own in [entry.worst_scale]
        if entry.check == sign.address.check and sign.zone in (entry.zone, "all")
        if entry.yardstick == "reference" and own.ratio and own.value
        if own.excess_interval and own.excess_interval[0] > 1
    ]
    if not entries:
        return Growth(behaviour="graceful")
    _, ratio, value, entry = max(entries, key=lambda each: (each[3].regime == sign.regime, each[0]))
    return Growth(
        behaviour="catastrophic" if is_catastrophic(entry, ratio, value) else "graceful",
        quiet_ratio=entry.worst_scale.quiet_ratio,
        extreme_ratio=ratio,
        extreme_regime=entry.regime,
    )
