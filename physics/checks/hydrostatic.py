"""Hydrostatic balance: a layer must be as thick as its temperature says.

Its RMS is judged layer by layer. Its signed mean is judged more tightly, if most layers share it.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..core.arrays import Mask
from ..core.constants import STANDARD_TEMPERATURE, VIRTUAL_TEMPERATURE_FACTOR
from ..core.errors import Unavailable
from ..core.limits import Limits, Tolerance, WarnFail
from ..core.memory import Cache
from ..core.metrics import Metric
from ..core.words import number
from ..equations.hydrostatics import hydrostatic_residual
from ..snapshot.snapshot import Dataset, Snapshot
from ..statistics.estimates import PairedEstimate
from ..statistics.totals import TIME_AXES
from .cells import FEWEST_IN_A_CELL, Cells
from .contract import Check, Output, Residual, always
from .residuals import residual_rule
from .rules import REGIME_ALL, WHOLE, Rule, Symptom
from .shared.balance import HIGHEST_JUDGED

# The limit of the RMS is the sum of these, in K.
UNKNOWN_HUMIDITY = 3.0  # what tropical air adds to Tv at 850 hPa
SURFACE_INVERSION = 3.0  # near the ground
SHARP_TROPOPAUSE = 14.0  # for each unit of ln p: the trapezoid rule's error, and half again

# The limit of the mean, in K: twice what the curvature of a tropospheric profile gives.
THINNEST_LAYER, FOR_EACH_LOG_P = 0.6, 2.0
DEEP_LAYER, MORE_FOR_EACH_LOG_P = 0.35, 8.0  # beyond that depth in ln p, it rises so much faster
MORE_ALOFT = 0.4  # where layers may hold the tropopause
TROPOSPHERE_TOP, HIGHEST_MEAN = 300, 100  # hPa
DEEPEST_MEAN, DEEPEST_MEAN_ALOFT = 0.7, 0.25  # in ln p

SHIFT = Tolerance(0.5, 1.0, difference=True).both_ways()  # K, of the mean from a sound one
MOVES_WITH_TROPOPAUSE = 0.15  # of the reference's RMS; the mean is large there, and moves with it
SCATTER, SCATTER_SHARE = 0.2, 0.3  # of the mean between weather systems: K, and share of the RMS
KELVINS_PER_HUMIDITY = VIRTUAL_TEMPERATURE_FACTOR * STANDARD_TEMPERATURE
BIAS = Symptom(
    "bias",
    "Layers are too ${thin|thick} for their temperature$where: the mean hydrostatic residual$at is "
    "$measure.",
    priority=4,
    aspect="mean",
    large_scale=True,
)
_biased_columns = Cache(np.inf)


def require(dataset: Dataset) -> None:
    """The heights must be the model's own."""
    if "geopotential" in dataset.forecast.derived:
        raise Unavailable(
            "geopotential was itself derived hydrostatically, so the check would be circular; "
            "send the model's own geopotential"
        )


def evaluate(snapshot: Snapshot) -> Output:
    """The hydrostatic residual of each layer, in K and as a share of its temperature."""
    for bottom, top in snapshot.layers("geopotential", "temperature"):
        yield _residual(snapshot, bottom, top)


def _residual(snapshot: Snapshot, bottom: float, top: float) -> Residual:
    temperature = snapshot.layer_temperature(bottom, top)
    heights = snapshot.field("geopotential", bottom), snapshot.field("geopotential", top)
    residual = hydrostatic_residual(heights, temperature, bottom, top)
    return Residual((residual,), bottom, top, parts={"relative": (residual / temperature,)})


def rules(cells: Cells) -> Iterator[Rule]:
    """One rule for the RMS in each band, and one for the signed mean."""
    if cells.metric != "main":
        return
    limit = UNKNOWN_HUMIDITY + SURFACE_INVERSION * cells.near_ground
    limit += SHARP_TROPOPAUSE * cells.depth
    limit = limit if cells.band == "all" and cells.top >= HIGHEST_JUDGED else np.nan
    tolerance = Tolerance(warn=1.6, fail=2.5, floor=0.4)
    rule = residual_rule(cells, tolerance, limit, clears=("geopotential", "temperature"))
    yield replace(rule, is_law=True)
    if cells.band == "all":
        yield _mean_rule(cells)


