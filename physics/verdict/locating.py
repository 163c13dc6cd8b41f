"""Where a cause is, and how it grows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wxaudit.physics.core.arrays import Doubles
from wxaudit.physics.core.report import Growth
from wxaudit.physics.statistics.totals import TIME_AXES, Address
from wxaudit.physics.verdict.causes import Cause
from wxaudit.physics.verdict.flags import FEWEST_POINTS, Flag, Ledger

CLEAR_OF_FRICTION = 850  # hPa
CONCENTRATION = 5  # times denser inside a regime than outside it
STEEP_WITH_SEVERITY = 2.0
STEEP_WITH_LEAD = 3.0
BLOW_UP, STILL_GROWING = 10.0, 1.8


@dataclass(frozen=True)
class Location:
    regimes: list[str]
    zones: list[str]
    members: list[int]
    first_lead: float | None

    def holds(self, flag: Flag) -> bool:
        return flag.regime == self.regimes[0] and flag.zone == self.zones[0]


def headline(flags: Sequence[Flag], location: Location | None = None) -> Flag:
    """The flag to quote: at the cause's place, over all times, unfiltered, and the worst."""
    return max(
        flags,
        key=lambda flag: (
            location is None or location.holds(flag),
            flag.pooled_in_time,
            flag.address.check == "geostrophic",
            flag.address.band == "all",
            flag.grade,
            (flag.address.level or 0) <= CLEAR_OF_FRICTION,
            flag.strength,
        ),
    )


def locate(ledger: Ledger, cause: Cause) -> Location:
    signs = cause.signs
    meshes = sorted({flag.zone for flag in signs} & {"fine", "coarse"})
    zones = ["seam"] if cause.kind == "seam" else meshes if len(meshes) == 1 else ["all"]
    flagged = {flag.regime for flag in signs}
    regimes = ["all"]
    # A blow-up makes its own gales and jets, so they say nothing of where it is.
    if cause.kind == "noise" or not (cause.kind in ("seam", "instability") or "quiet" in flagged):
        if densest := _densest_regime(ledger, signs, ledger.zones.index(zones[0]), flagged):
            regimes = [densest]
        elif cause.kind != "noise" and flagged.isdisjoint({"all", "quiet"}):
            regimes = [name for name in ledger.regimes if name in flagged]
    members = sorted({flag.address.member for flag in signs if flag.address.member is not None})
    everyone = {key[2] for key in ledger.snapshots} - {None}
    return Location(regimes, zones, [] if {*members} == everyone else members, _first_lead(cause))


def _first_lead(cause: Cause) -> float | None:
    return min({f.address.lead for f in cause.signs if f.address.lead is not None}, default=None)


def _added_power(ledger: Ledger, flag: Flag, address: Address) -> tuple[Doubles, Doubles] | None:
    """The mean square beyond the reference's, and its weight."""
    if flag.symptom == "noise":
        address = address.of("finest")
    if flag.yardstick == "reference" and (both := ledger.comparison(address)):
        return both.forecast.value**2 - both.reference.value**2, both.forecast.weight
    own = ledger.estimates.own(address)
    return (own.value**2, own.weight) if own else None


def _densest_regime(
    ledger: Ledger, signs: Sequence[Flag], zone: int, flagged: set[str]
) -> str | None:
    """The regime that holds most of the excess in the least area, if any stands out."""
    worst = headline(signs)
    if worst.address.metric != "main":
        return None
    added = _added_power(ledger, worst, worst.address.seen_in(frozenset({"level"})))
    if added is None:
        return None
    power, weight = (np.nan_to_num(part[:, zone]) for part in added)
    share, area = power * weight / (power[0] * weight[0]), weight / weight[0]
    stands_out = (share > 0.6) & (
        share / area > CONCENTRATION * np.maximum(1 - share, 0) / (1 - area)
    )
    candidates = [
        index
        for index in range(2, len(ledger.regimes))
        if stands_out[index]
        and area[index] < 0.9
        and (ledger.regimes[index] in flagged or "all" in flagged)
    ]
    if not candidates:
        return None
    # Regimes that merely overlap the guilty one hold less of the excess; ties go to the first.
    return ledger.regimes[
        max(candidates, key=lambda index: round(share[index] - area[index] / 2, 2))
    ]


def by_lead(ledger: Ledger, flag: Flag) -> tuple[Doubles, Doubles]:
    """The flagged quantity at each lead, over the reference's if there is one."""
    place = flag.address.seen_in(flag.address.axes - TIME_AXES)
    leads, values = [], []
    for lead in sorted({key[0] for key in ledger.snapshots} - {None}):
        address, cell = place._replace(lead=lead), (0, flag.cell[1])
        both = ledger.comparison(address) if flag.yardstick == "reference" else None
        own = ledger.estimates.own(address) if flag.yardstick != "reference" else None
        value = both.ratio.item(cell) if both else own.value.item(cell) if own else np.nan
        if np.isfinite(value) and value > 0:
            leads.append(lead)
            values.append(value)
    return np.array(leads), np.array(values)


def blow_up_onset(ledger: Ledger, cause: Cause) -> float | None:
    """The first lead of a cause that is absent at first, many times worse later, and growing."""
    worst, onset = headline(cause.signs), _first_lead(cause)
    leads, values = by_lead(ledger, worst)
    if worst.symptom not in ("noise", "excess") or len(leads) < 3 or onset in (None, leads[0]):
        return None
    return onset if values[-1] > max(BLOW_UP * values[0], STILL_GROWING * values[-2]) else None


def growth(ledger: Ledger, flag: Flag) -> Growth | None:
    """Catastrophic where the excess is far steeper in extreme events, or multiplies with lead."""
    if flag.symptom not in ("noise", "excess"):
        return None
    found, steep = Growth(behaviour="graceful"), False
    both = ledger.comparison(flag.address.seen_in(flag.address.axes - TIME_AXES))
    if both and flag.yardstick == "reference":
        enough = both.forecast.points[:, flag.cell[1]] >= FEWEST_POINTS
        ratios = np.where(enough, both.ratio[:, flag.cell[1]], np.nan)
        if np.isfinite(ratios[1]) and np.isfinite(ratios[2:]).any():
            worst = 2 + int(np.argmax(np.nan_to_num(ratios[2:], posinf=0)))
            found.quiet_ratio, found.extreme_ratio = ratios.item(1), ratios.item(worst)
            found.extreme_regime = ledger.regimes[worst]
            steep = ratios[worst] > STEEP_WITH_SEVERITY * max(ratios[1], 1)
    leads, values = by_lead(ledger, flag)
    # The first time is often the analysis, so a jump from it is no growth.
    leads, values = leads[1:], values[1:]
    if flag.yardstick == "reference":
        leads, values = leads[values > 1], np.sqrt(values[values > 1] ** 2 - 1)
    if len(leads) >= 2 and values[-1] > 1.3 * values[0]:
        slope = np.polyfit(leads, np.log2(values), 1)[0]
        found.doubling_hours = float(1 / slope) if slope > 0 else None
        steep |= values[-1] > STEEP_WITH_LEAD * values[0]
    found.behaviour = "catastrophic" if steep else "graceful"
    return found if found.extreme_regime or len(leads) >= 2 else None
