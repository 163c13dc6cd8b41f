"""The mass that leaves a column: the integral of div(V) dp over the levels present."""

from ..core.limits import Tolerance
from ..core.metrics import Metric
from ..core.pointwise import filled, weighted_sum
from ..snapshot.snapshot import Snapshot
from .contract import Check, LevelBarrier, Output, Residual, always
from .shared.balance import require_derivatives


def evaluate(snapshot: Snapshot) -> Output:
    """The integral in Pa/s, by the trapezoid rule, from the lowest level above the ground."""

    column = snapshot.grid.blank()
    for bottom, top in snapshot.layers("u", "v"):
        half_depth = 50 * (bottom - top)  # Pa
        layer = weighted_sum(*((half_depth, snapshot.divergence(end)) for end in (bottom, top)))
        layer = snapshot.above_other_ground(layer, bottom)
        column += layer
        column = filled(column, layer)
        del layer
        yield LevelBarrier(bottom)
    yield Residual((column,))


COLUMN_DIVERGENCE = Check(
    name="column_divergence",
    rank=60,
    title="Column-integrated divergence",
    equation="integral of div(V) dp over the levels present",
    citation="Pasquini et al., arXiv:2604.01454",
    inputs=("u", "v"),
    fewest_levels=2,
    metrics={
        "main": Metric(
            "Mass leaving the column between its lowest and highest level",
            "Pa/s",
            tolerance=Tolerance(warn=1.6, fail=2.5, floor=0.15),
        )
    },
    evaluate=evaluate,
    stacks=always,
    require=require_derivatives,
    banded=True,
)
