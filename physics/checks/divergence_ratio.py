"""How divergent the flow is: RMS(div(V)) / RMS(k . curl(V))."""

from collections.abc import Iterator

from ..snapshot.snapshot import Snapshot
from .contract import Check, Metric, Residual, Tolerance
from .shared.balance import require_derivatives


def evaluate(snapshot: Snapshot) -> Iterator[Residual]:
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
            formula=lambda sums: sums["divergence"].rms / sums["vorticity"].rms,
            tolerance=Tolerance(warn=1.5, fail=2.2, floor=0.12, two_sided=True),
        )
    },
    evaluate=evaluate,
    require=require_derivatives,
)
