"""Thermal wind: V_top - V_bottom = (Rd / f) ln(p_bottom / p_top) k x grad(mean Tv)."""

from collections.abc import Iterator

from ..core.limits import Tolerance
from ..core.metrics import Metric
from ..equations.winds import Vector, thermal_wind_residual
from ..snapshot.snapshot import Snapshot
from .cells import Cells
from .contract import Check, Output, Residual, always
from .geostrophic import ageostrophic_limit
from .residuals import residual_rule
from .rules import Rule
from .shared.balance import inverse_coriolis, require_coriolis


def evaluate(snapshot: Snapshot) -> Output:
    """The shear across each layer that its temperature gradient does not explain."""
    for bottom, top in snapshot.layers("temperature", "u", "v"):
        yield Residual(_residual(snapshot, bottom, top), bottom, top)


def _residual(snapshot: Snapshot, bottom: float, top: float) -> Vector:
    gradient = snapshot.grid.gradient(snapshot.layer_temperature(bottom, top))
    lower, upper = ((snapshot.field("u", p), snapshot.field("v", p)) for p in (bottom, top))
    return thermal_wind_residual((lower, upper), gradient, inverse_coriolis(snapshot), bottom, top)


def rules(cells: Cells) -> Iterator[Rule]:
    """It is the difference of two ageostrophic winds, plus the trapezoid rule's error."""
    limit = ageostrophic_limit(cells) * (1 + cells.depth)
    yield residual_rule(cells, Tolerance(warn=1.5, fail=2.0, floor=1.5), limit)


THERMAL_WIND = Check(
    name="thermal_wind",
    rank=40,
    title="Thermal-wind imbalance",
    equation="|V_top - V_bottom - (Rd / f) ln(p_bottom / p_top) k x grad(mean Tv)|",
    citation="The difference of geostrophic balance between two levels",
    inputs=("temperature", "u", "v"),
    fewest_levels=2,
    metrics={"main": Metric("Wind shear across a layer, minus the thermal wind", "m/s")},
    evaluate=evaluate,
    stacks=always,
    is_balance=True,
    also_uses=("specific_humidity",),
    rules=rules,
    require=require_coriolis,
    banded=True,
)
