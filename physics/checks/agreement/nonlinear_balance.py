"""The wind against the height field at broad scales: div(W) = div(grad(Phi)).

    W = ((f + zeta) v - dK/dx, -(f + zeta) u - dK/dy),    K = (u^2 + v^2) / 2

The wind accelerates at W - grad(Phi). Its divergence hardly changes, so this holds in troughs and
ridges alike, where geostrophic balance is out by a third. A wind turned across the contours gains a
divergence in step with div(grad(Phi)) / f, which gives the angle.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.arrays import Doubles, Field, Mask
from ...core.compiled import kernel
from ...core.constants import EARTH_ROTATION
from ...snapshot.snapshot import Snapshot
from ..contract import Check, Metric, Residual
from ..ranges import GLOBE, Range, Scope, within
from ..readings import Symptom
from ..shared.balance import require_coriolis
from .sampling import NAN, Sums

LATITUDES = 15, 75  # nearer the equator heights are flat; nearer the pole east turns too fast
LEVELS = 900, 50  # hPa
CLEAR_OF_PLATEAUS = 750  # hPa
UNIT = np.float32(1e-10)  # 1/s2, which keeps products clear of underflow
GRAVITY_WAVES = 7.0  # in that unit: what they add to either side, and balance does not cover
LEAST_BALANCED = 0.85
WIND = ("u", "v")
BOTH = ("geopotential", *WIND)


@kernel
def _kinetic_energy(u: Field, v: Field) -> Field:
    return np.float32(0.5) * (u * u + v * v)


def evaluate(snapshot: Snapshot) -> Iterator[Residual]:
    grid, broad = snapshot.grid, snapshot.grid.broad
    f, latitude = grid.sampled(grid.coriolis), np.radians(broad.latitude)
    inside = (np.abs(broad.latitude) >= LATITUDES[0]) & (np.abs(broad.latitude) <= LATITUDES[1])
    broad_f = np.where(inside, 2 * EARTH_ROTATION * np.sin(latitude), NAN)

    def divergence(x: Field, y: Field) -> tuple[Field, Field, Field]:
        """And the two components, on the broad cells."""
        east, north = broad.plane(x), broad.plane(y)
        spread = east.east + north.north - north.value * np.tan(latitude) / grid.radius
        return np.where(inside, spread / UNIT, NAN), east.value, north.value

    def residual(level: float) -> Residual:
        u, v = (snapshot.field(name, level) for name in WIND)
        kx, ky = map(grid.sampled, grid.gradient(_kinetic_energy(u, v)))
        gx, gy = map(grid.sampled, snapshot.gradient("geopotential", level))
        spin = f + grid.sampled(snapshot.vorticity(level))
        wx, wy = spin * snapshot.sampled("v", level) - kx, -spin * snapshot.sampled("u", level) - ky
        absent = np.float32(0) * (wx + gx)
        wind, wx, wy = divergence(wx + absent, wy + absent)
        height, gx, gy = divergence(gx + absent, gy + absent)
        outflow = broad.plane(grid.sampled(snapshot.divergence(level)) + absent).value
        cells = {
            "wind": wind,
            "height": height,
            "product": wind * height,
            "turn": -np.abs(broad_f) * outflow / UNIT * height,
            "spare_east": (gy - wy) / broad_f,
            "spare_north": (wx - gx) / broad_f,
        }
        parts = {name: (broad.at_sample(values),) for name, values in cells.items()}
        return Residual((broad.at_sample(wind - height),), level, parts=parts, sampled=True)

    yield from (
        residual(level) for level in snapshot.levels(*BOTH) if LEVELS[1] <= level <= LEVELS[0]
    )


def gain(sums: Sums) -> Doubles:
    return sums["wind"].rms / sums["height"].rms


def coherence(sums: Sums) -> Doubles:
    return sums["product"].mean / (sums["wind"].rms * sums["height"].rms)


def angle(sums: Sums) -> Doubles:
    return np.degrees(np.arctan2(sums["turn"].mean, sums["wind"].rms * sums["height"].rms))


def spare_wind(sums: Sums) -> Doubles:
    return np.hypot(sums["spare_east"].mean, sums["spare_north"].mean)


def _clear_of_ground(scope: Scope) -> Mask:
    """Under unknown mountains the fields are extrapolated, which only a very wide area dilutes."""
    above = scope.dataset.knows_terrain or (scope.address.level or 0) <= CLEAR_OF_PLATEAUS
    return (above | (scope.area > GLOBE / 4)) & (not scope.near_ground)


def _balanced(scope: Scope) -> Doubles:
    """How much of the weather is strong enough to be in balance."""
    strongest = np.maximum(scope.terms["height"].rms, scope.terms["wind"].rms)
    return strongest / np.hypot(strongest, GRAVITY_WAVES)


def _in_step(scope: Scope) -> Doubles:
    """What either side has alone, such as noise, moves the gain by this factor."""
    return np.clip(coherence(scope.terms), 0.3, _balanced(scope) ** 0.5)


def _has_weather(scope: Scope) -> Mask:
    return (_balanced(scope) >= LEAST_BALANCED) & _clear_of_ground(scope)


def _symptom(words: str, telling: int = 3) -> Symptom:
    return Symptom("imbalance", words, telling=telling, large_scale=True)


_GAIN = (
    "The wind is too {} for the troughs and ridges of the height field$where: at broad scales, its "
    "strength over the balanced one$at is $measure."
)
_CROSSES = _symptom(
    "The wind crosses the height contours$where, as when its frame is wrong: at broad scales, its "
    "angle to them$at is $measure."
)
_APART = Symptom(
    "imbalance",
    "The wind does not turn where the height field has its troughs and ridges$where, as when one "
    "of them is displaced, of another time, or has a wrong sign: their correlation$at is $measure.",
    telling=4,
)
RANGES = (
    Range(
        "gain",
        BOTH,
        margin=0.05,
        least=(
            lambda scope: scope.by_sample(0.8, 0.93) * _in_step(scope),
            _symptom(_GAIN.format("weak")),
        ),
        most=(
            lambda scope: scope.by_sample(1.42, 1.17) / _in_step(scope),
            _symptom(_GAIN.format("strong")),
        ),
        change=lambda scope: scope.by_sample(0.5, 0.08, 0.05) + 1 - _in_step(scope),
        judged=_has_weather,
        vouches=BOTH,
    ),
    Range(
        "coherence",
        BOTH,
        margin=0.1,
        least=(lambda scope: scope.by_sample(0.65, 0.86, 0.96) * _balanced(scope) ** 2, _APART),
        change=lambda scope: scope.by_sample(0.3, 0.1, 0.06),
        judged=_has_weather,
        vouches=BOTH,
    ),
    Range(
        "coherence",
        BOTH,
        margin=0.1,
        # Beyond what noise in one of them could do.
        least=(lambda scope: scope.by_sample(0.1, 0.4), replace(_APART, large_scale=True)),
        judged=_has_weather,
    ),
    Range(
        "angle",
        BOTH,
        margin=3.0,
        least=(lambda scope: -scope.by_sample(22, 7), _CROSSES),
        most=(lambda scope: scope.by_sample(22, 9), _CROSSES),
        judged=_has_weather,
    ),
    Range(
        "spare_wind",
        BOTH,
        margin=1.0,
        most=(
            lambda scope: scope.by_sample(7.0, 2.2, 1.5),
            _symptom(
                "The mean wind is not the one that the slope of the height field drives$where: "
                "the part that nothing balances$at is $measure.",
                telling=2,
            ),
        ),
        judged=_clear_of_ground,
    ),
)

NONLINEAR_BALANCE = Check(
    name="nonlinear_balance",
    rank=230,
    title="The wind's departure from nonlinear balance",
    equation="div((f + zeta) (v, -u) - grad(K)) - div(grad(Phi)), at scales over about 1000 km",
    citation="The balance equation of Charney (1955), doi:10.3402/tellusa.v7i1.8772",
    inputs=BOTH,
    metrics={
        "main": Metric("How fast the broad divergence would have to change", "1e-10/s2"),
        "gain": Metric("RMS of the wind's side over RMS of the height's", "1", formula=gain),
        "coherence": Metric("Correlation of the two sides", "1", formula=coherence),
        "angle": Metric("How far the wind is turned towards low heights", "degrees", formula=angle),
        "spare_wind": Metric("The area's mean unbalanced wind", "m/s", formula=spare_wind),
    },
    evaluate=evaluate,
    require=require_coriolis,
    read=within("nonlinear_balance", *RANGES),
    has_usual_size=False,
)
