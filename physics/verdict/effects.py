"""What a fault does to other checks.

Each function gives what is left of a departure once the fault has taken its share, or None.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from math import sqrt

from ..checks.contract import all_checks
from ..checks.evidence import Evidence
from ..grids.grid import GRID_BAND_SPACINGS, SYNOPTIC_WAVELENGTH
from ..statistics.estimates import metric_of
from .departures import Departure

# The variance that small-scale noise can put into a band of a residual, for each unit that it puts
# into the grid band. Ripples of 12 spacings lie mostly in `meso`; white noise hardly reaches
# further.
SPILL = {"grid": 1.0, "meso": 4.0, "all": 5.0, "synoptic": 0.03}
SPILL_WITHOUT_MESO = 0.5  # into `synoptic`, which then begins at six spacings


@dataclass
class Fault:
    """The departures that show one cause, and those that it explains."""

    kind: str | None
    signs: list[Departure]
    variables: set[str]
    evidence: Evidence
    effects: list[Departure] = field(default_factory=list)
    reason: str = ""
    """Why these variables, and not the others of its checks."""

    @cached_property
    def levels(self) -> set[float]:
        return {level for sign in self.signs for level in sign.levels}

    @cached_property
    def zones(self) -> set[str]:
        return {sign.zone for sign in self.signs}

    @cached_property
    def first_lead(self) -> float | None:
        return min((s.address.lead for s in self.signs if s.address.lead is not None), default=None)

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
        """Whether a departure is made from this fault's variables, in its zone."""
        elsewhere = other.zone in ("fine", "coarse") and self.zones.isdisjoint({other.zone, "all"})
        return not elsewhere and not other.variables.isdisjoint(self._reach)

    def touches(self, other: Departure) -> bool:
        """And at its levels."""
        return self.reads(other) and any(
            levels is None or not other.levels or bool(levels & other.levels)
            for name, levels in self._reach.items()
            if name in other.variables
        )

    def feeds(self, other: Departure) -> bool:
        """Whether a departure leans on this fault's variable, as humidity on temperature."""
        read = self.variables.intersection(metric_of(other.address).also_reads) if self.kind else ()
        aloft = bool(other.levels) or "specific_humidity" in other.variables
        return any(
            bool(self.evidence.dataset.levels(name)) == aloft
            and (
                not (levels := self._reach[name]) or not other.levels or bool(levels & other.levels)
            )
            for name in read
            if name in self._reach
        )

    def precedes(self, other: Departure) -> bool:
        """A check that differences in time meets a fault one step early."""
        check = all_checks().get(other.address.check)
        lead = other.address.lead
        return lead is None or lead >= (self.first_lead or 0) or bool(check and check.same_steps)


Effect = Callable[[Fault, Departure], Departure | None]


def nothing(fault: Fault, other: Departure) -> Departure | None:
    return other


def on_its_fields(fault: Fault, other: Departure) -> Departure | None:
    """Whatever is computed from them."""
    return None if fault.touches(other) and fault.precedes(other) else other


def from_then_on(fault: Fault, other: Departure) -> Departure | None:
    return None if fault.precedes(other) else other


def in_storms(fault: Fault, other: Departure) -> Departure | None:
    """Without its storm, a field is smooth and out of place there."""
    lacks_storm = any(sign.regime == "cyclone" for sign in fault.signs)
    return None if lacks_storm and not other.in_quiet_weather else other


def _small_scale_power(evidence: Evidence, other: Departure) -> float | None:
    """The mean square of the same residual's grid band."""
    small = evidence.own(other.address._replace(metric="main", band="grid"))
    power = small.value.item(other.cell) ** 2 if small else float("nan")
    return power if power >= 0 else None


def of_noise(fault: Fault, other: Departure) -> Departure | None:
    """As much of a residual as its own grid band accounts for, and no large-scale relation."""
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
    """Anything short of the largest scales."""
    large = other.symptom.large_scale or (other.address.band == "synoptic" and other.sign > 0)
    return None if fault.touches(other) and not large else other


def of_a_rough_reference(fault: Fault, other: Departure) -> Departure | None:
    """The forecast has less of everything small."""
    lower = other.sign < 0 or other.address.metric in ("gain", "angle")
    return of_blur(fault, other) if other.yardstick == "reference" and lower else other


def along_the_seam(fault: Fault, other: Departure) -> Departure | None:
    return None if other.zone in ("seam", "all") and fault.touches(other) else other


def of_an_offset(fault: Fault, other: Departure) -> Departure | None:
    """What depends on a value itself, not on its gradient."""
    check = all_checks().get(other.address.check)
    return None if check and check.feels_offsets and fault.touches(other) else other


def of_a_misshapen_storm(fault: Fault, other: Departure) -> Departure | None:
    """The strongest winds are a storm's."""
    of_wind = not other.variables.isdisjoint({"u10", "u"})
    return (
        None if other.symptom.name == "tails" and of_wind and not other.in_quiet_weather else other
    )
