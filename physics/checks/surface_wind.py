"""The 10 m wind against the isobars: sum(V10 conj(Vg)) / sum(|Vg|^2).

Vg = k x grad(mslp) / (rho f), and V = u + iv. Friction slows the wind and turns it to low pressure.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ..core.arrays import Doubles
from ..core.constants import DRY_AIR_GAS_CONSTANT, STANDARD_TEMPERATURE
from ..core.limits import Tolerance
from ..core.metrics import Metric, Terms
from ..equations.winds import geostrophic_wind
from ..snapshot.snapshot import Snapshot
from .agreement.rules import disagreement, range_rule
from .cells import Cells
from .contract import Check, Measured, Output, Residual, Summary, always
from .residuals import residual_rule
from .rules import Rule, Symptom
from .shared.areas import WIDE_AREA
from .shared.balance import inverse_coriolis, require_coriolis

SMOOTHING = 50e3  # m; over shorter distances the wind has no time to answer the pressure
FINEST_UNSMOOTHED = 20e3  # m
HIGHEST_TERRAIN = 500.0  # m; above it, sea-level pressure is an extrapolation
LEAST_GEOSTROPHIC = 3.0  # m/s; weaker gradients lose to breezes
SMALLEST_JUDGED = 500e3**2  # m2; a smaller area may be one valley or one sea breeze
USUAL_ANGLE = 30.0  # degrees
INPUTS = ("mslp", "u10", "v10")
WEAK = disagreement(
    "The 10 m wind is too weak for the isobars$where: its speed over the geostrophic wind's$at is "
    "$measure.",
    priority=2,
)
TURNED = Symptom(
    "imbalance",
    "The 10 m wind blows the wrong way for the isobars$where: it is off the usual 30 degrees "
    "towards low pressure$at by $measure.",
)
STRONG = Symptom(
    "imbalance",
    "The 10 m wind is too strong for the isobars$where: its ratio to the geostrophic wind$at is "
    "$measure.",
)
APART = disagreement(
    "The 10 m wind does not follow the isobars$where: their correlation$at is $measure. This "
    "happens when one of them is displaced or of another time.",
    priority=2,
)


def evaluate(snapshot: Snapshot) -> Output:
    """The products of the 10 m wind and the geostrophic wind, along it and across it."""
    if not snapshot.has(*INPUTS):
        return
    grid, pressure = snapshot.grid, snapshot.field("mslp")
    temperature = snapshot.field("t2m") if snapshot.has("t2m") else STANDARD_TEMPERATURE
    volume = DRY_AIR_GAS_CONSTANT * temperature / pressure
    if (terrain := snapshot.terrain_height()) is not None:
        volume[terrain > HIGHEST_TERRAIN] = np.nan
    per_volume = geostrophic_wind(grid.gradient(pressure), inverse_coriolis(snapshot))
    ug, vg = (part * volume for part in per_volume)
    if min(grid.zone_spacing) < FINEST_UNSMOOTHED:
        ug, vg = grid.smooth(ug, SMOOTHING), grid.smooth(vg, SMOOTHING)
    u, v = snapshot.field("u10"), snapshot.field("v10")
    along, across = u * ug + v * vg, (v * ug - u * vg) * np.sign(grid.coriolis)
    along[ug * ug + vg * vg < LEAST_GEOSTROPHIC**2] = np.nan
    parts = {"across": (across,), "wind": (u, v), "balanced": (ug, vg)}
    yield Residual((along,), metric="along", parts=parts)


def _angle(terms: Terms) -> Doubles:
    return np.degrees(np.arctan2(terms["across"].mean, terms["along"].mean))


def _gain(terms: Terms) -> Doubles:
    return np.hypot(terms["across"].mean, terms["along"].mean) / terms["balanced"].rms ** 2


def rules(cells: Cells) -> Iterator[Rule]:
    """Under mountains the isobars are an extrapolation, so terrain must be known or diluted."""
    reliable = cells.dataset.knows_terrain | (cells.area >= WIDE_AREA)
    in_range = partial(range_rule, cells, accuses=INPUTS, holds=reliable)

    def limit(usual: float, over_unknown_terrain: float) -> Doubles:
        wide = (cells.area >= SMALLEST_JUDGED) & cells.in_regime("all", "cyclone")
        where = [wide & reliable, wide & cells.in_regime("all")]
        return np.select(where, [usual, over_unknown_terrain], np.nan)

    match cells.metric:
        case "misalignment":
            yield residual_rule(cells, limit=limit(55.0, 125.0), symptom=TURNED)
        case "gain":
            yield residual_rule(cells, limit=limit(1.2, 2.0), symptom=STRONG)
        case "speed_ratio":
            least, change = cells.by_area(0.1, 0.2, 0.36), cells.by_area(0.35, 0.15, 0.07)
            yield in_range(WEAK, least, margin=0.03, change=change)
        case "coherence":
            least, change = cells.by_sample(0.25, 0.5, 0.6), cells.by_area(0.6, 0.25, 0.12)
            yield in_range(APART, least, margin=0.08, change=change, clears=INPUTS)


def summarise(measured: Measured) -> Summary:
    """Says what was assumed of density and terrain."""
    held, notes = measured.forecast.variables, []
    if "t2m" not in held:
        notes.append(
            f"Without t2m, surface_wind takes the density of air at {STANDARD_TEMPERATURE} K."
        )
    if held.keys().isdisjoint({"orography", "surface_pressure"}):
        notes.append("Without orography or surface pressure, surface_wind includes high terrain.")
    return Summary(assumptions=notes)


SURFACE_WIND = Check(
    name="surface_wind",
    rank=90,
    title="The 10 m wind's departure from the isobars",
    equation="angle and length of sum(V10 conj(Vg)) / sum(|Vg|^2), Vg = k x grad(mslp) / (rho f)",
    citation="The balance of pressure gradient, Coriolis force and friction in the boundary layer",
    inputs=INPUTS,
    metrics={
        "main": Metric(
            "How far the 10 m wind is turned towards low pressure",
            "degrees",
            formula=_angle,
            tolerance=Tolerance(warn=15, fail=25, difference=True).both_ways(),
        ),
        "speed_ratio": Metric(
            "RMS 10 m wind over RMS geostrophic wind",
            "1",
            formula=lambda terms: terms["wind"].rms / terms["balanced"].rms,
            tolerance=Tolerance(warn=1.35, fail=1.7).both_ways(),
        ),
        "misalignment": Metric(
            "Distance of the angle from the usual 30 degrees",
            "degrees",
            formula=lambda terms: np.abs((_angle(terms) - USUAL_ANGLE + 180) % 360 - 180),
        ),
        "gain": Metric(
            "The part of the 10 m wind that follows the geostrophic wind, over that wind",
            "1",
            formula=_gain,
        ),
        "coherence": Metric(
            "Their correlation, whatever the angle",
            "1",
            formula=lambda terms: _gain(terms) * terms["balanced"].rms / terms["wind"].rms,
        ),
    },
    evaluate=evaluate,
    stacks=always,
    also_uses=("t2m",),
    require=require_coriolis,
    summarise=summarise,
    rules=rules,
)
