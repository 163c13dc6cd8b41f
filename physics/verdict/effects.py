"""A fault, and which other departures it explains.

An effect gives what is left of a departure once the fault has taken its share, or None.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import sqrt

from ..checks.contract import all_checks
from ..checks.evidence import Evidence
from ..checks.rules import inputs_of
from ..grids.grid import GRID_BAND_SPACINGS, SYNOPTIC_WAVELENGTH
from ..statistics.estimates import metric_of
from .departures import Departure
from .kinds import Kind, kind_named

# The variance that small-scale noise can put into a band of a residual, for each unit that it puts
# into the grid band. Ripples of 12 spacings lie mostly in `meso`; white noise hardly reaches
# further.
SPILL = {"grid": 1.0, "meso": 4.0, "all": 5.0, "synoptic": 0.03}
ROUNDING_STEPS = 12  # beyond a limit; bfloat16 rounds height to 25 m and temperature to 2 K
SPILL_WITHOUT_MESO = 0.5  # into `synoptic`, which then begins at six spacings


@dataclass
class Fault:
    """One thing that is wrong with the forecast. It becomes a finding."""

    kind: str | None
    signs: list[Departure]
    """The departures that show it."""
    variables: set[str]
    evidence: Evidence
    effects: list[Departure] = field(default_factory=list)
    """The departures that it explains."""
    reason: str = ""
    """Why these variables, and not the others of its checks."""

    @property
    def traits(self) -> Kind:
        """What its kind implies."""
        return kind_named(self.kind)

    @cached_property
    def levels(self) -> set[float]:
        """The levels at which it shows, in hPa."""
        return {level for sign in self.signs for level in sign.levels}

    @cached_property
    def zones(self) -> set[str]:
        """The zones in which it shows."""
        return {sign.zone for sign in self.signs}

    @cached_property
    def first_lead(self) -> float | None:
        """The first lead at which it shows, in hours."""
        leads = (lead for s in self.signs for lead in (s.address.lead, s.reading.first_lead))
        return min((lead for lead in leads if lead is not None), default=None)

    @cached_property
    def _reach(self) -> dict[str, set[float] | None]:
        """By variable, its levels and those next to them; None for all."""
        reach: dict[str, set[float] | None] = {}
        for name in self.variables:
            every = self.evidence.dataset.levels(name)
            own = {level for sign in self.signs if name in sign.variables for level in sign.levels}
            near = {
                p for i, p in enumerate(every) if own.intersection(every[max(i - 1, 0) : i + 2])
            }
            reach[name] = near if own and 2 * len(own) <= len(every) else None
        if "specific_humidity" in reach:  # through virtual temperature
            reach.setdefault("temperature", reach["specific_humidity"])
        return reach

    def reads(self, other: Departure) -> bool:
        """Whether a departure is computed from this fault's variables, in its zone."""
        elsewhere = other.zone in ("fine", "coarse") and self.zones.isdisjoint({other.zone, "all"})
        return not elsewhere and not other.variables.isdisjoint(self._reach)

    def touches(self, other: Departure) -> bool:
        """Whether a departure is computed from this fault's variables, at or next to its levels."""
        check = all_checks().get(other.address.check)
        if check and self.levels and max(self.levels) < check.highest_level:
            return False
        return self.reads(other) and any(
            levels is None or not other.levels or bool(levels & other.levels)
            for name, levels in self._reach.items()
            if name in other.variables
        )

    def feeds(self, other: Departure) -> bool:
        """Whether a departure depends on this fault's variable without accusing it."""
        read = self.variables.intersection(metric_of(other.address).also_reads) if self.kind else ()
        aloft = bool(other.levels) or any(map(self.evidence.dataset.levels, other.variables))
        return any(
            bool(self.evidence.dataset.levels(name)) == aloft
            and (
                not (levels := self._reach[name]) or not other.levels or bool(levels & other.levels)
            )
            for name in read
            if name in self._reach
        )

    def precedes(self, other: Departure) -> bool:
        """Whether it has begun by the time of a departure. A tendency meets it one step early."""
        check = all_checks().get(other.address.check)
        lead = other.address.lead
        return lead is None or lead >= (self.first_lead or 0) or bool(check and check.same_steps)


Effect = Callable[[Fault, Departure], Departure | None]


