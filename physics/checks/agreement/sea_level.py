"""Sea-level pressure against the lowest heights, by the hypsometric equation:

    mslp = p (1 + lapse Phi / (g T))^(g / (Rd lapse))

with p, Phi and T at the lowest level above ground. Producers reduce pressure under high ground in
their own ways, so that is left out.
"""

from collections.abc import Iterator

import numpy as np

from ...core.constants import GRAVITY
from ...core.errors import Unavailable
from ...core.metrics import Metric
from ...equations.hydrostatics import pressure_below
from ...grids.elevation import sampled_elevation
from ...snapshot.snapshot import Dataset, Snapshot
from ..cells import Cells
from ..contract import Check, Output, Residual, always
from ..rules import WHOLE, Rule, Symptom
from .rules import disagreement, range_rule
from .sampling import NAN, deviation, lowest_air, terrain

HIGHEST_TERRAIN = 300.0  # m
DEEPEST_GAP = 200.0  # hPa, from the ground to the lowest level
DEEP_GAP = 60.0  # hPa, from that level to the sea
LOWEST_LEVEL = 850  # hPa
EXACT_MEAN, EXACT_SCATTER = 0.8, 0.6  # hPa; sound models have 0.1 and 0.4
IN_STORMS = 1.0  # hPa more in the scatter
# Of the pressure across the gap: its mean temperature may be out by 8 K, but by much the same.
WARMTH_MEAN, WARMTH_SCATTER = 0.028, 0.017
TERRAIN_MEAN, TERRAIN_SCATTER = 1.5, 4.0  # hPa more, where high ground is unknown and so left in
AIR = ("geopotential", "temperature")
BOTH = ("mslp", "geopotential")
OFFSET = disagreement(
    "Sea-level pressure is ${lower|higher} than the heights of the lowest levels imply$where: "
    "their mean difference$at is $measure.",
    priority=4,
    of_means=True,
)
APART = Symptom(
    "inconsistency",
    "The highs and lows of sea-level pressure do not match the lowest heights$where: their "
    "difference$at has a standard deviation of $measure.",
    priority=4,
)


def require(dataset: Dataset) -> None:
    """It needs the model's own heights, near the ground."""
    if "geopotential" in dataset.forecast.derived:
        raise Unavailable("geopotential was itself derived from pressure; send the model's own")
    if dataset.levels(*AIR)[0] < LOWEST_LEVEL:
        raise Unavailable(f"needs geopotential and temperature at {LOWEST_LEVEL} hPa or below")


def evaluate(snapshot: Snapshot) -> Output:
    """Sea-level pressure minus what the lowest level implies, in hPa."""
    if not snapshot.has("mslp"):
        return
    mslp, height = snapshot.sampled("mslp"), terrain(snapshot)
    air = yield from lowest_air(snapshot, AIR, 0, DEEPEST_GAP)
    implied = pressure_below(air.pressure, air.values[1], air.values[0] / np.float32(GRAVITY))
    excess = (mslp - implied) / 100
    excess[(sampled_elevation(snapshot.grid) if height is None else height) > HIGHEST_TERRAIN] = NAN
    yield Residual((excess,), parts={"gap": ((implied - air.pressure) / 100,)}, sampled=True)


def _with_temperature(cells: Cells) -> tuple[str, ...]:
    """Accuses temperature too, where the gap is deep enough for it to explain the difference."""
    error, gap = cells.terms["main"].rms[WHOLE, WHOLE], cells.terms["gap"].rms[WHOLE, WHOLE]
    explains = gap > DEEP_GAP and error < EXACT_MEAN + EXACT_SCATTER + 2 * WARMTH_MEAN * gap
    return (*BOTH, "temperature") if explains else ()


def rules(cells: Cells) -> Iterator[Rule]:
    """The deeper the gap from the lowest level to the sea, the looser the rules."""
    if cells.metric == "main":
        return
    gap, unknown = cells.terms["gap"].rms, not cells.dataset.knows_terrain
    mean = EXACT_MEAN + WARMTH_MEAN * gap + TERRAIN_MEAN * unknown
    scatter = EXACT_SCATTER + WARMTH_SCATTER * gap + TERRAIN_SCATTER * unknown
    is_mean = cells.metric == "offset"
    yield range_rule(
        cells,
        OFFSET if is_mean else APART,
        -mean if is_mean else None,
        mean if is_mean else scatter + IN_STORMS * cells.extreme,
        margin=0.8,
        accuses=BOTH,
        change=mean * cells.by_sample(1, 0.6),
        in_extremes=True,
        clears=("mslp",),
        narrow=_with_temperature,
    )


SEA_LEVEL = Check(
    name="sea_level",
    rank=234,
    title="Sea-level pressure's departure from the lowest heights",
    equation="mslp - p (1 + lapse Phi / (g T))^(g / (Rd lapse)), from the lowest level",
    citation="The hypsometric equation",
    inputs=("mslp", *AIR),
    metrics={
        "main": Metric("Sea-level pressure minus what the lowest level implies", "hPa"),
        "offset": Metric("Its mean", "hPa", formula=lambda terms: terms["main"].mean),
        "scatter": Metric("Its standard deviation", "hPa", formula=deviation),
    },
    evaluate=evaluate,
    stacks=always,
    require=require,
    rules=rules,
    has_usual_size=False,
)
