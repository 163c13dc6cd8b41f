"""The mass of vapour: the global integral of q dp / g, whose change is E - P."""

from ...core.constants import LATENT_HEAT
from ...core.limits import WarnFail
from ...core.metrics import Metric
from ...snapshot.snapshot import Dataset, Snapshot
from ..contract import Check, Output
from ..shared.together import together
from . import closing, drift
from .areas import open_budget
from .columns import Integrand, over_area, over_mass

HUMID_UP_TO = 500  # hPa
BUDGET = drift.Budget(
    "water",
    "The mass of water vapour",
    ["specific_humidity"],
    drift.Drift(WarnFail(0.5, 1.0), wobble=4.0, sampling=2.0),
    closure=drift.Drift(WarnFail(2.0, 4.0), wobble=2.0, sampling=2.0),
)


def require(dataset: Dataset) -> None:
    """It needs room for a budget, and the column's content."""
    drift.require_room(dataset)
    drift.require_column(dataset.forecast, "specific_humidity", HUMID_UP_TO)


def _sources(snapshot: Snapshot) -> tuple[dict[str, float], float] | None:
    """Fields with the factors that make E - P in kg/m2 a day, and the hours that they span."""

    def period(variable: str) -> float | None:
        held = snapshot.has(variable)
        return snapshot.forecast.accumulation_hours(variable, snapshot.moment) if held else None

    if not (hours := period("precipitation")):
        return None
    rain = {"precipitation": -24 / hours}
    if snapshot.has("evaporation"):
        return (
            (rain | {"evaporation": 24 / hours}, hours) if period("evaporation") == hours else None
        )
    if snapshot.has("surface_latent_heat"):
        return rain | {"surface_latent_heat": 86400 / LATENT_HEAT}, hours
    return None


def evaluate(snapshot: Snapshot) -> Output:
    """The total of water vapour, in kg: over the globe, in an open area, and in some columns."""
    parts = [open_budget(snapshot, {"specific_humidity": 1.0}, sources=_sources(snapshot))]
    yield from together(parts + [_of_the_globe(snapshot)] * snapshot.grid.is_global)


def _of_the_globe(snapshot: Snapshot) -> Output:
    fluxes, window = _sources(snapshot) or ({}, None)
    supply = sum(factor * over_area(snapshot, snapshot.field(n)) for n, factor in fluxes.items())
    (total,) = yield from over_mass(snapshot, [Integrand("specific_humidity")])
    yield from drift.measured_total(drift.GlobalTotal(total, supply if fluxes else None, window))


WATER = Check(
    name="water",
    rank=210,
    title="Drift of the water vapour",
    equation="trend of the global integral of q dp / g; with fluxes, its change minus (E - P)",
    citation="After Kasteleyn et al., arXiv:2606.10642",
    inputs=("specific_humidity",),
    metrics={
        "main": Metric("Signed drift of the total", "%/day", "mean", kind="drift"),
        "budget": Metric("The change that evaporation and rain do not explain", "%/day", "mean"),
        "total": Metric("The global total", "kg", "mean"),
        **closing.METRICS,
    },
    evaluate=evaluate,
    require=require,
    summarise=lambda measured: drift.summary_of(
        BUDGET, measured, drift.ground_notes(measured.forecast)
    ),
    has_usual_size=False,
)
