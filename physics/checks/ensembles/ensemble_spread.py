"""Spread against error: sqrt((M + 1) / M x variance of M members) / RMSE of their mean."""

from collections.abc import Sequence

from ...core.errors import Unavailable
from ...core.metrics import Metric
from ...snapshot.snapshot import Dataset, Snapshot
from ..contract import Check, Measured, Measurement, Output, Summary
from .members import members_led_by, require_members
from .reliability import spread_sums, summary_of

ALOFT = {"geopotential": 500, "temperature": 850, "u": 250, "v": 250}  # each at its nearest level
AT_THE_SURFACE = ("mslp", "t2m", "u10", "v10")


def require(dataset: Dataset) -> None:
    """It needs members, and a variable whose spread is judged."""
    require_members(dataset)
    if dataset.forecast.variables.keys().isdisjoint({*ALOFT, *AT_THE_SURFACE}):
        raise Unavailable(f"needs one of {', '.join((*ALOFT, *AT_THE_SURFACE))}")


def evaluate(snapshot: Snapshot) -> Output:
    """Once for each start and lead: the members' spread and their mean's error."""
    for variable in (*ALOFT, *AT_THE_SURFACE):
        levels: Sequence[float | None] = [None]
        if variable in ALOFT:
            levels = sorted(
                snapshot.dataset.levels(variable), key=lambda p: abs(p - ALOFT[variable])
            )
        for level in levels:
            members = members_led_by(snapshot, [variable], level)
            if members and (truth := snapshot.truth(variable, level)) is not None:
                if sums := spread_sums(snapshot, members, variable, level, truth):
                    yield Measurement(variable, sums, level)
                break


def summarise(measured: Measured) -> Summary:
    """Judges the spread against the error."""
    if not measured.own:
        raise Unavailable(
            f"the truth shares none of {', '.join((*ALOFT, *AT_THE_SURFACE))} with the ensemble"
        )
    return summary_of(measured)


ENSEMBLE_SPREAD = Check(
    name="ensemble_spread",
    rank=300,
    title="The ensemble's spread",
    equation="sqrt((M + 1) / M x mean variance of M members) / RMSE of their mean",
    citation="Fortin et al. (2014), doi:10.1175/JHM-D-14-0008.1",
    inputs=(),
    metrics={
        "main": Metric(
            "Spread over the error of the mean; 1 if reliable", "1", kind="overconfidence"
        ),
        "spread": Metric("The spread, corrected for the ensemble's size", None),
        "error": Metric("RMSE of the ensemble mean", None),
        "outliers": Metric("Share where the truth lies outside all members", "1", "mean"),
    },
    evaluate=evaluate,
    require=require,
    summarise=summarise,
    needs_truth=True,
)