def nothing(fault: Fault, other: Departure) -> Departure | None:
    """Explains no other departure."""
    return other


def on_its_fields(fault: Fault, other: Departure) -> Departure | None:
    """Explains whatever is computed from its fields."""
    return None if fault.touches(other) and fault.precedes(other) else other


def on_what_reads_it(fault: Fault, other: Departure) -> Departure | None:
    """Explains whatever reads its fields, even if that accuses other variables."""
    read = (*other.variables, *inputs_of(other.address))
    widened = replace(other.reading, rule=replace(other.reading.rule, accuses=read))
    return on_its_fields(fault, replace(other, reading=widened)) and other


def of_rounding(fault: Fault, other: Departure) -> Departure | None:
    """Explains what noise would, and the slight offsets and imbalances that rounding leaves."""
    is_broad = other.symptom.large_scale or other.symptom.aspect == "mean"
    is_explained = not is_broad or other.steps < ROUNDING_STEPS
    return on_its_fields(fault, other) if is_explained else other


def from_then_on(fault: Fault, other: Departure) -> Departure | None:
    """Explains everything from its first lead on."""
    return None if fault.precedes(other) else other


def in_storms(fault: Fault, other: Departure) -> Departure | None:
    """A missed cyclone explains what departs only in extreme weather."""
    lacks_storm = any(sign.regime == "cyclone" for sign in fault.signs)
    return None if lacks_storm and not other.in_quiet_weather else other


def _small_scale_power(evidence: Evidence, other: Departure) -> float | None:
    """The mean square of the same residual's grid band."""
    small = evidence.own(other.address._replace(metric="main", band="grid"))
    power = small.value.item(other.cell) ** 2 if small else float("nan")
    return power if power >= 0 else None


def of_noise(fault: Fault, other: Departure) -> Departure | None:
    """Explains as much of a residual as its grid band accounts for, and nothing at large scales."""
    address, evidence = other.address, fault.evidence
    if not fault.reads(other) or other.symptom.large_scale:
        return other
    power = _small_scale_power(evidence, other)
    if power is None:
        return None if fault.touches(other) else other
    if (restore := metric_of(address).without_noise) is not None:
        sums = evidence.estimates.terms(address)
        share = restore(sums, power * SPILL["all"] ** fault.touches(other))
        return other.at(other.value * share.item(other.cell)) if other.sign < 0 else other
    if address.metric != "main":
        return None if fault.touches(other) else other
    no_meso = GRID_BAND_SPACINGS * evidence.spacing[other.cell[1]] >= SYNOPTIC_WAVELENGTH
    spill = SPILL_WITHOUT_MESO if no_meso and address.band == "synoptic" else SPILL[address.band]
    if other.sign < 0 or address.band == "grid":
        return other if other.sign < 0 else None
    return other.at(sqrt(max(other.value**2 - spill * power, 0)))


def of_blur(fault: Fault, other: Departure) -> Departure | None:
    """Explains anything in its fields, short of the largest scales."""
    large = other.symptom.large_scale or (other.address.band == "synoptic" and other.sign > 0)
    return None if fault.touches(other) and not large else other


def of_a_rough_reference(fault: Fault, other: Departure) -> Departure | None:
    """Explains why the forecast has less at small scales, and more of what noise lowers."""
    is_lower = other.sign < 0 or metric_of(other.address).without_noise is not None
    return of_blur(fault, other) if other.yardstick == "reference" and is_lower else other


def along_the_seam(fault: Fault, other: Departure) -> Departure | None:
    """Explains what departs along the seam."""
    return None if other.zone in ("seam", "all") and fault.touches(other) else other


def of_an_offset(fault: Fault, other: Departure) -> Departure | None:
    """Explains what depends on a value itself, and not only on its gradient."""
    check = all_checks().get(other.address.check)
    return None if check and check.feels_offsets and fault.touches(other) else other


def on_storm_winds(symptom: str) -> Effect:
    """Explains another symptom, if that is of the wind and does not show in quiet weather."""

    def effect(fault: Fault, other: Departure) -> Departure | None:
        of_wind = other.symptom.name == symptom and not other.variables.isdisjoint({"u10", "u"})
        return None if of_wind and not other.in_quiet_weather else other

    return effect
