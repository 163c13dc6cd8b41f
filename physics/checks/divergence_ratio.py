"""How divergent the flow is: RMS(div(V)) / RMS(k . curl(V))."""

from ..core.limits import Tolerance
from ..core.metrics import Metric
from ..snapshot.snapshot import Snapshot
from .contract import Check, Output, Residual, always
from .shared.balance import require_derivatives


def evaluate(snapshot: Snapshot) -> Output:
    """The divergence and the vorticity at each level, in 1/s."""
    for level in snapshot.levels("u", "v"):
        parts = {"vorticity": (snapshot.vorticity(level),)}
        yield Residual((snapshot.divergence(level),), level, metric="divergence", parts=parts)


DIVERGENCE_RATIO = Check(
    name="divergence_ratio",
    rank=120,
    title="The ratio of divergence to vorticity",
    equation="RMS(div(V)) / RMS(k . curl(V))",
    citation="Bonavita (2024), doi:10.1029/2023GL107377",
    inputs=("u", "v"),
    metrics={
        "main": Metric(
            "RMS divergence over RMS vorticity",
            "1",
            formula=lambda terms: terms["divergence"].rms / terms["vorticity"].rms,
            tolerance=Tolerance(warn=1.5, fail=2.2, floor=0.12).both_ways(),
        )
    },
    evaluate=evaluate,
    stacks=always,
    require=require_derivatives,
)
