"""Temperature against thickness, in pattern: the hydrostatic residual without its area mean.

Taking a layer's temperature from its two ends errs by much the same everywhere. So the warm and
cold air must match far more closely than `hydrostatic` can ask of the values themselves.
"""

from collections.abc import Iterator
from math import log

import numpy as np

from ...core.arrays import Doubles, Mask
from ...core.constants import DRY_AIR_GAS_CONSTANT
from ...snapshot.snapshot import Snapshot
from ...statistics.totals import Address
from .. import hydrostatic
from ..contract import Check, Metric, Residual
from ..evidence import Evidence
from ..ranges import Range, Scope, within
from ..readings import Symptom
from .sampling import Sums, variance

HIGHEST_LEVEL = 50  # hPa
DEEPEST_LAYER = 0.75  # in ln p
TROPOPAUSE = 400  # hPa; layers that reach higher may hold its kink
SCATTER = 0.45, 3.0, 5.5  # K; and K for each unit of ln p, below and around the tropopause
BOUNDARY_LAYER = 1.5, 0.7  # K more in the scatter and the mean, for inversions
# K more, by the layer's bottom: producers extrapolate height and temperature each in its own way.
UNKNOWN_TERRAIN = (500, 700, 850, 925), (0.0, 1.0, 2.5, 4.0)
LONE_LAYER, TROPOPAUSE_KINK = (
    1.3,
    5.0,
)  # of the mean: times the scatter, and K for each unit of ln p
UNKNOWN_HUMIDITY = 1.0  # K more at 850 hPa
BOTH = ("geopotential", "temperature")


def evaluate(snapshot: Snapshot) -> Iterator[Residual]:
    for bottom, top in snapshot.layers(*BOTH):
        if top < HIGHEST_LEVEL or log(bottom / top) > DEEPEST_LAYER:
            continue
        rise = snapshot.sampled("geopotential", top) - snapshot.sampled("geopotential", bottom)
        implied = rise / np.float32(DRY_AIR_GAS_CONSTANT * log(bottom / top))
        model = snapshot.grid.sampled(snapshot.layer_temperature(bottom, top))
        usual = np.float32(max(288 * (top / 1000) ** 0.19, 217))  # keeps float32 sums exact
        parts = {"implied": (implied - usual,), "model": (model - usual,)}
        yield Residual((implied - model,), bottom, top, metric="excess", parts=parts, sampled=True)


def gain(sums: Sums) -> Doubles:
    return np.sqrt(variance(sums, "model") / variance(sums, "implied"))


def _allowed(scope: Scope, boundary_layer: float) -> float:
    bottom, top = scope.address.level or 1, scope.address.top or 1
    limit = SCATTER[0] + SCATTER[1 + (top < TROPOPAUSE)] * log(bottom / top)
    dry = "specific_humidity" not in scope.dataset.forecast.variables
    limit += UNKNOWN_HUMIDITY * dry * (bottom / 850) ** 3
    if scope.dataset.knows_terrain:
        return limit + boundary_layer * scope.near_ground
    return limit + float(np.interp(bottom, *UNKNOWN_TERRAIN))


def most_scatter(scope: Scope) -> Doubles:
    return _allowed(scope, BOUNDARY_LAYER[0]) * np.fmin(scope.by_sample(1.2, 1.0), 1.5)


def _stray(scope: Scope) -> Doubles:
    """How far that scatter alone could move the gain."""
    contrast = np.sqrt(np.maximum(*(variance(scope.terms, side) for side in ("model", "implied"))))
    return 0.03 + 0.7 * most_scatter(scope) / contrast


def _has_contrast(scope: Scope) -> Mask:
    return _stray(scope) < 0.5


def _most_offset(scope: Scope) -> Doubles:
    """Of one layer by itself; `hydrostatic` finds a smaller offset that many layers share."""
    bottom, top = scope.address.level or 1, scope.address.top or 1
    kink = TROPOPAUSE_KINK * log(bottom / top) * (top < TROPOPAUSE)
    few = np.where(np.isnan(scope.by_sample(1, 1)), 1.5, 1)
    return few * LONE_LAYER * _allowed(scope, BOUNDARY_LAYER[1]) + kink


def _misplaced_level(evidence: Evidence, address: Address) -> tuple[str, ...]:
    """A wrong height thickens one layer by as much as it thins the next."""
    metres = {}
    for other in evidence.addresses("thickness", "offset"):
        touches = {other.level, other.top} & {address.level, address.top}
        if other.when == address.when and touches and (own := evidence.own(other)):
            metres[other] = own.value[0, 0] * log((other.level or 1) / (other.top or 1))
    here = metres.pop(address)
    return ("geopotential",) * any(other / here < -0.5 for other in metres.values())


def _layer(side: str) -> Symptom:
    words = (
        f"A layer is too {side} for its temperature$where: the mean hydrostatic residual$at is "
        "$measure."
    )
    return Symptom("bias", words, "mean", 3, large_scale=True)


def _contrasts(side: str) -> Symptom:
    words = (
        f"Contrasts of temperature are too {side} for the thickness of the layers$where: the ratio "
        "of their spreads$at is $measure."
    )
    return Symptom("inconsistency", words, telling=3, large_scale=True)


THICKNESS = Check(
    name="thickness",
    rank=232,
    title="Temperature's departure from the pattern of thickness",
    equation="the standard deviation of (Phi_top - Phi_bottom) / (Rd ln(p_bottom / p_top)) - Tv",
    citation="The hypsometric equation",
    inputs=BOTH,
    fewest_levels=2,
    metrics={
        "main": Metric(
            "Standard deviation of the hydrostatic residual",
            "K",
            formula=lambda sums: np.sqrt(variance(sums, "excess")),
        ),
        "offset": Metric("Its mean", "K", formula=lambda sums: sums["excess"].mean),
        "gain": Metric(
            "Spread of temperature over the spread that thickness implies", "1", formula=gain
        ),
    },
    evaluate=evaluate,
    require=hydrostatic.require,
    read=within(
        "thickness",
        Range(
            "main",
            BOTH,
            margin=0.5,
            most=(
                most_scatter,
                Symptom(
                    "inconsistency",
                    "Warm and cold air is not where the layers are thick and thin$where: the "
                    "scatter of their difference$at is $measure.",
                    telling=2,
                ),
            ),
            change=lambda scope: most_scatter(scope) * scope.by_sample(0.8, 0.5),
            vouches=BOTH,
        ),
        Range(
            "offset",
            BOTH,
            margin=0.5,
            least=(lambda scope: -_most_offset(scope), _layer("thin")),
            most=(_most_offset, _layer("thick")),
            change=lambda scope: _most_offset(scope) * scope.by_sample(1.0, 0.6, 0.25),
            vouches=("temperature",),
            narrowed=_misplaced_level,
        ),
        Range(
            "gain",
            BOTH,
            margin=0.05,
            least=(lambda scope: 1 - _stray(scope), _contrasts("weak")),
            most=(lambda scope: 1 / (1 - _stray(scope)), _contrasts("strong")),
            judged=_has_contrast,
        ),
    ),
    has_usual_size=False,
)
