"""Total energy: the global integral of (cp T + L q + |V|^2 / 2 + Phi_s) dp / g."""

from ...core.constants import DRY_AIR_HEAT_CAPACITY, LATENT_HEAT
from ...core.limits import WarnFail
from ...core.metrics import Metric
from ...forecast.model import Forecast
from ...snapshot.snapshot import Dataset, Snapshot
from ..contract import Check, Measured, Output, Summary
from ..shared.together import together
from . import closing, drift
from .areas import open_budget
from .columns import (
    Integrand,
    over_area,
    over_mass,
    surface_pressure,
)

COLUMN_UP_TO = 300  # hPa
BUDGET = drift.Budget(
    "energy",
    "The total energy",
    ["temperature"],
    drift.Drift(WarnFail(0.05, 0.1), wobble=0.15, sampling=0.1),
    closure=drift.Drift(WarnFail(0.05, 0.1), wobble=0.1, sampling=0.1),
)
# Each variable's factor in the energy of a kilogram, and the level that it must reach up to.
TERMS = {
    "temperature": (DRY_AIR_HEAT_CAPACITY, COLUMN_UP_TO),
    "specific_humidity": (LATENT_HEAT, 500),
    "u": (0.5, COLUMN_UP_TO),
    "v": (0.5, COLUMN_UP_TO),
}
FLUX_SIGNS = {
    "top_net_radiation": 1,
    "surface_net_radiation": -1,
    "surface_sensible_heat": 1,
    "surface_latent_heat": 1,
}


def require(dataset: Dataset) -> None:
    """It needs room for a budget, and the column's content."""
    drift.require_room(dataset)
    drift.require_column(dataset.forecast, "temperature", COLUMN_UP_TO)


def _present(forecast: Forecast) -> list[str]:
    return [name for name, (_, up_to) in TERMS.items() if drift.spans_column(forecast, name, up_to)]


def evaluate(snapshot: Snapshot) -> Output:
    """The total of energy, in J: over the globe, in an open area, and in some columns."""
    names = _present(snapshot.forecast)
    fluxes = {name: 86400.0 * sign for name, sign in FLUX_SIGNS.items()}
    sources = (fluxes, None) if snapshot.has(*fluxes) else None
    parts = [open_budget(snapshot, {name: TERMS[name][0] for name in names}, sources=sources)]
    of_the_globe = _of_the_globe(snapshot, names, fluxes if sources else {})
    yield from together(parts + [of_the_globe] * snapshot.grid.is_global)


def _of_the_globe(snapshot: Snapshot, names: list[str], fluxes: dict[str, float]) -> Output:
    total = 0.0
    if (terrain := snapshot.terrain_height()) is not None:
        total = over_area(snapshot, terrain * surface_pressure(snapshot))
    supply = sum(factor * over_area(snapshot, snapshot.field(n)) for n, factor in fluxes.items())
    integrals = yield from over_mass(snapshot, [Integrand(name, name in "uv") for name in names])
    total += sum(TERMS[name][0] * integral for name, integral in zip(names, integrals, strict=True))
    yield from drift.measured_total(drift.GlobalTotal(total, supply if fluxes else None))


def summarise(measured: Measured) -> Summary:
    """Judges the drift, and says what was assumed."""
    forecast, notes = measured.forecast, drift.ground_notes(measured.forecast)
    if lacking := [name for name in TERMS if name not in _present(forecast)]:
        notes.append(f"For want of a whole column, energy takes {', '.join(lacking)} as 0.")
    if "orography" not in forecast.variables:
        height = "from surface pressure" if "surface_pressure" in forecast.variables else "as 0"
        notes.append(f"Without orography, energy takes the height of the ground {height}.")
    return drift.summary_of(BUDGET, measured, notes)


ENERGY = Check(
    name="energy",
    rank=220,
    title="Drift of the total energy",
    equation="trend of the global integral of (cp T + L q + |V|^2 / 2 + Phi_s) dp / g",
    citation="After Kasteleyn et al., arXiv:2606.10642",
    inputs=("temperature",),
    metrics={
        "main": Metric("Signed drift of the total", "%/day", "mean", kind="drift"),
        "budget": Metric(
            "The change that radiation and surface fluxes do not explain", "%/day", "mean"
        ),
        "total": Metric("The global total", "J", "mean"),
        **closing.METRICS,
    },
    evaluate=evaluate,
    also_uses=("specific_humidity",),
    require=require,
    summarise=summarise,
    has_usual_size=False,
)
