"""Where a cause is, and how it grows."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..checks.evidence import Evidence
from ..checks.rules import WHOLE
from ..core.arrays import Doubles
from ..core.variables import IMPLIED_REGIMES, QUIET
from ..statistics.totals import Address
from .departures import Departure
from .effects import Fault

QUIET_SHARE = 0.7
CLEAR_OF_FRICTION = 850  # hPa
CONCENTRATION = 5  # times denser inside a regime than outside it
STORM_MASK = 1.3  # times the fit of its mask, which holds only a storm's inner part
STORMS_FIRST = 3.0  # times as far as a storm, another event must depart to be named instead
MOST_OF_THE_EXCESS, MOST_OF_THE_AREA = 0.5, 0.9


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
    events = [d for d in (*signs, *fault.effects) if d.reading.surroundings]
    if events and placed == "by_departures" and fault.traits.is_physics:
        # At broad scales a fault spills into quiet weather, so the surroundings are believed first.
        apart = ("sound",) if "quiet" in flagged else ("sound", "unknown")
        local = [sign for sign in events if sign.reading.surroundings in apart]
        if 2 * len(local) > len(events):
            regimes = [_best_fitting(evidence, local)]
    elif all(sign.reading.cell for sign in signs):  # these were measured in named regimes only
        regimes = regimes if "all" in flagged else [r for r in evidence.regimes if r in flagged]
        zones = sorted(fault.zones) if "all" not in fault.zones else zones
    elif placed == "by_density" or (placed == "by_departures" and "quiet" not in flagged):
        if densest := _densest_regime(evidence, signs, evidence.zones.index(zones[0]), flagged):
            regimes = [densest]
        elif placed == "by_departures" and flagged.isdisjoint(IMPLIED_REGIMES):
            regimes = [name for name in evidence.regimes if name in flagged]
    members = sorted({sign.address.member for sign in signs if sign.address.member is not None})
    everyone = {moment.member for moment in evidence.dataset.forecast.moments} - {None}
    return FaultLocation(
        regimes, zones, [] if {*members} == everyone else members, fault.first_lead
    )


def _best_fitting(evidence: Evidence, local: Sequence[Departure]) -> str:
    """The regime whose events depart furthest. Storms come first: they hold gales and fronts."""
    furthest: dict[str, float] = defaultdict(float)
    for sign in local:
        lead = STORMS_FIRST if sign.reading.track is not None else 1
        furthest[sign.regime] = max(furthest[sign.regime], lead * (sign.steps + 1))
    return max((name for name in evidence.regimes if name in furthest), key=furthest.__getitem__)


def _added_power(
    evidence: Evidence, sign: Departure, address: Address
) -> tuple[Doubles, Doubles] | None:
    """The mean square beyond the reference's or else quiet weather's, and its weight."""
    address = address.of(sign.symptom.located_by or address.metric)
    if sign.yardstick == "reference" and (both := evidence.comparison(address)):
        return both.forecast.value**2 - both.reference.value**2, both.forecast.weight
    own = evidence.own(address)
    if own is None:
        return None
    # What quiet weather has is taken to be everywhere, unless that would leave next to nothing.
    power = own.value**2
    quiet = np.nan_to_num(power[evidence.regimes.index(QUIET)])
    return power - np.where(quiet < QUIET_SHARE * power[WHOLE], quiet, 0), own.weight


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
    # The correlation of each mask with the excess, but for a factor; ties go to the first.
    fit = (share - area) / np.sqrt(area * (1 - area))
    candidates = {
        name: round(fit[index] * (STORM_MASK if name == "cyclone" else 1), 2)
        for index, name in enumerate(evidence.regimes)
        if name not in IMPLIED_REGIMES and stands_out[index] and area[index] < MOST_OF_THE_AREA
        if name in flagged or "all" in flagged
    }
    return max(candidates, key=candidates.__getitem__, default=None)
