"""Thermal wind: V_top - V_bottom = (Rd / f) ln(p_bottom / p_top) k x grad(mean Tv)."""

from collections.abc import Iterator
from math import log

from ..core.arrays import Field
from ..core.constants import DRY_AIR_GAS_CONSTANT
from ..core.pointwise import change_less_product
from ..snapshot.snapshot import Snapshot
from .contract import Check, Metric, Place, Residual, Tolerance
from .geostrophic import geostrophic_limit
from .shared.balance import require_coriolis
from .shared.limits import (
    log_depth,
)


def evaluate(snapshot: Snapshot) -> Iterator[Residual]:

    inverse_f = snapshot.grid.inverse_coriolis(snapshot.options.min_latitude)
    for bottom, top in snapshot.layers("temperature", "u", "v"):
        yield _residual(snapshot, bottom, top, inverse_f)


def _residual(snapshot: Snapshot, bottom: float, top: float, inverse_f: Field) -> Residual:
    east, north = snapshot.grid.gradient(snapshot.layer_temperature(bottom, top))
    thickness = DRY_AIR_GAS_CONSTANT * log(bottom / top)  # for each kelvin
    residual = tuple(
        change_less_product(
            snapshot.field(name, top), snapshot.field(name, bottom), factor, slope, inverse_f
        )
        for name, factor, slope in (("u", -thickness, north), ("v", thickness, east))
    )
    return Residual(residual, bottom, top)


def thermal_wind_limit(place: Place) -> float | None:
    """The difference of two ageostrophic winds, plus the trapezoid rule's error."""
    limit = geostrophic_limit(place)
    return limit and limit * (1 + log_depth(place))


THERMAL_WIND = Check(
    name="thermal_wind",
    rank=40,
    title="Thermal-wind imbalance",
    equation="|V_top - V_bottom - (Rd / f) ln(p_bottom / p_top) k x grad(mean Tv)|",
    citation="The difference of geostrophic balance between two levels",
    inputs=("temperature", "u", "v"),
    fewest_levels=2,
    metrics={
        "main": Metric(
            "Wind shear across a layer, minus the thermal wind",
            "m/s",
            tolerance=Tolerance(warn=1.5, fail=2.0, floor=1.5),
            limit=thermal_wind_limit,
        )
    },
    evaluate=evaluate,
    require=require_coriolis,
    banded=True,
)
