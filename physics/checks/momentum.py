"""The momentum equation: dV/dt + V . grad(V) + omega dV/dp + f k x V + grad(Phi) = 0, over f."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ..core.arrays import Doubles, Field
from ..core.errors import Unavailable
from ..core.limits import Tolerance
from ..core.metrics import Metric, Terms
from ..equations.winds import kinetic_energy, momentum_term
from ..snapshot.snapshot import Dataset, Snapshot
from .cells import Cells
from .contract import Check, LevelBarrier, Measured, Output, Residual, Summary
from .residuals import residual_rule
from .rules import Rule, Symptom
from .shared import tendencies
from .shared.balance import inverse_coriolis, require_coriolis

LONGEST_STEP = 3  # hours
DRAG_AND_WAVES = 4.0  # m/s, for drag and for waves that the steps miss
FINEST_JUDGED = 20e3  # m; finer grids resolve motions that come and go between two steps
HIGHEST_JUDGED = 100  # hPa; so do the gravity waves higher up
UNFORCED = Symptom(
    "imbalance",
    "The wind changes in a way that no force explains$where: the ratio of the momentum residual "
    "to the accelerations$at is $measure.",
)


def require(dataset: Dataset) -> None:
    """It needs short steps, derivatives, and a level free of friction."""
    tendencies.require_steps(dataset, LONGEST_STEP)
    require_coriolis(dataset)
    if not tendencies.free_atmosphere(dataset.levels(*MOMENTUM.inputs)):
        raise Unavailable("needs a level above the boundary layer: 850 hPa or higher up")


def _terms(level: float, snapshot: Snapshot) -> Sequence[Field]:
    """Advection, then the pressure gradient plus the Coriolis term; each east and north."""
    grid, wind = snapshot.grid, (snapshot.field("u", level), snapshot.field("v", level))
    advection = momentum_term(grid.gradient(kinetic_energy(*wind)), snapshot.vorticity(level), wind)
    forces = momentum_term(snapshot.gradient("geopotential", level), grid.coriolis, wind)
    if snapshot.forecast.has("omega", snapshot.moment, level):
        for name, component in zip("uv", advection, strict=True):
            if (slope := tendencies.vertical_slope(snapshot, name, level)) is not None:
                component += slope * snapshot.field("omega", level)
    return *advection, *forces


def evaluate(snapshot: Snapshot) -> Output:
    """The sum of the terms at each level, over f, in m/s."""
    step = tendencies.step_at(snapshot, LONGEST_STEP)
    inverse = inverse_coriolis(snapshot)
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


def _unexplained(terms: Terms) -> Doubles:
    return terms["main"].rms / (terms["tendency"].rms + terms["advection"].rms + DRAG_AND_WAVES)


def rules(cells: Cells) -> Iterator[Rule]:
    """The residual cannot be much larger than the terms that it is left over from."""
    if cells.metric == "unexplained":
        is_free = cells.level >= HIGHEST_JUDGED and not cells.near_ground
        limit = cells.by_sample(1.5, 1.5, balanced=True)
        limit = np.where(is_free & (cells.spacing >= FINEST_JUDGED), limit, np.nan)
        yield residual_rule(cells, limit=limit, symptom=UNFORCED)


def summarise(measured: Measured) -> Summary:
    """Says so if vertical advection is left out."""
    levels = measured.forecast.variables
    if set(levels["u"]) <= set(levels.get("omega", ())) and len(levels["u"]) > 1:
        return Summary()
    return Summary(assumptions=["Where omega is lacking, momentum leaves out vertical advection."])


MOMENTUM: Check = Check(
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
            formula=lambda terms: terms["main"].rms / terms["ageostrophic"].rms,
        ),
        "unexplained": Metric(
            "RMS residual over the sum of RMS tendency, RMS advection and 4 m/s",
            "1",
            formula=_unexplained,
        ),
    },
    evaluate=evaluate,
    stacks=lambda snapshot: tendencies.kind_of_step(MOMENTUM.inputs, LONGEST_STEP, snapshot),
    is_balance=True,
    also_uses=("omega",),
    rules=rules,
    require=require,
    summarise=summarise,
    banded=True,
    across_grids="never",
    same_steps=True,
)
