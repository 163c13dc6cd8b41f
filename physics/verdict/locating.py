"""Where a cause is, and how it grows."""

from collections.abc import Sequence
from math import isfinite
from typing import NamedTuple

import numpy as np

from ..checks.cells import FEWEST_IN_A_CELL
from ..checks.evidence import Evidence
from ..checks.rules import WHOLE
from ..core.arrays import Doubles
from ..core.report import Growth
from ..core.variables import IMPLIED_REGIMES
from ..statistics.totals import TIME_AXES, Address
from .departures import Departure
from .effects import Fault

CLEAR_OF_FRICTION = 850  # hPa
CONCENTRATION = 5  # times denser inside a regime than outside it
STEEP_WITH_SEVERITY = 2.0
STEEP_WITH_LEAD = 3.0
FEWEST_TO_FIT, CLEARLY_BETTER, GOOD_FIT = 3, 0.5, 0.25  # leads; of a line's misfit; mean misfit
GATHERS_PACE = 1.25  # times what growth in proportion to lead would give
GROWING = 1.3  # times, from the second time to the last
TENFOLD, STILL_GROWING = 10.0, 1.5  # times the first value, and the one before the last
MOST_OF_THE_EXCESS, MOST_OF_THE_AREA = 0.6, 0.9


class FaultLocation(NamedTuple):
    """Where and from when a fault shows. No members means all of them."""

    regimes: list[str]
    zones: list[str]
    members: list[int]
    first_lead: float | None

    def holds(self, sign: Departure) -> bool:
        """Whether a departure is in its first regime and zone."""
        return sign.regime == self.regimes[0] and sign.zone == self.zones[0]


def headline(departures: Sequence[Departure], location: FaultLocation | None = None) -> Departure:
    """The departure to quote: at the fault's place, over all times, unfiltered, and the worst."""
    return max(
        departures,
        key=lambda sign: (
            location is None or location.holds(sign),
            sign.pooled_in_time or sign.reading.cell is not None,
            sign.symptom.priority,
            sign.address.band == "all",
            sign.grade,
            (sign.address.level or 0) <= CLEAR_OF_FRICTION,
            sign.strength,
        ),
    )


def locate(fault: Fault) -> FaultLocation:
    """The regimes, zones and members in which a fault lies, and its first lead."""
    evidence, signs = fault.evidence, fault.signs
    meshes = sorted({sign.zone for sign in signs} & {"fine", "coarse"})
    zone, placed = fault.traits.zone, fault.traits.placed
    zones = [zone] if zone else meshes if len(meshes) == 1 else ["all"]
    flagged = {sign.regime for sign in signs}
    regimes = ["all"]
    if all(sign.reading.cell for sign in signs):  # these were measured in named regimes only
        regimes = regimes if "all" in flagged else [r for r in evidence.regimes if r in flagged]
        zones = sorted(fault.zones) if "all" not in fault.zones else zones
    elif placed == "by_density" or (placed == "by_departures" and "quiet" not in flagged):
        if densest := _densest_regime(evidence, signs, evidence.zones.index(zones[0]), flagged):
            regimes = [densest]
        elif placed == "by_departures" and flagged.isdisjoint(IMPLIED_REGIMES):
            regimes = [name for name in evidence.regimes if name in flagged]
    members = sorted({sign.address.member for sign in signs if sign.address.member is not None})
    everyone = {key[2] for key in evidence.snapshots} - {None}
    return FaultLocation(
        regimes, zones, [] if {*members} == everyone else members, fault.first_lead
    )


def _added_power(
    evidence: Evidence, sign: Departure, address: Address
) -> tuple[Doubles, Doubles] | None:
    """The mean square beyond the reference's, and its weight."""
    address = address.of(sign.symptom.located_by or address.metric)
    if sign.yardstick == "reference" and (both := evidence.comparison(address)):
        return both.forecast.value**2 - both.reference.value**2, both.forecast.weight
    own = evidence.own(address)
    return (own.value**2, own.weight) if own else None


def _densest_regime(
    evidence: Evidence, signs: Sequence[Departure], zone: int, flagged: set[str]
) -> str | None:
    """The regime that holds most of the excess in the least area, if any stands out."""
    worst = headline(signs)
    if worst.address.metric != "main" or worst.reading.cell:
        return None
    added = _added_power(evidence, worst, worst.address.seen_in(frozenset({"level"})))
    if added is None:
        return None
    power, weight = (np.nan_to_num(part[:, zone]) for part in added)
    share, area = power * weight / (power[WHOLE] * weight[WHOLE]), weight / weight[WHOLE]
    stands_out = (share > MOST_OF_THE_EXCESS) & (
        share / area > CONCENTRATION * np.maximum(1 - share, 0) / (1 - area)
    )
    # Regimes that merely overlap the guilty one hold less of the excess; ties go to the first.
    candidates = {
        name: round(share[index] - area[index] / 2, 2)
        for index, name in enumerate(evidence.regimes)
        if name not in IMPLIED_REGIMES and stands_out[index] and area[index] < MOST_OF_THE_AREA
        if name in flagged or "all" in flagged
    }
    return max(candidates, key=candidates.__getitem__, default=None)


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
    found, steep = Growth(behaviour="graceful"), False
    place = sign.address.seen_in(sign.address.axes - TIME_AXES)
    both = None if sign.reading.cell else evidence.comparison(place)
    if both and sign.yardstick == "reference":
        enough = both.forecast.points[:, sign.cell[1]] >= FEWEST_IN_A_CELL
        cells = np.where(enough, both.ratio[:, sign.cell[1]], np.nan).tolist()
        ratios = {r: v for r, v in zip(evidence.regimes, cells, strict=True) if isfinite(v)}
        if "quiet" in ratios and (extremes := [r for r in ratios if r not in IMPLIED_REGIMES]):
            found.extreme_regime = max(extremes, key=ratios.__getitem__)
            found.quiet_ratio, found.extreme_ratio = ratios["quiet"], ratios[found.extreme_regime]
            steep = found.extreme_ratio > STEEP_WITH_SEVERITY * max(found.quiet_ratio, 1)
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
