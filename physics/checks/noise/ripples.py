"""Small-scale pressure with no wind to go with it.

Along a streamline, Phi' = c V', where c is the speed of the air through the pattern; and a balanced
eddy of length L has Phi' = f L V' / (2 pi). So no real motion has much more height than that.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ...statistics.totals import Address
from ..evidence import Evidence
from ..ranges import WEATHER_REGIMES
from ..readings import Limits, Numbers, Reading, Symptom, WarnFail
from .small_scales import POINTS_TO_CONVICT, thin_air

FAILING = 1.2
IN_STORMS = 1.3  # a small area may hold a low's core, and not its ring of wind
NEAR_GROUND = 1.5  # friction takes wind away, and terrain is reduced to sea level unevenly


class Band(NamedTuple):
    spacings: str
    wave_speed: float  # m/s
    share_of_wind: float
    coriolis: float  # 1/s, times the spacing
    harmless: float  # m2/s2


BANDS = {
    "main": Band("under 6", 10.0, 0.6, 1.4e-4, 4.5),
    "octave": Band("6 to 12", 20.0, 0.9, 2.8e-4, 4.0),
}


class Winds(NamedTuple):
    components: tuple[str, str]
    scale: float
    """Turns geopotential into the variable."""
    strengths: tuple[tuple[str, str, float], ...]
    """Checks and metrics that tell if the wind is too weak at all scales, with the usual value."""


WINDS = {
    "geopotential": Winds(
        ("u", "v"), 1.0, (("nonlinear_balance", "gain", 1.0), ("geostrophic", "gain", 0.9))
    ),
    "mslp": Winds(("u10", "v10"), 1.2 * NEAR_GROUND, (("surface_wind", "speed_ratio", 0.45),)),
}

RIPPLES = Symptom(
    "ripples",
    "There are ripples in $names$where with no wind to go with them: the amplitude of $variable at "
    "wavelengths of $spacings spacings ($km km a spacing)$at is $measure.",
    telling=1,
)


def _weakness(
    evidence: Evidence, address: Address, strengths: tuple[tuple[str, str, float], ...]
) -> Numbers:
    for check, metric, usual in strengths:
        whole = address._replace(check=check, metric=metric, variable=None)
        if own := evidence.own(whole) or evidence.own(whole._replace(level=None)):
            return np.asarray(np.fmax(usual / own.value[0], 1))
    return 1.0


def readings(
    evidence: Evidence, address: Address, rounding: Callable[[str, float | None], float]
) -> Iterator[Reading]:
    if (variable := address.variable) not in WINDS:
        return
    components, scale, strengths = WINDS[variable]
    weakness = _weakness(evidence, address, strengths)
    scale *= thin_air(address.level) * (NEAR_GROUND if evidence.near_ground(address) else 1)
    meshes = np.array([zone != "seam" for zone in evidence.zones])
    meshes[0] = meshes.size == 1
    for metric, band in BANDS.items():
        own = evidence.own(address.of(metric))
        winds = [
            evidence.estimates.rms(address._replace(variable=name, metric=term))
            for term in (metric, "whole")
            for name in components
        ]
        known = [wind for wind in winds if wind is not None]
        if own is None or len(known) < len(winds):
            continue
        gusts, speed = weakness * np.hypot(*known[:2]), weakness * np.hypot(*known[2:])
        through = band.wave_speed + band.share_of_wind * speed + band.coriolis * evidence.spacing
        limit = scale * np.hypot(gusts * through, band.harmless)
        limit[WEATHER_REGIMES:] *= IN_STORMS
        value = np.where((own.points >= POINTS_TO_CONVICT) & meshes, own.value, np.nan)
        if (value > limit).any():
            limit = np.hypot(limit, rounding(variable, address.level))
        km = f"{evidence.spacing.min() / 1e3:.0f}"
        yield Reading(
            address.of(metric),
            value,
            RIPPLES,
            limits=Limits(WarnFail(limit, FAILING * limit)),
            suspects=(variable, *components),
            notes={"variable": variable, "spacings": band.spacings, "km": km},
        )
