"""The 10 m wind against the wind above the surface layer: sum(V10 conj(V)), with V = u + iv.

Friction slows the wind and turns it towards low pressure, but it still blows much the same way.
"""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import Doubles, Mask
from ...snapshot.snapshot import Snapshot
from ..contract import Check, LevelBarrier, Metric, Residual
from ..ranges import Range, Scope, within
from ..readings import Symptom
from .sampling import NAN, Sums, lowest_air, over_water

ABOVE_GROUND = 30.0, 200.0  # hPa
LEAST_WIND = 5.0  # m/s; under weaker winds, breezes go their own way
SURFACE = ("u10", "v10")
BOUNDARY_LAYER = 975, 900  # hPa, over the sea
SHEARED = 0.85  # 3 m/s a km, over the half km from there to 850 hPa, in a wind of 10 m/s
BOTH = (*SURFACE, "u", "v")


def evaluate(snapshot: Snapshot) -> Iterator[Residual | LevelBarrier]:
    if not snapshot.has(*SURFACE):
        return
    u10, v10 = (snapshot.sampled(name) for name in SURFACE)
    water = over_water(snapshot)
    u, v = (yield from lowest_air(snapshot, ("u", "v"), *ABOVE_GROUND)).values
    hemisphere = np.sign(snapshot.grid.sampled(snapshot.grid.coriolis))
    parts = {
        "surface": (u10, v10),
        "aloft": (u, v),
        "along": (u10 * u + v10 * v,),
        "across": ((v10 * u - u10 * v) * hemisphere,),
    }
    yield Residual((u10 - u, v10 - v), parts=parts, sampled=True)
    if water is not None:
        at_sea = np.where(water, u10 + 0 * u, NAN), v10
        yield Residual(at_sea, metric="at_sea", parts={"above_sea": (u, v)}, sampled=True)


def gain(sums: Sums) -> Doubles:
    return sums["surface"].rms / sums["aloft"].rms


def coherence(sums: Sums) -> Doubles:
    together = np.hypot(sums["along"].mean, sums["across"].mean)
    return together / (sums["surface"].rms * sums["aloft"].rms)


def angle(sums: Sums) -> Doubles:
    return np.degrees(np.arctan2(sums["across"].mean, sums["along"].mean))


def _windy(scope: Scope) -> Mask:
    return np.maximum(scope.terms["aloft"].rms, scope.terms["surface"].rms) >= LEAST_WIND


def _shear(scope: Scope) -> float:
    """With no level in the boundary layer, the wind above has the thermal wind in it too."""
    levels = scope.dataset.levels("u", "v")
    return 1 if any(BOUNDARY_LAYER[0] >= p >= BOUNDARY_LAYER[1] for p in levels) else SHEARED


def _symptom(words: str, telling: int = 3) -> Symptom:
    return Symptom("inconsistency", f"The 10 m wind {words}", telling=telling, large_scale=True)


_GAIN = "is too {} for the wind above it$where: {}the ratio of their speeds$at is $measure."
_TURNED = _symptom(
    "blows the wrong way for the wind above it$where: its turn towards low pressure$at is $measure."
)
RANGES = (
    Range(
        "gain",
        BOTH,
        margin=0.06,
        least=(
            lambda scope: scope.by_area(0.16, 0.33, 0.52) * _shear(scope),
            _symptom(_GAIN.format("weak", "")),
        ),
        most=(lambda scope: scope.by_sample(1.25, 1.0, 0.95), _symptom(_GAIN.format("strong", ""))),
        change=lambda scope: scope.by_area(0.4, 0.15, 0.07),
        judged=_windy,
        vouches=BOTH,
    ),
    Range(
        "gain_at_sea",
        BOTH,
        margin=0.06,
        least=(
            lambda scope: scope.by_sample(0.42, 0.56, 0.62) * _shear(scope),
            _symptom(_GAIN.format("weak", "over water, ")),
        ),
        most=(
            lambda scope: scope.by_sample(1.25, 1.05, 1.0),
            _symptom(_GAIN.format("strong", "over water, ")),
        ),
        change=lambda scope: scope.by_area(0.35, 0.13, 0.07),
        judged=lambda scope: scope.terms["above_sea"].rms >= LEAST_WIND,
    ),
    Range(
        "coherence",
        BOTH,
        margin=0.08,
        least=(
            lambda scope: scope.by_sample(0.42, 0.55, 0.72),
            _symptom(
                "does not follow the wind above it$where, as when it is displaced or of another "
                "time: their correlation$at is $measure.",
                telling=4,
            ),
        ),
        change=lambda scope: scope.by_area(0.4, 0.15, 0.08),
        judged=_windy,
        vouches=BOTH,
    ),
    Range(
        "angle",
        BOTH,
        margin=8.0,
        least=(lambda scope: -scope.by_sample(15, 5), _TURNED),
        most=(lambda scope: scope.by_area(60, 42, 30), _TURNED),
        judged=_windy,
    ),
)

WIND_PROFILE = Check(
    name="wind_profile",
    rank=240,
    title="The 10 m wind's departure from the wind above",
    equation="V10 - V, and sum(V10 conj(V)), with V at the lowest level 30 hPa above the ground",
    citation="The Ekman layer",
    inputs=BOTH,
    metrics={
        "main": Metric("The 10 m wind minus the wind above", "m/s"),
        "gain": Metric("RMS 10 m wind over RMS wind above", "1", formula=gain),
        "gain_at_sea": Metric(
            "The same over water",
            "1",
            formula=lambda sums: sums["at_sea"].rms / sums["above_sea"].rms,
        ),
        "coherence": Metric("Their correlation, whatever the angle", "1", formula=coherence),
        "angle": Metric("The 10 m wind's turn towards low pressure", "degrees", formula=angle),
    },
    evaluate=evaluate,
    read=within("wind_profile", *RANGES),
    has_usual_size=False,
)
