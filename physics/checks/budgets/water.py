"""The mass of vapour: the global integral of q dp / g, whose change is E - P."""

from collections.abc import Iterator

import numpy as np

from wxaudit.physics.checks.budgets import drift
from wxaudit.physics.checks.budgets.columns import Integrand, over_area, over_mass
from wxaudit.physics.checks.contract import (
    Check,
    Measurement,
    Metric,
    Reached,
)
from wxaudit.physics.core.constants import LATENT_HEAT
from wxaudit.physics.core.settings import Settings
from wxaudit.physics.forecast.model import Forecast
from wxaudit.physics.grids.grid import Grid
from wxaudit.physics.snapshot.snapshot import Snapshot

HUMID_UP_TO = 500  # hPa
BUDGET = drift.Budget(
    "water",
    "The mass of water vapour",
    ["specific_humidity"],
    drift.DriftLimits(warn=0.5, fail=1.0, scatter=4.0, sampling=2.0),
    closure=drift.DriftLimits(warn=2.0, fail=4.0, scatter=2.0, sampling=2.0),
)


def require(forecast: Forecast, grid: Grid, options: Settings) -> None:
    drift.require_globe(grid)
    drift.require_column(forecast, "specific_humidity", HUMID_UP_TO)


def evaluate(snapshot: Snapshot) -> Iterator[Measurement | Reached]:

    def per_day(variable: str) -> tuple[float, float | None]:
        """A global flux in kg, and the hours that it is the mean of."""
        hours = snapshot.forecast.accumulation_hours(variable, snapshot.moment)
        return over_area(snapshot, snapshot.field(variable)) * 24 / (hours or np.nan), hours

    supply = window = None
    if snapshot.has("precipitation", "evaporation"):
        (rain, window), (evaporation, other) = per_day("precipitation"), per_day("evaporation")
        supply = evaporation - rain if window == other else None
    elif snapshot.has("precipitation", "surface_latent_heat"):
        rain, window = per_day("precipitation")
        supply = (
            over_area(snapshot, snapshot.field("surface_latent_heat")) * 86400 / LATENT_HEAT - rain
        )
    (total,) = yield from over_mass(snapshot, [Integrand("specific_humidity")])
    yield from drift.measured_stock(drift.Stock(total, supply, window))


WATER = Check(
    name="water",
    rank=210,
    title="Drift of the water vapour",
    equation="trend of the global integral of q dp / g; with fluxes, its change minus (E - P)",
    citation="After Kasteleyn et al., arXiv:2606.10642",
    inputs=("specific_humidity",),
    metrics={
        "main": Metric("Signed drift of the global total", "%/day", "mean", kind="drift"),
        "budget": Metric("The change that evaporation and rain do not explain", "%/day", "mean"),
        "total": Metric("The global total", "kg", "mean"),
    },
    evaluate=evaluate,
    require=require,
    summarise=lambda measured: drift.summary_of(
        BUDGET, measured, drift.ground_notes(measured.forecast)
    ),
)
