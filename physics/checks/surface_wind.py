"""The 10 m wind against the isobars: sum(V10 conj(Vg)) / sum(|Vg|^2).

Vg = k x grad(mslp) / (rho f), and V = u + iv. Friction slows the wind and turns it to low pressure.
"""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from ..core.arrays import Doubles, Mask
from ..core.constants import DRY_AIR_GAS_CONSTANT, STANDARD_TEMPERATURE
from ..snapshot.snapshot import Snapshot
from .contract import (
    Averages,
    Check,
    Measured,
    Metric,
    Place,
    Residual,
    Summary,
    Tolerance,
)
from .ranges import Range, Scope, within
from .readings import Symptom
from .shared.balance import balanced_wind, require_coriolis
from .shared.limits import CONTINENT_AREA

SMOOTHING = 50e3  # m; over shorter distances the wind has no time to answer the pressure
FINEST_UNSMOOTHED = 20e3  # m
HIGHEST_TERRAIN = 500.0  # m; above it, sea-level pressure is an extrapolation
LEAST_GEOSTROPHIC = 3.0  # m/s; weaker gradients lose to breezes
SMALLEST_JUDGED = 500e3**2  # m2; a smaller area may be one valley or one sea breeze
USUAL_ANGLE = 30.0  # degrees


def evaluate(snapshot: Snapshot) -> Iterator[Residual]:
    if not snapshot.has(*SURFACE_WIND.inputs):
        return
    grid, pressure = snapshot.grid, snapshot.field("mslp")
    temperature = snapshot.field("t2m") if snapshot.has("t2m") else STANDARD_TEMPERATURE
    volume = DRY_AIR_GAS_CONSTANT * temperature / pressure
    if (terrain := snapshot.terrain_height()) is not None:
        volume[terrain > HIGHEST_TERRAIN] = np.nan
    ug, vg = (part * volume for part in balanced_wind(snapshot, pressure))
    if min(grid.zone_spacing) < FINEST_UNSMOOTHED:
        ug, vg = grid.smooth(ug, SMOOTHING), grid.smooth(vg, SMOOTHING)
    u, v = snapshot.field("u10"), snapshot.field("v10")
    along, across = u * ug + v * vg, (v * ug - u * vg) * np.sign(grid.coriolis)
    along[ug * ug + vg * vg < LEAST_GEOSTROPHIC**2] = np.nan
    parts = {"across": (across,), "wind": (u, v), "balanced": (ug, vg)}
    yield Residual((along,), metric="along", parts=parts)


def angle(sums: Mapping[str, Averages]) -> Doubles:
    return np.degrees(np.arctan2(sums["across"].mean, sums["along"].mean))


def misalignment(sums: Mapping[str, Averages]) -> Doubles:
    return np.abs((angle(sums) - USUAL_ANGLE + 180) % 360 - 180)


def gain(sums: Mapping[str, Averages]) -> Doubles:
    return np.hypot(sums["across"].mean, sums["along"].mean) / sums["balanced"].rms ** 2


def _over_wide_areas(limit: float, over_unknown_terrain: float) -> Callable[[Place], float | None]:
    def at(place: Place) -> float | None:
        if place.area < SMALLEST_JUDGED or place.regime not in ("all", "cyclone"):
            return None
        # Under mountains the isobars are an extrapolation, which the wind does not feel.
        if place.knows_terrain or place.area >= CONTINENT_AREA:
            return limit
        return over_unknown_terrain if place.regime == "all" else None

    return at


def coherence(sums: Mapping[str, Averages]) -> Doubles:
    return gain(sums) * sums["balanced"].rms / sums["wind"].rms


def _reliable(scope: Scope) -> Mask:
    return scope.dataset.knows_terrain | (scope.area >= CONTINENT_AREA)


def _symptom(words: str) -> Symptom:
    return Symptom("inconsistency", f"The 10 m wind {words}", telling=2, large_scale=True)


_INPUTS = ("mslp", "u10", "v10")
_WEAK = "is too weak for the isobars$where: its speed over the geostrophic wind's$at is $measure."
_APART = (
    "does not follow the isobars$where, as when one of them is displaced or of another time: their "
    "correlation$at is $measure."
)
RANGES = (
    Range(
        "speed_ratio",
        _INPUTS,
        margin=0.03,
        least=(lambda scope: scope.by_area(0.1, 0.2, 0.36), _symptom(_WEAK)),
        change=lambda scope: scope.by_area(0.35, 0.15, 0.07),
        judged=_reliable,
    ),
    Range(
        "coherence",
        _INPUTS,
        margin=0.08,
        least=(lambda scope: scope.by_sample(0.25, 0.5, 0.6), _symptom(_APART)),
        change=lambda scope: scope.by_area(0.6, 0.25, 0.12),
        judged=_reliable,
        vouches=_INPUTS,
    ),
)


def summarise(measured: Measured) -> Summary:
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
    inputs=_INPUTS,
    metrics={
        "main": Metric(
            "How far the 10 m wind is turned towards low pressure",
            "degrees",
            formula=angle,
            tolerance=Tolerance(warn=15, fail=25, two_sided=True, difference=True),
        ),
        "speed_ratio": Metric(
            "RMS 10 m wind over RMS geostrophic wind",
            "1",
            formula=lambda sums: sums["wind"].rms / sums["balanced"].rms,
            tolerance=Tolerance(warn=1.35, fail=1.7, two_sided=True),
        ),
        "misalignment": Metric(
            "Distance of the angle from the usual 30 degrees",
            "degrees",
            formula=misalignment,
            limit=_over_wide_areas(55.0, 125.0),
        ),
        "gain": Metric(
            "The part of the 10 m wind that follows the geostrophic wind, over that wind",
            "1",
            formula=gain,
            limit=_over_wide_areas(1.2, 2.0),
        ),
        "coherence": Metric("Their correlation, whatever the angle", "1", formula=coherence),
    },
    evaluate=evaluate,
    require=require_coriolis,
    summarise=summarise,
    read=within("surface_wind", *RANGES),
)
