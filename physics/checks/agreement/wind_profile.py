"""The 10 m wind against the wind above the surface layer: sum(V10 conj(V)), with V = u + iv.

Friction slows the wind and turns it towards low pressure, but it still blows much the same way.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...core.arrays import Doubles
from ...core.metrics import Metric, Terms
from ...snapshot.snapshot import Snapshot
from ..cells import Cells
from ..contract import Check, Output, Residual, always
from ..rules import Rule
from .rules import disagreement, range_rule
from .sampling import NAN, lowest_air, over_water

CLEARANCE, DEEPEST_GAP = 30.0, 200.0  # hPa, from the ground to the level of the wind above
LEAST_WIND = 5.0  # m/s; under weaker winds, breezes go their own way
HIGHLANDS = 850  # hPa; among higher ground, valleys steer the wind
SURFACE = ("u10", "v10")
BOUNDARY_LAYER_FROM, BOUNDARY_LAYER_TO = 975, 900  # hPa, over the sea
SHEARED = 0.85  # 3 m/s a km, over the half km from there to 850 hPa, in a wind of 10 m/s
BOTH = (*SURFACE, "u", "v")
_GAIN = "The 10 m wind is too ${weak|strong} for the wind above it$where: "
GAIN = disagreement(_GAIN + "the ratio of their speeds$at is $measure.")
GAIN_AT_SEA = disagreement(_GAIN + "over water, the ratio of their speeds$at is $measure.")
APART = disagreement(
    "The 10 m wind does not follow the wind above it$where: their correlation$at is $measure. "
    "This happens when it is displaced or of another time.",
    priority=4,
)
TURNED = disagreement(
    "The 10 m wind blows the wrong way for the wind above it$where: its turn towards low "
    "pressure$at is $measure."
)


def evaluate(snapshot: Snapshot) -> Output:
    """The 10 m wind minus the wind above it, with their products along and across."""
    if not snapshot.has(*SURFACE):
        return
    u10, v10 = (snapshot.sampled(name) for name in SURFACE)
    water = over_water(snapshot)
    u, v = (yield from lowest_air(snapshot, ("u", "v"), CLEARANCE, DEEPEST_GAP)).values
    hemisphere = np.sign(snapshot.grid.sampled_coriolis)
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


def _gain(terms: Terms) -> Doubles:
    return terms["surface"].rms / terms["aloft"].rms


def _coherence(terms: Terms) -> Doubles:
    together = np.hypot(terms["along"].mean, terms["across"].mean)
    return together / (terms["surface"].rms * terms["aloft"].rms)


def _angle(terms: Terms) -> Doubles:
    return np.degrees(np.arctan2(terms["across"].mean, terms["along"].mean))


def rules(cells: Cells) -> Iterator[Rule]:
    """The relation holds where the wind is stronger than local breezes."""
    terms, by_area, by_sample = cells.terms, cells.by_area, cells.by_sample
    windy = np.maximum(terms["aloft"].rms, terms["surface"].rms) >= LEAST_WIND
    windy &= cells.evidence.ground_hpa > HIGHLANDS
    in_range = partial(range_rule, cells, accuses=BOTH, holds=windy)
    # With no level in the boundary layer, the wind above has the thermal wind in it too.
    levels = cells.dataset.levels("u", "v")
    shear = 1 if any(BOUNDARY_LAYER_FROM >= p >= BOUNDARY_LAYER_TO for p in levels) else SHEARED
    match cells.metric:
        case "gain":
            least, most = by_area(0.16, 0.33, 0.52) * shear, by_sample(1.25, 1.0, 0.95) / shear
            change = by_area(0.4, 0.15, 0.07)
            yield in_range(GAIN, least, most, margin=0.06, change=change, clears=BOTH)
        case "gain_at_sea":
            least, most = by_sample(0.42, 0.56, 0.62) * shear, by_sample(1.25, 1.05, 1.0) / shear
            change, windy = by_area(0.35, 0.13, 0.07), terms["above_sea"].rms >= LEAST_WIND
            yield in_range(GAIN_AT_SEA, least, most, margin=0.06, change=change, holds=windy)
        case "coherence":
            least, change = by_sample(0.42, 0.55, 0.72), by_area(0.4, 0.15, 0.08)
            yield in_range(APART, least, margin=0.08, change=change, clears=BOTH)
        case "angle":
            yield in_range(
                TURNED, -by_sample(15, 5, balanced=True), by_area(60, 42, 30), margin=8.0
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
        "gain": Metric("RMS 10 m wind over RMS wind above", "1", formula=_gain),
        "gain_at_sea": Metric(
            "The same over water",
            "1",
            formula=lambda terms: terms["at_sea"].rms / terms["above_sea"].rms,
        ),
        "coherence": Metric("Their correlation, whatever the angle", "1", formula=_coherence),
        "angle": Metric("The 10 m wind's turn towards low pressure", "degrees", formula=_angle),
    },
    evaluate=evaluate,
    stacks=always,
    rules=rules,
    has_usual_size=False,
)
