"""The first law: heating = dT/dt + V . grad(T) + omega (dT/dp - kappa T / p)."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from ..core.arrays import Doubles, Field
from ..core.compiled import kernel
from ..core.constants import DRY_AIR_GAS_CONSTANT, DRY_AIR_HEAT_CAPACITY
from ..core.errors import Unavailable
from ..core.settings import Settings
from ..forecast.model import Forecast
from ..grids.grid import Grid
from ..snapshot.snapshot import Snapshot
from .contract import (
    Averages,
    Check,
    LevelBarrier,
    Metric,
    Place,
    Residual,
    Tolerance,
)
from .shared import tendencies
from .shared.balance import require_derivatives

LONGEST_STEP = 6  # hours
RADIATION = 10.0  # K/day, more than clear or cloudy air gains or loses over a deep layer
HIGHEST_JUDGED = 50  # hPa; higher up, tides and ozone heat the air faster

DAY = 86400.0  # s
KAPPA = DRY_AIR_GAS_CONSTANT / DRY_AIR_HEAT_CAPACITY


@kernel
def cooling_by_motion(
    u: Field,
    v: Field,
    omega: Field,
    temperature: Field,
    slopes: tuple[Field, Field, Field],
    pa: float,
) -> tuple[Field, Field]:
    """V . grad(T) and omega (dT/dp - kappa T / p) in K/day, written over two of the slopes."""
    east, north, down = slopes
    day, adiabat = np.float32(DAY), np.float32(KAPPA / pa)
    for i in range(u.size):
        east[i] = day * (u[i] * east[i] + v[i] * north[i])
    for i in range(u.size):
        down[i] = day * omega[i] * (down[i] - adiabat * temperature[i])
    return east, down


def require(forecast: Forecast, grid: Grid, options: Settings) -> None:
    tendencies.require_steps(forecast, LONGEST_STEP)
    require_derivatives(forecast, grid, options)
    if len(forecast.variables["temperature"]) < 2:
        raise Unavailable("needs temperature on at least 2 levels")


def _cooling(level: float, snapshot: Snapshot) -> Sequence[Field]:

    temperature, u, v, omega = (snapshot.field(name, level) for name in THERMODYNAMIC.inputs)
    down = tendencies.vertical_slope(snapshot, "temperature", level)
    slopes = *snapshot.grid.gradient(temperature), snapshot.grid.blank() if down is None else down
    return cooling_by_motion(u, v, omega, temperature, slopes, 100.0 * level)


def evaluate(snapshot: Snapshot) -> Iterator[Residual | LevelBarrier]:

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


def unforced(sums: Mapping[str, Averages]) -> Doubles:
    return sums["tendency"].rms / (sums["motion"].rms + RADIATION)


def unforced_limit(place: Place) -> float | None:
    return None if place.near_ground or (place.level or 0) < HIGHEST_JUDGED else 2.0


THERMODYNAMIC = Check(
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
            formula=unforced,
            limit=unforced_limit,
        ),
    },
    evaluate=evaluate,
    require=require,
    across_grids="never",
    same_steps=True,
)
