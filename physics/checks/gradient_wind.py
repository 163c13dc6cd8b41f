"""Gradient-wind balance around each cyclone, ring by ring."""

from collections.abc import Iterable, Iterator
from typing import Literal

import numpy as np

from ..core.arrays import Doubles, Field
from ..core.errors import Unavailable
from ..core.limits import Tolerance
from ..core.metrics import Metric
from ..core.report import Curve
from ..features.storms.criteria import tracked_field
from ..features.storms.rings import Rings
from ..snapshot.snapshot import Dataset, Snapshot
from .cells import Cells
from .contract import Check, Measured, Measurement, Output, Residual, Summary
from .residuals import residual_rule
from .rules import Rule
from .shared.areas import SYSTEM_AREA
from .shared.balance import free_of_friction, require_derivatives

PROFILE_LEVEL = 850
HIGHEST_CENTRED = 500  # hPa; above it the circulation is no longer over the surface low
MOTION_AND_TILT = 15.0  # m/s: about a storm's speed of travel


def require(dataset: Dataset) -> None:
    """It needs derivatives, and a field to find cyclones in."""
    require_derivatives(dataset)
    try:
        tracked_field(dataset.forecast)
    except Unavailable as reason:
        raise Unavailable(f"{reason}, to find cyclones in") from None


def evaluate(snapshot: Snapshot) -> Output:
    """Around each cyclone and at each level, the cyclonic wind minus the gradient wind."""
    # The deepest storm comes last, and so keeps the points that two storms share.
    centres = sorted(snapshot.centres, key=lambda centre: centre.depth)
    storms = [Rings(snapshot, centre) for centre in centres]
    levels = snapshot.levels("geopotential", "u", "v") if storms else []
    drawn = min(levels, key=lambda level: abs(level - PROFILE_LEVEL), default=None)
    for level in levels:
        yield from _at_level(snapshot, storms, level, centres[-1].depth, level == drawn)


def _at_level(
    snapshot: Snapshot, storms: list[Rings], level: float, depth: float, is_drawn: bool
) -> Output:
    wind = snapshot.shared_field("u", level), snapshot.shared_field("v", level)
    height, slope = (
        snapshot.shared_field("geopotential", level),
        snapshot.gradient("geopotential", level),
    )
    if height is not snapshot.field("geopotential", level):
        slope = snapshot.grid.gradient(height)
    profiles = [rings.profile(wind, slope) for rings in storms]

    def on_the_grid(by_ring: Iterable[Doubles]) -> Field:
        field = snapshot.grid.blank()
        for rings, values in zip(storms, by_ring, strict=True):
            field[rings.points] = values.astype(np.float32)[rings.ring]
        return field

    yield Residual(
        (on_the_grid(cyclonic - balanced for _, cyclonic, balanced, _ in profiles),), level
    )
    negative = (np.where(np.isnan(last), np.nan, last < 0) for *_, last in profiles)
    yield Residual((on_the_grid(negative),), level, metric="negative_discriminant")
    if is_drawn:
        yield Measurement("profile", (depth, profiles[-1][:3]), level)


def summarise(measured: Measured) -> Summary:
    """The radial profile of the deepest storm, when it is deepest."""
    if not measured.own:
        raise Unavailable("no cyclone was found to centre it on")
    moment, deepest = max(measured.own, key=lambda entry: entry[1].value[0])
    theirs = [profile for when, profile in measured.reference if when == moment]
    curves = _curves(deepest, "forecast") + (_curves(theirs[0], "reference") if theirs else [])
    return Summary(curves=curves)


def _curves(profile: Measurement, dataset: Literal["forecast", "reference"]) -> list[Curve]:
    rings = profile.value[1]
    radius, *winds = rings[:, np.isfinite(rings[0])]
    return [
        Curve(
            check="gradient_wind",
            name=name,
            dataset=dataset,
            level_hpa=profile.level,
            regime="cyclone",
            x_label="radius, km",
            y_label="cyclonic wind, m/s",
            x=(radius / 1e3).tolist(),
            y=[speed if np.isfinite(speed) else None for speed in wind.tolist()],
        )
        for name, wind in zip(("tangential_wind", "gradient_wind"), winds, strict=True)
    ]


def rules(cells: Cells) -> Iterator[Rule]:
    """The balance holds above the boundary layer, as far up as the storm stays upright."""
    if cells.metric == "main":
        centred = cells.level >= HIGHEST_CENTRED
        holds = (centred and free_of_friction(cells)) & (cells.area >= SYSTEM_AREA / 2)
        tolerance = Tolerance(warn=2.0, fail=3.0, floor=3.0) if centred else None
        yield residual_rule(cells, tolerance, np.where(holds, MOTION_AND_TILT, np.nan))


GRADIENT_WIND = Check(
    name="gradient_wind",
    rank=30,
    title="Gradient-wind imbalance",
    equation="mean tangential wind - (sqrt(f^2 r^2 / 4 + r dPhi/dr) - |f| r / 2), by ring",
    citation="Pasquini et al., arXiv:2604.01454",
    inputs=("geopotential", "u", "v"),
    metrics={
        "main": Metric("Cyclonic wind around a cyclone, minus the gradient wind", "m/s"),
        "negative_discriminant": Metric(
            "Share of the storm's area where no wind could balance the pressure gradient",
            "1",
            statistic="mean",
        ),
    },
    evaluate=evaluate,
    is_balance=True,
    rules=rules,
    require=require,
    summarise=summarise,
    across_grids="never",
    same_points=False,
    uses_storms=True,
    has_usual_size=False,
)
