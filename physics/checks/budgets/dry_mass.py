"""The mass of dry air: the global integral of (p_s - integral of q dp) / g."""

from collections.abc import Collection

from ...core.constants import GRAVITY
from ...core.errors import Unavailable
from ...core.limits import WarnFail
from ...core.metrics import Metric
from ...forecast.model import Forecast
from ...snapshot.snapshot import Dataset, Snapshot
from ..contract import Check, Measured, Output, Summary
from ..shared.together import together
from . import closing, drift
from .areas import AIR, open_budget
from .columns import (
    Integrand,
    over_area,
    over_mass,
    surface_pressure,
)

LIMITS = drift.Drift(WarnFail(0.02, 0.04), wobble=0.01, sampling=0.04)
FROM_SEA_LEVEL = drift.Drift(WarnFail(0.034, 0.054), wobble=0.03, sampling=0.04)  # a false 0.014
HUMID_UP_TO = 500  # hPa


def require(dataset: Dataset) -> None:
    """It needs room for a budget, and the column's content."""
    drift.require_room(dataset)
    if dataset.forecast.variables.keys().isdisjoint({"surface_pressure", "mslp"}):
        raise Unavailable("needs surface_pressure or mslp")


def evaluate(snapshot: Snapshot) -> Output:
    """The total of dry air, in kg: over the globe, in an open area, and in some columns."""
    if snapshot.ground is None or not snapshot.has(_pressure(snapshot.forecast)):
        return
    is_humid = drift.spans_column(snapshot.forecast, "specific_humidity", HUMID_UP_TO)
    terms = {"specific_humidity": -1.0} if is_humid else {}
    parts = [open_budget(snapshot, {AIR: 1.0} | terms)]
    yield from together(parts + [_of_the_globe(snapshot, terms)] * snapshot.grid.is_global)


def _of_the_globe(snapshot: Snapshot, terms: Collection[str]) -> Output:
    vapour = yield from over_mass(snapshot, [Integrand(name) for name in terms])
    total = over_area(snapshot, surface_pressure(snapshot)) / GRAVITY - sum(vapour)
    yield from drift.measured_total(drift.GlobalTotal(total))


def _pressure(forecast: Forecast) -> str:
    return "surface_pressure" if "surface_pressure" in forecast.variables else "mslp"


def summarise(measured: Measured) -> Summary:
    """Judges the drift, and says what was assumed."""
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
    also_uses=("specific_humidity",),
    require=require,
    summarise=summarise,
    has_usual_size=False,
)
