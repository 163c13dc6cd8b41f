"""Temperature against thickness, in pattern: the hydrostatic residual without its area mean.

Taking a layer's temperature from its two ends errs by much the same everywhere. So the warm and
cold air must match far more closely than `hydrostatic` can ask of the values themselves.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import log

import numpy as np

from ...core.metrics import Metric
from ...snapshot.snapshot import Snapshot
from .. import hydrostatic
from ..cells import Cells
from ..contract import Check, Output, Residual, always
from ..rules import WHOLE, Rule, Symptom
from ..shared.areas import SYSTEM_AREA
from .rules import disagreement, range_rule
from .sampling import deviation, layer_temperatures

HIGHEST_LEVEL = 50  # hPa
DEEPEST_LAYER = 0.75  # in ln p
TROPOPAUSE = 400  # hPa; layers that reach higher may hold its kink
LEAST_SCATTER = 0.45  # K
SCATTER, SCATTER_ALOFT = 3.0, 5.5  # K more for each unit of ln p: below and around the tropopause
INVERSION_SCATTER, INVERSION_MEAN = 1.5, 0.7  # K more in the boundary layer
# K more, by the layer's bottom: producers extrapolate height and temperature each in its own way.
UNKNOWN_TERRAIN = {500: 0.0, 700: 1.0, 850: 2.5, 925: 4.0}
UNKNOWN_HUMIDITY = 1.0  # K more at 850 hPa
LONE_LAYER = 1.3  # times the scatter: the mean that one layer may have
TROPOPAUSE_KINK = 5.0  # K more in that mean, for each unit of ln p
BOTH = ("geopotential", "temperature")
APART = Symptom(
    "inconsistency",
    "Temperature does not match the thickness of the layers$where: the hydrostatic "
    "residual$at has a standard deviation of $measure.",
    priority=2,
)
OFFSET = Symptom(
    "bias",
    "A layer is too ${thin|thick} for its temperature$where: the mean hydrostatic residual$at is "
    "$measure.",
    priority=3,
    aspect="mean",
    large_scale=True,
)
CONTRASTS = disagreement(
    "Contrasts of temperature are too ${weak|strong} for the thickness of the layers$where: the "
    "ratio of their spreads$at is $measure."
)


def evaluate(snapshot: Snapshot) -> Output:
    """Each layer's hydrostatic residual, with the two temperatures that it compares."""
    for bottom, top in snapshot.layers(*BOTH):
        if top < HIGHEST_LEVEL or log(bottom / top) > DEEPEST_LAYER:
            continue
        implied, model = layer_temperatures(snapshot, bottom, top)
        # Less the standard atmosphere's temperature, so that float32 sums keep their digits.
        usual = np.float32(max(288 * (top / 1000) ** 0.19, 217))
        parts = {"implied": (implied - usual,), "model": (model - usual,)}
        yield Residual((implied - model,), bottom, top, metric="excess", parts=parts, sampled=True)


def _allowed(cells: Cells, inversion: float) -> float:
    """The error in K of taking a layer's temperature from its two ends."""
    limit = LEAST_SCATTER + (SCATTER_ALOFT if cells.top < TROPOPAUSE else SCATTER) * cells.depth
    dry = "specific_humidity" not in cells.dataset.forecast.variables
    limit += UNKNOWN_HUMIDITY * dry * (cells.level / 850) ** 3
    if cells.dataset.knows_terrain:
        return limit + inversion * cells.near_ground
    return limit + float(np.interp(cells.level, [*UNKNOWN_TERRAIN], [*UNKNOWN_TERRAIN.values()]))


def _misplaced_level(cells: Cells) -> tuple[str, ...]:
    """A wrong height thickens one layer by as much as it thins the next."""
    ends, here = {cells.level, cells.top}, cells.own.value[WHOLE, WHOLE] * cells.depth
    beside = (other for other in cells.column() if ends & {other.level, other.top})
    return ("geopotential",) * any(
        o.own.value[WHOLE, WHOLE] * o.depth / here < -0.5 for o in beside
    )


def rules(cells: Cells) -> Iterator[Rule]:
    """The rules for the residual's scatter and mean, and for the size of contrasts."""
    in_range = partial(range_rule, cells, accuses=BOTH)
    scatter = _allowed(cells, INVERSION_SCATTER) * np.fmin(cells.by_sample(1.2, 1.0), 1.5)
    match cells.metric:
        case "main":
            change = scatter * cells.by_sample(0.8, 0.5)
            yield in_range(APART, most=scatter, margin=0.5, change=change, clears=BOTH)
        case "offset":  # of one layer; `hydrostatic` finds a smaller one that many layers share
            small = np.where(cells.area >= SYSTEM_AREA, 1, 1.5)
            kink = TROPOPAUSE_KINK * cells.depth * (cells.top < TROPOPAUSE)
            most = small * LONE_LAYER * _allowed(cells, INVERSION_MEAN) + kink
            change = most * cells.by_sample(1.0, 0.6, 0.25)
            rule = in_range(OFFSET, -most, most, margin=0.5, change=change, narrow=_misplaced_level)
            yield replace(rule, clears=("temperature",))
        case "gain":  # may stray as far as that scatter alone could move it
            contrast = np.maximum(*(deviation(cells.terms, side) for side in ("model", "implied")))
            stray = 0.03 + 0.7 * scatter / contrast
            yield in_range(CONTRASTS, 1 - stray, 1 / (1 - stray), margin=0.05, holds=stray < 0.5)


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
            formula=lambda terms: deviation(terms, "excess"),
        ),
        "offset": Metric("Its mean", "K", formula=lambda terms: terms["excess"].mean),
        "gain": Metric(
            "Spread of temperature over the spread that thickness implies",
            "1",
            formula=lambda terms: deviation(terms, "model") / deviation(terms, "implied"),
        ),
    },
    evaluate=evaluate,
    stacks=always,
    also_uses=("specific_humidity",),
    require=hydrostatic.require,
    rules=rules,
    has_usual_size=False,
)
