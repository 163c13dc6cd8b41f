"""The mass of dry air: the global integral of (p_s - integral of q dp) / g."""

from collections.abc import Collection, Iterator

from ...core.constants import GRAVITY
from ...core.errors import Unavailable
from ...core.settings import Settings
from ...forecast.model import Forecast
from ...grids.grid import Grid
from ...snapshot.snapshot import Snapshot
from ..contract import (
    Check,
    LevelBarrier,
    Measured,
    Measurement,
    Metric,
    Summary,
)
from . import closing, drift
from .areas import AIR, open_budget
from .columns import (
    Integrand,
    over_area,
    over_mass,
    surface_pressure,
    together,
)

LIMITS = drift.DriftLimits(warn=0.02, fail=0.04, scatter=0.01, sampling=0.04)
FROM_SEA_LEVEL = LIMITS.widened(0.014, scatter=0.03)
HUMID_UP_TO = 500  # hPa


def require(forecast: Forecast, grid: Grid, options: Settings) -> None:
    drift.require_room(forecast, grid)
    if forecast.variables.keys().isdisjoint({"surface_pressure", "mslp"}):
        raise Unavailable("needs surface_pressure or mslp")


def evaluate(snapshot: Snapshot) -> Iterator[Measurement | LevelBarrier]:

    if snapshot.ground is None or not snapshot.has(_pressure(snapshot.forecast)):
        return
    is_humid = drift.spans_column(snapshot.forecast, "specific_humidity", HUMID_UP_TO)
    terms = {"specific_humidity": -1.0} if is_humid else {}
    parts = [open_budget(snapshot, {AIR: 1.0} | terms)]
    yield from together(parts + [_of_the_globe(snapshot, terms)] * snapshot.grid.is_global)


def _of_the_globe(
    snapshot: Snapshot, terms: Collection[str]
) -> Iterator[Measurement | LevelBarrier]:
    vapour = yield from over_mass(snapshot, [Integrand(name) for name in terms])
    total = over_area(snapshot, surface_pressure(snapshot)) / GRAVITY - sum(vapour)
    yield from drift.measured_stock(drift.Stock(total))


def _pressure(forecast: Forecast) -> str:
    return "surface_pressure" if "surface_pressure" in forecast.variables else "mslp"


def summarise(measured: Measured) -> Summary:
    forecast, notes = measured.forecast, drift.ground_notes(measured.forecast)
    limits = FROM_SEA_LEVEL if notes else LIMITS
    if not drift.spans_column(forecast, "specific_humidity", HUMID_UP_TO):
        notes.append("Without humidity through the column, dry_mass takes q = 0.")
    budget = drift.Budget("dry_mass", "The mass of dry air", [_pressure(forecast)], limits)
    return drift.summary_of(budget, measured, notes)


DRY_MASS = Check(
    name="dry_mass",
    rank=200,
    title="Drift of the dry-air mass",
    equation="trend of the global integral of (p_s - integral of q dp) / g",
    citation="After Kasteleyn et al., arXiv:2606.10642",
    inputs=(),
    metrics={
        "main": Metric("Signed drift of the total", "%/day", "mean", kind="drift"),
        "total": Metric("The global total", "kg", "mean"),
        **closing.METRICS,
    },
    evaluate=evaluate,
    require=require,
    summarise=summarise,
    has_usual_size=False,
)
