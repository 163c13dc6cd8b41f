"""Omega against the divergence, at broad scales: (omega_top - omega_bottom) / dp = mean div(V).

Point by point, output levels are too far apart for this to hold. Over 1000 km the two sides have
the same sign and size, which is what a wrong unit, sign or place breaks.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...core.arrays import Doubles
from ...core.metrics import Metric, Terms
from ...snapshot.snapshot import Snapshot
from ..cells import Cells
from ..contract import Check, Output, Residual
from ..rules import Rule
from ..shared.balance import require_derivatives
from .rules import disagreement, range_rule
from .sampling import resolved_omega, resolves_omega

DEEPEST_LAYER = 260  # hPa; a deeper one holds both the inflow and the outflow
HIGHEST_LEVEL = 100  # hPa
UNIT = np.float32(1e-6)  # 1/s
LEAST_MOTION = 0.3  # in that unit
USUAL_COHERENCE = 0.75
BOTH = ("omega", "u", "v")
GAIN = disagreement(
    "Omega is too ${weak|strong} for the divergence of the wind$where: the ratio of their "
    "sizes$at is $measure. This happens when it is in another unit."
)
APART = disagreement(
    "Omega does not rise where the wind converges$where: their correlation$at is $measure. "
    "This happens when its sign or place is wrong.",
    priority=4,
)


def evaluate(snapshot: Snapshot) -> Output:
    """Each layer's mean divergence and its stretching by omega, on cells of about 1000 km."""
    grid, broad = snapshot.grid, snapshot.grid.broad
    below = None
    for level in (level for level in snapshot.levels(*BOTH) if level >= HIGHEST_LEVEL):
        if not resolves_omega(snapshot, level):
            continue
        here = level, snapshot.sampled("omega", level), grid.sampled(snapshot.divergence(level))
        if below and (depth := below[0] - level) <= DEEPEST_LAYER:
            stretch = (here[1] - below[1]) / np.float32(100 * depth * UNIT)
            outflow = (here[2] + below[2]) / (2 * UNIT)
            stretch, outflow = (
                broad.plane(one + 0 * other).value
                for one, other in ((stretch, outflow), (outflow, stretch))
            )
            cells = {"stretch": stretch, "outflow": outflow, "product": stretch * outflow}
            parts = {name: (broad.at_sample(values),) for name, values in cells.items()}
            residual = broad.at_sample(outflow - stretch)
            yield Residual((residual,), below[0], level, parts=parts, sampled=True)
        below = here


def _gain(terms: Terms) -> Doubles:
    return terms["stretch"].rms / terms["outflow"].rms


def _coherence(terms: Terms) -> Doubles:
    return terms["product"].mean / (terms["stretch"].rms * terms["outflow"].rms)


def rules(cells: Cells) -> Iterator[Rule]:
    """The whole column is judged closely, and a single layer only for its sign."""
    terms, by_sample = cells.terms, cells.by_sample
    moving = np.maximum(terms["outflow"].rms, terms["stretch"].rms) >= LEAST_MOTION
    in_range = partial(range_rule, cells, accuses=BOTH, margin=0.1, holds=moving, in_spin_up=False)
    # Coarse output keeps omega's small scales, but loses the divergence that goes with them.
    thinned = np.interp(cells.spacing, (50e3, 250e3), (0, 1))
    match cells.metric, "layer" if cells.level else "column":
        case "gain", "column":
            # Noise in the wind adds divergence, and lowers the gain with the coherence.
            shared = np.abs(_coherence(terms))
            least = by_sample(0.45, 0.6) * np.fmin(shared / USUAL_COHERENCE, 1)
            most = by_sample(1.9, 1.6) * (1 + 0.6 * thinned)
            yield in_range(GAIN, least, most, change=by_sample(0.6, 0.3) + 1 - shared)
        case "coherence", "column":
            least = by_sample(0.2, 0.35, 0.5) - 0.25 * thinned
            yield in_range(replace(APART, large_scale=False), least, change=by_sample(0.5, 0.3))
        case "coherence", "layer":
            yield in_range(APART, by_sample(-0.7, -0.5, -0.15))


VERTICAL_MOTION = Check(
    name="vertical_motion",
    rank=242,
    title="Omega's departure from the divergence",
    equation="div(V) + d(omega)/dp across each layer, at scales over about 1000 km",
    citation="Conservation of mass in pressure coordinates",
    inputs=BOTH,
    fewest_levels=2,
    metrics={
        "main": Metric("Broad divergence that vertical motion does not make up for", "1e-6/s"),
        "gain": Metric("RMS of omega's side over RMS divergence", "1", formula=_gain),
        "coherence": Metric("Correlation of the two sides", "1", formula=_coherence),
    },
    evaluate=evaluate,
    stacks=resolved_omega,
    require=require_derivatives,
    rules=rules,
    judges_columns=True,
    has_usual_size=False,
)
