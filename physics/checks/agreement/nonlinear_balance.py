"""The wind against the height field at broad scales: div(W) = div(grad(Phi)).

    W = ((f + zeta) v - dK/dx, -(f + zeta) u - dK/dy),    K = (u^2 + v^2) / 2

The wind accelerates at W - grad(Phi). Its divergence hardly changes, so this holds in troughs and
ridges alike, where geostrophic balance is out by a third. A wind turned across the contours gains a
divergence in step with div(grad(Phi)) / f, which gives the angle.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...core.arrays import Doubles, Field
from ...core.constants import EARTH_ROTATION
from ...core.metrics import Metric, Terms
from ...equations.winds import balancing_gradient, kinetic_energy
from ...snapshot.snapshot import Snapshot
from ..cells import Cells
from ..contract import Check, Output, Residual, always
from ..rules import Rule, Symptom
from ..shared.areas import GLOBE_AREA
from ..shared.balance import require_coriolis
from .rules import range_rule
from .sampling import NAN

# Nearer the equator heights are flat; nearer the pole east turns too fast.
LEAST_LATITUDE, MOST_LATITUDE = 15, 75
LOWEST_LEVEL, HIGHEST_LEVEL = 900, 50  # hPa
CLEAR_OF_PLATEAUS = 750  # hPa
UNIT = np.float32(1e-10)  # 1/s2, which keeps products clear of underflow
GRAVITY_WAVES = 7.0  # in that unit: what they add to either side, and balance does not cover
WAVES_GROW = 200  # hPa; from there up they grow as the air thins
LEAST_BALANCED = 0.85
WIND = ("u", "v")
BOTH = ("geopotential", *WIND)
_imbalance = partial(Symptom, "imbalance", priority=3, large_scale=True)
GAIN = _imbalance(
    "The wind is too ${weak|strong} for the height field$where: at broad scales, its ratio to "
    "the balanced wind$at is $measure."
)
CROSSES = _imbalance(
    "The wind crosses the height contours$where: at broad scales, its angle to them$at is "
    "$measure. This happens when its frame is wrong."
)
APART = _imbalance(
    "The wind does not follow the troughs and ridges$where: its correlation with the balanced "
    "wind$at is $measure. This happens when wind or height is displaced, of another time, or "
    "of the wrong sign.",
    priority=4,
)
UNDRIVEN = _imbalance(
    "The mean wind does not fit the slope of the height field$where: the part that nothing "
    "balances$at is $measure.",
    priority=2,
)


def evaluate(snapshot: Snapshot) -> Output:
    """The two sides of the balance at each level, on cells of about 1000 km."""
    grid, broad = snapshot.grid, snapshot.grid.broad
    f, latitude = grid.sampled_coriolis, np.radians(broad.latitude)
    inside = (np.abs(broad.latitude) >= LEAST_LATITUDE) & (np.abs(broad.latitude) <= MOST_LATITUDE)
    broad_f = np.where(inside, 2 * EARTH_ROTATION * np.sin(latitude), NAN)

    def divergence(x: Field, y: Field) -> tuple[Field, Field, Field]:
        """The divergence of a vector and its two components, on the broad cells."""
        east, north = broad.plane(x), broad.plane(y)
        spread = east.east + north.north - north.value * np.tan(latitude) / grid.radius
        return np.where(inside, spread / UNIT, NAN), east.value, north.value

    def residual(level: float) -> Residual:
        u, v = (snapshot.field(name, level) for name in WIND)
        kx, ky = grid.sampled_gradient(kinetic_energy(u, v))
        gx, gy = map(grid.sampled, snapshot.gradient("geopotential", level))
        spin = f + grid.sampled(snapshot.vorticity(level))
        sampled = snapshot.sampled("u", level), snapshot.sampled("v", level)
        wx, wy = balancing_gradient((kx, ky), spin, sampled)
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

    yield from (residual(p) for p in snapshot.levels(*BOTH) if HIGHEST_LEVEL <= p <= LOWEST_LEVEL)


def _gain(terms: Terms) -> Doubles:
    return terms["wind"].rms / terms["height"].rms


def _coherence(terms: Terms) -> Doubles:
    return terms["product"].mean / (terms["wind"].rms * terms["height"].rms)


def _angle(terms: Terms) -> Doubles:
    return np.degrees(np.arctan2(terms["turn"].mean, terms["wind"].rms * terms["height"].rms))


def _spare_wind(terms: Terms) -> Doubles:
    return np.hypot(terms["spare_east"].mean, terms["spare_north"].mean)


def rules(cells: Cells) -> Iterator[Rule]:
    """The balance holds above the ground, where the weather is stronger than its gravity waves."""
    if cells.metric == "main":
        return
    # Under unknown mountains the fields are extrapolated, which only a very wide area dilutes.
    above = cells.dataset.knows_terrain or cells.level <= CLEAR_OF_PLATEAUS
    clear = (above | (cells.area > GLOBE_AREA / 4)) & (not cells.near_ground)
    aloft = max(1, WAVES_GROW / cells.level)
    strongest = np.maximum(cells.terms["height"].rms, cells.terms["wind"].rms)
    balanced = strongest / np.hypot(strongest, GRAVITY_WAVES * aloft)
    in_range = partial(range_rule, cells, accuses=BOTH, holds=clear & (balanced >= LEAST_BALANCED))
    by_sample = partial(cells.by_sample, balanced=True)
    match cells.metric:
        case "gain":
            # What either side has alone, such as noise, moves the gain by this factor.
            shared = np.clip(_coherence(cells.terms), 0.3, balanced**0.5)
            least, most = by_sample(0.8, 0.93) * shared, by_sample(1.42, 1.17) / shared
            change = by_sample(0.5, 0.08, 0.05) + 1 - shared
            yield in_range(GAIN, least, most, margin=0.05, change=change, clears=BOTH)
        case "coherence":
            least, change = by_sample(0.65, 0.86, 0.96) * balanced**2, by_sample(0.3, 0.1, 0.06)
            maybe_noise = replace(APART, large_scale=False)
            yield in_range(maybe_noise, least, margin=0.1, change=change, clears=BOTH)
            yield in_range(APART, by_sample(0.1, 0.4), margin=0.1)
        case "angle":
            yield in_range(CROSSES, -by_sample(22, 7), by_sample(22, 9), margin=3.0)
        case "spare_wind":
            most = by_sample(7.0, 2.2, 1.5) * aloft  # tides grow with height too
            yield in_range(UNDRIVEN, most=most, margin=1.0, holds=clear)


NONLINEAR_BALANCE = Check(
    name="nonlinear_balance",
    rank=230,
    title="The wind's departure from nonlinear balance",
    equation="div((f + zeta) (v, -u) - grad(K)) - div(grad(Phi)), at scales over about 1000 km",
    citation="The balance equation of Charney (1955), doi:10.3402/tellusa.v7i1.8772",
    inputs=BOTH,
    metrics={
        "main": Metric("How fast the broad divergence would have to change", "1e-10/s2"),
        "gain": Metric("RMS of the wind's side over RMS of the height's", "1", formula=_gain),
        "coherence": Metric("Correlation of the two sides", "1", formula=_coherence),
        "angle": Metric(
            "How far the wind is turned towards low heights", "degrees", formula=_angle
        ),
        "spare_wind": Metric("The area's mean unbalanced wind", "m/s", formula=_spare_wind),
    },
    evaluate=evaluate,
    stacks=always,
    is_balance=True,
    require=require_coriolis,
    rules=rules,
    has_usual_size=False,
)
