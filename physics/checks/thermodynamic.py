"""The first law: heating = dT/dt + V . grad(T) + omega (dT/dp - kappa T / p)."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ..core.arrays import Doubles, Field
from ..core.errors import Unavailable
from ..core.limits import Tolerance
from ..core.metrics import Metric, Terms
from ..equations.thermodynamics import DAY, cooling_by_motion
from ..snapshot.snapshot import Dataset, Snapshot
from .cells import Cells
from .contract import Check, LevelBarrier, Output, Residual
from .residuals import residual_rule
from .rules import Rule, Symptom
from .shared import tendencies
from .shared.balance import require_derivatives

LONGEST_STEP = 6  # hours
RADIATION = 10.0  # K/day, more than clear or cloudy air gains or loses over a deep layer
HIGHEST_JUDGED = 50  # hPa; higher up, tides and ozone heat the air faster
UNFORCED = Symptom(
    "imbalance",
    "Temperature changes faster than the motion of the air explains$where: the ratio of the "
    "two$at is $measure.",
)


def require(dataset: Dataset) -> None:
    """It needs derivatives in time, in the horizontal and in pressure."""
    tendencies.require_steps(dataset, LONGEST_STEP)
    require_derivatives(dataset)
    if len(dataset.levels("temperature")) < 2:
        raise Unavailable("needs temperature on at least 2 levels")


def _cooling(level: float, snapshot: Snapshot) -> Sequence[Field]:

    temperature, u, v, omega = (snapshot.field(name, level) for name in THERMODYNAMIC.inputs)
    down = tendencies.vertical_slope(snapshot, "temperature", level)
    slopes = *snapshot.grid.gradient(temperature), snapshot.grid.blank() if down is None else down
    return cooling_by_motion((u, v, omega), temperature, slopes, 100.0 * level)


def evaluate(snapshot: Snapshot) -> Output:
    """The heating that is implied at each level, in K/day."""
    step = tendencies.step_at(snapshot, LONGEST_STEP)
    for level in snapshot.levels(*THERMODYNAMIC.inputs):
        if step is None or not step.has(THERMODYNAMIC.inputs, level):
            continue
        yield LevelBarrier(level)
        yield _residual(step, level)


def _residual(step: tendencies.Step, level: float) -> Residual:
    tendency = step.tendency("temperature", level)
    tendency *= DAY
    advection, ascent = step.centred(partial(_cooling, level))
    heating = tendency + advection
    heating += ascent
    return Residual(
        (heating,), level, parts={"tendency": (tendency,), "motion": (advection, ascent)}
    )


def _unforced(terms: Terms) -> Doubles:
    return terms["tendency"].rms / (terms["motion"].rms + RADIATION)


def rules(cells: Cells) -> Iterator[Rule]:
    """Temperature cannot change much faster than motion and radiation change it."""
    if cells.metric == "unforced":
        is_free = cells.level >= HIGHEST_JUDGED and not cells.near_ground
        yield residual_rule(cells, limit=2.0 if is_free else np.nan, symptom=UNFORCED)


THERMODYNAMIC: Check = Check(
    name="thermodynamic",
    rank=80,
    title="The implied heating",
    equation="dT/dt + V . grad(T) + omega (dT/dp - kappa T / p)",
    citation="The first law of thermodynamics in pressure coordinates",
    inputs=("temperature", "u", "v", "omega"),
    metrics={
        "main": Metric(
            "The heating that the change of temperature implies, once motion is allowed for",
            "K/day",
            tolerance=Tolerance(warn=2.2, fail=3.2, floor=4.0),
        ),
        "unforced": Metric(
            "RMS tendency over the RMS of the two terms of motion plus 10 K/day",
            "1",
            formula=_unforced,
        ),
    },
    evaluate=evaluate,
    stacks=lambda snapshot: tendencies.kind_of_step(THERMODYNAMIC.inputs, LONGEST_STEP, snapshot),
    rules=rules,
    require=require,
    across_grids="never",
    same_steps=True,
)
