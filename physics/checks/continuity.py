"""Conservation of mass: div(V) + d(omega)/dp = 0."""

from ..core.limits import Tolerance
from ..core.metrics import Metric
from ..equations.winds import layer_continuity_residual
from ..snapshot.snapshot import Snapshot
from .contract import Check, Output, Residual, always
from .shared.balance import require_derivatives


def evaluate(snapshot: Snapshot) -> Output:
    """The residual at each level between two others, or across the layer if there are only two."""
    levels = snapshot.levels("u", "v", "omega")
    if len(levels) == 2:
        bottom, top = levels
        divergence = (snapshot.divergence(bottom) + snapshot.divergence(top)) / 2
        omegas = snapshot.field("omega", bottom), snapshot.field("omega", top)
        residual = layer_continuity_residual(divergence, omegas, bottom, top)
        yield Residual((residual,), bottom, top, parts={"divergence": (divergence,)})
    for below, level, above in zip(levels, levels[1:], levels[2:], strict=False):
        yield _centred(snapshot, below, level, above)


def _centred(snapshot: Snapshot, below: float, level: float, above: float) -> Residual:
    divergence = snapshot.divergence(level)
    residual = snapshot.pressure_derivative("omega", below, level, above)
    residual += divergence
    return Residual((residual,), level, parts={"divergence": (divergence,)})


CONTINUITY = Check(
    name="continuity",
    rank=50,
    title="The continuity residual",
    equation="div(V) + d(omega)/dp",
    citation="Conservation of mass in pressure coordinates",
    inputs=("u", "v", "omega"),
    fewest_levels=2,
    metrics={
        "main": Metric(
            "Divergence that vertical motion does not make up for",
            "1/s",
            tolerance=Tolerance(warn=1.6, fail=2.5, floor=5e-6),
        ),
        "relative": Metric(
            "RMS residual over RMS divergence",
            "1",
            formula=lambda terms: terms["main"].rms / terms["divergence"].rms,
        ),
    },
    evaluate=evaluate,
    stacks=always,
    is_balance=True,
    require=require_derivatives,
    banded=True,
)
