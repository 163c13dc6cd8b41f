"""What is held against a profile, and how far it may lie from the archive's mean.

The weather of another date changes the amplitude of small scales fourfold, but hardly their shape.
So blur and noise are read from the shape, and from the amplitude only when it is gross.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..statistics.estimates import metric_of
from ..statistics.totals import Address
from .evidence import FEWEST_POINTS, Evidence
from .noise.small_scales import AMPLITUDES, POINTS_TO_CONVICT, ROUGHER
from .readings import NEVER, Allowance, Reading, Symptom, WarnFail
from .standard import BAND_LENIENCE

STEEPER, FLATTER = (
    WarnFail(1.3, 1.6),
    WarnFail(1.3, 1.6),
)  # a blur of one cell steepens it 1.5 times
_SHAPE = "the amplitude of $variable$at under 3.5 spacings over that at 3.5 to 6 is $measure."
BLUR = Symptom("over_smoothing", f"The forecast is too smooth in $names$where: {_SHAPE}")
NOISE = Symptom("noise", f"There is grid-scale noise in $names$where: {_SHAPE}")


def shape_readings(evidence: Evidence) -> Iterator[Reading]:
    meshes = np.array([zone != "seam" for zone in evidence.zones])
    meshes[0] = meshes.size == 1
    for address in evidence.addresses("noise", "finest_ratio"):
        sizes = AMPLITUDES[address.variable or ""]
        shape, small = evidence.own(address), evidence.own(address.of("main"))
        if shape and small and not sizes.intermittent:
            value = np.where((shape.points >= POINTS_TO_CONVICT) & meshes, shape.value, np.nan)
            allowance = Allowance(FLATTER.only(small.value > sizes.harmless), STEEPER)
            yield Reading(address, value, NOISE, BLUR, from_profile=allowance)


def _from_tolerance(address: Address) -> Allowance | None:
    if (tolerance := metric_of(address).tolerance) is None:
        return None
    if (address.level or np.inf) < tolerance.up_to_hpa:
        return None
    steps, lenience = WarnFail(tolerance.warn, tolerance.fail), BAND_LENIENCE[address.band]
    steps = (
        steps.times(lenience) if tolerance.difference else WarnFail(*(s**lenience for s in steps))
    )
    floor = 0.0 if tolerance.floor_scale else tolerance.floor
    return Allowance(
        steps, steps if tolerance.two_sided else NEVER, not tolerance.difference, floor
    )


def for_a_profile(evidence: Evidence, reading: Reading) -> Reading:
    """With the allowance that suits it best, and with no value where it has too few points."""
    address = reading.address
    allowance = reading.from_profile or reading.from_start
    if allowance or reading.cell or not address.check:
        return replace(reading, from_profile=allowance)
    if address[:2] == ("noise", "main") and reading.high.name == "noise":
        sizes = AMPLITUDES[address.variable or ""]
        return replace(reading, from_profile=Allowance(ROUGHER, floor=sizes.harmless))
    own = evidence.own(address)
    if own and reading.value is own.value:
        value = np.where(own.points >= FEWEST_POINTS, own.value, np.nan)
        return replace(reading, value=value, from_profile=_from_tolerance(address))
    return reading