def _mean_range(cells: Cells) -> tuple[float, float] | None:
    """The least and greatest mean in K, for a thin layer of the free troposphere."""
    aloft = cells.top < TROPOSPHERE_TOP
    deepest = DEEPEST_MEAN_ALOFT if aloft else DEEPEST_MEAN
    if cells.top < HIGHEST_MEAN or cells.depth >= deepest or cells.near_ground:
        return None
    if cells.evidence.own(cells.address) is None:
        return None
    limit = THINNEST_LAYER + FOR_EACH_LOG_P * cells.depth + MORE_ALOFT * aloft
    limit += MORE_FOR_EACH_LOG_P * max(0, cells.depth - DEEP_LAYER)
    dry = "specific_humidity" not in cells.dataset.forecast.variables
    return -limit, limit + dry * UNKNOWN_HUMIDITY * (cells.level / 850) ** 3


def _is_biased(column: list[Cells]) -> Mask:
    """By zone: whether half the layers are off the same way, as a wrong temperature makes them."""
    votes, layers = [], np.zeros(1)
    for layer in column:
        if ends := _mean_range(layer):  # one vote beyond its limit, and two beyond twice that
            mean = layer.own.mean[REGIME_ALL]
            layers = layers + np.isfinite(layer.own.coverage[REGIME_ALL])  # those that it has
            votes.append(np.clip(np.trunc(mean / np.where(mean > 0, ends[1], -ends[0])), -2, 2))
    return np.asarray(np.abs(np.nansum(votes, axis=0)) >= np.maximum(2, layers / 2))


def _mean_rule(cells: Cells) -> Rule:
    holds = cells.own.points >= FEWEST_IN_A_CELL
    rule = Rule(BIAS, holds=holds, reads="mean", from_profile=SHIFT, clears=("temperature",))
    if ends := _mean_range(cells):
        biased = _biased_columns.get_or_compute(
            cells.evidence, cells.address.times, lambda: _is_biased(cells.column())
        )
        least, most = (np.where(biased, end, end * np.inf) for end in ends)
        rule = replace(rule, limits=Limits(WarnFail(most, most), WarnFail(least, least)))
    if not (both := cells.compared):
        return rule
    rms = both.reference.value
    warn, fail = (size + MOVES_WITH_TROPOPAUSE * rms for size in SHIFT.above)
    shift = Tolerance(
        warn, fail, difference=True, scatter=SCATTER + SCATTER_SHARE * rms, gross=fail
    )

    def undo(cell: tuple[int, int], ours: float, theirs: float) -> tuple[str, float]:
        square = both.forecast.value.item(cell) ** 2 - ours**2 + theirs**2
        return f"Removing the offset of {number(abs(ours - theirs))} K", square

    rule = replace(rule, from_reference=shift.both_ways(), comparable=True)
    return replace(rule, undo=undo, accuses=_culprit(cells, both))


def _culprit(cells: Cells, both: PairedEstimate) -> tuple[str] | None:
    """Temperature or humidity, if its offset from the reference explains the shift; else height."""
    offsets, ends = cells.evidence.offsets, (cells.level, cells.top)
    is_known = all(("temperature", level) in offsets for level in ends)
    if not is_known or cells.address.axes & TIME_AXES:
        return None
    shift = abs(both.forecast.mean[WHOLE, WHOLE] - both.reference.mean[WHOLE, WHOLE])
    if not shift > SHIFT.warn:
        return None
    for name, kelvins in (("temperature", 1), ("specific_humidity", KELVINS_PER_HUMIDITY)):
        if kelvins * abs(sum(offsets.get((name, level), 0) for level in ends)) > shift:
            return (name,)
    return ("geopotential",)


HYDROSTATIC = Check(
    name="hydrostatic",
    rank=10,
    title="Hydrostatic imbalance",
    equation="(Phi_top - Phi_bottom) / (Rd ln(p_bottom / p_top)) - (Tv_bottom + Tv_top) / 2",
    citation="The hypsometric equation; used as an audit by Pasquini et al., arXiv:2604.01454",
    inputs=("geopotential", "temperature"),
    fewest_levels=2,
    metrics={
        "main": Metric("Temperature implied by a layer's thickness, minus the model's", "K"),
        "relative": Metric("Error of the thickness, relative to the hypsometric one", "1"),
    },
    evaluate=evaluate,
    stacks=always,
    is_balance=True,
    also_uses=("specific_humidity",),
    rules=rules,
    require=require,
    banded=True,
    feels_offsets=True,
)
