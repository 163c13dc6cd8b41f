"""Omega against the divergence, at broad scales: (omega_top - omega_bottom) / dp = mean div(V).

Point by point, output levels are too far apart for this to hold. Over 1000 km the two sides have
the same sign and size, which is what a wrong unit, sign or place breaks.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.arrays import Doubles, Mask
from ...snapshot.snapshot import Snapshot
from ..contract import Check, Metric, Residual
from ..ranges import Range, Scope, within
from ..readings import Symptom
from ..shared.balance import require_derivatives
from .sampling import Sums

DEEPEST_LAYER = 260  # hPa; a deeper one holds both the inflow and the outflow
HIGHEST_LEVEL = 100  # hPa
UNIT = np.float32(1e-6)  # 1/s
LEAST_MOTION = 0.3  # in that unit
USUAL_COHERENCE = 0.75
BOTH = ("omega", "u", "v")


def evaluate(snapshot: Snapshot) -> Iterator[Residual]:
    grid, broad = snapshot.grid, snapshot.grid.broad
    below = None
    for level in (level for level in snapshot.levels(*BOTH) if level >= HIGHEST_LEVEL):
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


def gain(sums: Sums) -> Doubles:
    return sums["stretch"].rms / sums["outflow"].rms


def coherence(sums: Sums) -> Doubles:
    return sums["product"].mean / (sums["stretch"].rms * sums["outflow"].rms)


def _moving(scope: Scope) -> Mask:
    return np.maximum(scope.terms["outflow"].rms, scope.terms["stretch"].rms) >= LEAST_MOTION


def _thinned(scope: Scope) -> Doubles:
    """Coarse output keeps omega's small scales, but loses the divergence that goes with them."""
    return np.interp(scope.spacing, (50e3, 250e3), (0, 1))


def _least_coherence(scope: Scope) -> Doubles:
    return scope.by_sample(0.2, 0.35, 0.5) - 0.25 * _thinned(scope)


def _least_gain(scope: Scope) -> Doubles:
    """Noise in the wind adds divergence, and lowers the gain with the coherence."""
    in_step = np.fmin(np.abs(coherence(scope.terms)) / USUAL_COHERENCE, 1)
    return scope.by_sample(0.45, 0.6) * in_step


def _most_gain(scope: Scope) -> Doubles:
    return scope.by_sample(1.9, 1.6) * (1 + 0.6 * _thinned(scope))


def _symptom(words: str, telling: int = 3) -> Symptom:
    return Symptom("inconsistency", f"Omega {words}", telling=telling, large_scale=True)


_GAIN = (
    "is too {} for the divergence of the wind$where, as when it is in another unit: the ratio of "
    "their sizes$at is $measure."
)
_APART = _symptom(
    "does not rise where the wind converges$where, as when its sign or place is wrong: their "
    "correlation$at is $measure.",
    telling=4,
)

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
        "gain": Metric("RMS of omega's side over RMS divergence", "1", formula=gain),
        "coherence": Metric("Correlation of the two sides", "1", formula=coherence),
    },
    evaluate=evaluate,
    require=require_derivatives,
    read=within(
        "vertical_motion",
        Range(
            "gain",
            BOTH,
            margin=0.1,
            least=(_least_gain, _symptom(_GAIN.format("weak"))),
            most=(_most_gain, _symptom(_GAIN.format("strong"))),
            change=lambda scope: scope.by_sample(0.6, 0.3) + 1 - np.abs(coherence(scope.terms)),
            judged=_moving,
            whole_column=True,
        ),
        Range(
            "coherence",
            BOTH,
            margin=0.1,
            least=(_least_coherence, replace(_APART, large_scale=False)),
            change=lambda scope: scope.by_sample(0.5, 0.3),
            judged=_moving,
            whole_column=True,
        ),
        Range(
            "coherence",
            BOTH,
            margin=0.1,
            least=(lambda scope: scope.by_sample(-0.7, -0.5, -0.15), _APART),
            judged=_moving,
        ),
    ),
    has_usual_size=False,
)
