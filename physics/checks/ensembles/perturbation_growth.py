"""Difference kinetic energy: var(u) + var(v) across the members, by lead and band."""

from ...core.errors import Unavailable
from ...core.metrics import Metric
from ...snapshot.snapshot import Dataset, Snapshot
from ..contract import Check, LevelBarrier, Measured, Measurement, Output, Summary
from ..shared import tables
from ..shared.balance import require_coriolis
from .growth import differences, summary_of
from .members import members_led_by, require_members

LEVEL = 300  # hPa, where differences are largest


def _source(dataset: Dataset) -> tuple[tuple[str, ...], float | None]:
    """Winds aloft, else the geopotential that implies them, else the 10 m wind."""
    for variables in (("u", "v"), ("geopotential",)):
        if levels := dataset.levels(*variables):
            return variables, tables.nearest_level(levels, LEVEL)
    if dataset.forecast.variables.keys() >= {"u10", "v10"}:
        return ("u10", "v10"), None
    raise Unavailable("needs u and v, geopotential, or u10 and v10")


def require(dataset: Dataset) -> None:
    """It needs members, and a wind or the means to derive one."""
    require_members(dataset)
    if _source(dataset)[0] == ("geopotential",):
        require_coriolis(dataset)


def evaluate(snapshot: Snapshot) -> Output:
    """Once for each start and lead: the variance of the wind across the members."""
    variables, level = _source(snapshot.dataset)
    if members := members_led_by(snapshot, variables, level):
        if level is not None:
            yield LevelBarrier(level)
        if found := differences(snapshot, members, variables, level):
            yield Measurement("differences", found, level)


def summarise(measured: Measured) -> Summary:
    """Judges how that variance grows with lead."""
    if not measured.own:
        raise Unavailable("no start and lead has finite winds from 2 members")
    return summary_of(measured)


PERTURBATION_GROWTH = Check(
    name="perturbation_growth",
    rank=310,
    title="The growth of differences between members",
    equation="var(u) + var(v) across the members, by lead and band",
    citation="Selz and Craig (2023), doi:10.1029/2023GL105747",
    inputs=(),
    metrics={
        "main": Metric("Difference kinetic energy", "m2/s2", "mean", kind="overconfidence"),
        "growth": Metric("That energy at the last lead, over the first that is not zero", "1"),
    },
    evaluate=evaluate,
    require=require,
    summarise=summarise,
)
