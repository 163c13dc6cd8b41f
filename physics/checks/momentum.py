"""The momentum equation: dV/dt + V . grad(V) + omega dV/dp + f k x V + grad(Phi) = 0, over f."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from ..core.arrays import Doubles, Field
from ..core.errors import Unavailable
from ..core.settings import Settings
from ..forecast.model import Forecast
from ..grids.grid import Grid
from ..snapshot.snapshot import Snapshot
from .contract import (
    Averages,
    Check,
    LevelBarrier,
    Measured,
    Metric,
    Place,
    Residual,
    Summary,
    Tolerance,
)
from .shared import tendencies
from .shared.balance import require_coriolis

LONGEST_STEP = 3  # hours
ALLOWANCE = 4.0  # m/s, for drag and for waves that the steps miss
FINEST_JUDGED = 20e3  # m; finer grids resolve motions that come and go between two steps
HIGHEST_JUDGED = 100  # hPa; so do the gravity waves higher up


def require(forecast: Forecast, grid: Grid, options: Settings) -> None:
    tendencies.require_steps(forecast, LONGEST_STEP)
    require_coriolis(forecast, grid, options)
    shared = set.intersection(*(set(forecast.variables[name]) for name in MOMENTUM.inputs))
    if not tendencies.free_atmosphere(list(shared)):
        raise Unavailable("needs a level above the boundary layer: 850 hPa or higher up")


def _terms(level: float, snapshot: Snapshot) -> Sequence[Field]:
    """Advection, then Coriolis force plus pressure gradient; each east and north.

    Advection is written as vorticity k x V + grad(|V|^2 / 2), which holds the curvature terms.
    """
    grid, vorticity = snapshot.grid, snapshot.vorticity(level)
    u, v = snapshot.field("u", level), snapshot.field("v", level)
    advection = grid.gradient(np.multiply(u * u + v * v, 0.5, dtype=np.float32))
    forces = tuple(part.copy() for part in snapshot.gradient("geopotential", level))
    for (east, north), turning in ((advection, vorticity), (forces, grid.coriolis)):
        east -= turning * v
        north += turning * u
    if snapshot.forecast.has("omega", snapshot.moment, level):
        for name, component in zip("uv", advection, strict=True):
            if (slope := tendencies.vertical_slope(snapshot, name, level)) is not None:
                component += slope * snapshot.field("omega", level)
    return *advection, *forces


def evaluate(snapshot: Snapshot) -> Iterator[Residual | LevelBarrier]:
    step = tendencies.step_at(snapshot, LONGEST_STEP)
    inverse = snapshot.grid.inverse_coriolis(snapshot.options.min_latitude)
    for level in tendencies.free_atmosphere(snapshot.levels(*MOMENTUM.inputs)):
        if step is None or not step.has(MOMENTUM.inputs, level):
            continue
        yield LevelBarrier(level)
        terms = [
            *(step.tendency(name, level) for name in "uv"),
            *step.centred(partial(_terms, level)),
        ]
        for term in terms:
            term *= inverse
        east, north = (terms[axis] + terms[axis + 2] + terms[axis + 4] for axis in (0, 1))
        tendencies.blank_boundary_layer(snapshot, east, level)
        names = ("tendency", "advection", "ageostrophic")
        parts = {name: tuple(terms[2 * k : 2 * k + 2]) for k, name in enumerate(names)}
        yield Residual((east, north), level, parts=parts)


def unexplained(sums: Mapping[str, Averages]) -> Doubles:
    return sums["main"].rms / (sums["tendency"].rms + sums["advection"].rms + ALLOWANCE)


def unexplained_limit(place: Place) -> float | None:
    slow = place.spacing >= FINEST_JUDGED and (place.level or 0) >= HIGHEST_JUDGED
    return 1.5 if slow and not place.near_ground else None


def summarise(measured: Measured) -> Summary:
    levels = measured.forecast.variables
    if set(levels["u"]) <= set(levels.get("omega", ())) and len(levels["u"]) > 1:
        return Summary()
    return Summary(assumptions=["Where omega is lacking, momentum leaves out vertical advection."])


MOMENTUM = Check(
    name="momentum",
    rank=70,
    title="The momentum residual",
    equation="|dV/dt + V . grad(V) + omega dV/dp + f k x V + grad(Phi)| / |f|",
    citation="The horizontal momentum equation in pressure coordinates, without friction",
    inputs=("geopotential", "u", "v"),
    metrics={
        "main": Metric(
            "The force that is left over, as the wind whose Coriolis force equals it",
            "m/s",
            tolerance=Tolerance(warn=2.5, fail=3.5, floor=2.5),
        ),
        "relative": Metric(
            "RMS residual over RMS ageostrophic wind",
            "1",
            formula=lambda sums: sums["main"].rms / sums["ageostrophic"].rms,
        ),
        "unexplained": Metric(
            "RMS residual over the sum of RMS tendency, RMS advection and 4 m/s",
            "1",
            formula=unexplained,
            limit=unexplained_limit,
        ),
    },
    evaluate=evaluate,
    require=require,
    summarise=summarise,
    banded=True,
    across_grids="never",
    same_steps=True,
)
