from collections.abc import Iterator
from math import log

from wxaudit.physics.checks.contract import Check, Metric, Residual, Tolerance
from wxaudit.physics.checks.shared.limits import hydrostatic_limit
from wxaudit.physics.core.constants import DRY_AIR_GAS_CONSTANT
from wxaudit.physics.core.errors import Unavailable
from wxaudit.physics.core.pointwise import weighted_sum
from wxaudit.physics.core.settings import Settings
from wxaudit.physics.forecast.model import Forecast
from wxaudit.physics.grids.grid import Grid
from wxaudit.physics.snapshot.snapshot import Snapshot


def require(forecast: Forecast, grid: Grid, options: Settings) -> None:
    if "geopotential" in forecast.derived:
        raise Unavailable(
            "geopotential was itself derived hydrostatically, so the check would be circular; "
            "send the model's own geopotential"
        )


def evaluate(snapshot: Snapshot) -> Iterator[Residual]:
    """The mean Tv that a layer's thickness implies, minus the model's."""

    for bottom, top in snapshot.layers("geopotential", "temperature"):
        temperature = snapshot.layer_temperature(bottom, top)
        kelvins = 1 / (DRY_AIR_GAS_CONSTANT * log(bottom / top))
        residual = weighted_sum(
            (kelvins, snapshot.field("geopotential", top)),
            (-kelvins, snapshot.field("geopotential", bottom)),
            (-1, temperature),
        )
        yield Residual((residual,), bottom, top, parts={"relative": (residual / temperature,)})


HYDROSTATIC = Check(
    name="hydrostatic",
    rank=10,
    title="Hydrostatic imbalance",
    equation="(Phi_top - Phi_bottom) / (Rd ln(p_bottom / p_top)) - (Tv_bottom + Tv_top) / 2",
    citation="The hypsometric equation; used as an audit by Pasquini et al., arXiv:2604.01454",
    inputs=("geopotential", "temperature"),
    fewest_levels=2,
    metrics={
        "main": Metric(
            "Temperature implied by a layer's thickness, minus the model's",
            "K",
            tolerance=Tolerance(warn=1.6, fail=2.5, floor=0.4),
            limit=hydrostatic_limit,
        ),
        "relative": Metric("Error of the thickness, relative to the hypsometric one", "1"),
    },
    evaluate=evaluate,
    require=require,
    banded=True,
)
