"""Small-scale pressure with no wind to go with it.

Along a streamline, Phi' = c V', where c is the speed of the air through the pattern; and a balanced
eddy of length L has Phi' = f L V' / (2 pi). So no real motion has much more height than that.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.limits import Numbers, at_most
from ..cells import Cells
from ..rules import REGIME_ALL, Rule, Symptom
from .small_scales import FEWEST_FOR_NOISE, mountain_lenience, off_mountains, rounding, thin_air

FAILING = 1.2
# A gravity wave's pressure, for a given wind, grows with the buoyancy frequency, which is twice as
# high in the stratosphere. Over much of the globe that begins near 250 hPa.
TROPOPAUSE, STABLE_AIR = 250, 2**0.5
# A finer grid resolves mountain waves. In the stratosphere they travel far downstream, and their
# pressure goes with vertical motion more than with wind, so no plain is free of them.
RESOLVES_MOUNTAIN_WAVES = 10e3  # m
AMONG_MOUNTAINS = 3.0  # times the limit, where no plain or sea can be looked at
IN_STORMS = 1.3  # a small area may hold a low's core, and not its ring of wind
NEAR_GROUND = 1.5  # friction takes wind away, and terrain is reduced to sea level unevenly


class Band(NamedTuple):
    """A range of wavelengths, and the speeds through the air that a pattern there can have."""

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
    """The wind that goes with a field of pressure."""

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


def _weakness(cells: Cells, strengths: tuple[tuple[str, str, float], ...]) -> Numbers:
    """The factor by which the wind is too weak at all scales, which is no fault of the ripples."""
    for check, metric, usual in strengths:
        whole = cells.address._replace(check=check, metric=metric, variable=None)
        if own := cells.evidence.own(whole) or cells.evidence.own(whole._replace(level=None)):
            return np.asarray(np.fmax(usual / own.value[REGIME_ALL], 1))
    return 1.0


def rules(cells: Cells) -> Iterator[Rule]:
    """For each band, the most pressure that its wind could carry."""
    if cells.metric != "main" or cells.variable not in WINDS:
        return
    components, scale, strengths = WINDS[cells.variable]
    weakness = _weakness(cells, strengths)
    is_stratosphere = 0 < cells.level < TROPOPAUSE
    scale *= max(thin_air(cells.level), STABLE_AIR if is_stratosphere else 1)
    scale *= NEAR_GROUND if cells.near_ground else 1
    for term, band in BANDS.items():
        own = cells.evidence.own(cells.address.of(term))
        winds = [
            found.value
            for part in (term, "whole")
            for name in components
            if (found := cells.evidence.own(cells.address._replace(variable=name, metric=part)))
        ]
        if own is None or len(winds) < 4:
            continue
        for index, name in enumerate(components):
            if (plains := off_mountains(cells, term, name)) is not None:
                winds[index] = np.fmin(winds[index], plains)
        gusts, speed = weakness * np.hypot(*winds[:2]), weakness * np.hypot(*winds[2:])
        through = band.wave_speed + band.share_of_wind * speed + band.coriolis * cells.spacing
        limit = scale * np.hypot(gusts * through, band.harmless)
        limit *= np.where(cells.extreme, IN_STORMS, 1) * mountain_lenience(
            cells, term, AMONG_MOUNTAINS
        )
        holds = (own.points >= FEWEST_FOR_NOISE) & cells.on_one_mesh & (not cells.is_underground)
        holds &= (cells.spacing >= RESOLVES_MOUNTAIN_WAVES) | (not is_stratosphere)
        if (holds & (own.value > limit)).any():
            limit = np.hypot(limit, rounding(cells))
        words = (
            "There are ripples in $names$where with no wind to go with them: the amplitude of "
            f"{cells.variable} at wavelengths of {band.spacings} spacings "
            f"({cells.spacing.min() / 1e3:.0f} km a spacing)$at is $measure."
        )
        symptom, both = Symptom("ripples", words, priority=1), (cells.variable, *components)
        yield Rule(symptom, at_most(limit, FAILING * limit), holds, reads=term, accuses=both)
