"""Hydrostatic balance: (Phi_top - Phi_bottom) / (Rd ln(p_bottom / p_top)) = mean Tv.

The residual is the temperature that a layer's thickness implies, minus the model's.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from math import log

import numpy as np

from ..core.constants import DRY_AIR_GAS_CONSTANT
from ..core.errors import Unavailable
from ..core.pointwise import weighted_sum
from ..core.settings import Settings
from ..core.words import number
from ..forecast.model import Forecast
from ..grids.grid import Grid
from ..snapshot.snapshot import Snapshot
from ..statistics.totals import TIME_AXES, Address
from .contract import Check, Metric, Place, Residual, Tolerance
from .evidence import FEWEST_POINTS, Evidence
from .readings import Allowance, Limits, Reading, Symptom, WarnFail
from .shared.limits import (
    HIGHEST_JUDGED,
    log_depth,
)

UNKNOWN_HUMIDITY = 3.0  # K, what tropical air adds to Tv at 850 hPa
SURFACE_INVERSION = 3.0  # K
SHARP_TROPOPAUSE = 14.0  # K for each unit of ln p: the trapezoid rule's error, and half again
SHIFT = WarnFail(0.5, 1.0)  # K, of the mean from the reference's
USUAL = Allowance(SHIFT, SHIFT, ratios=False)
MOVES_WITH_TROPOPAUSE = 0.15  # of the reference's RMS; the mean is large there, and moves with it
BETWEEN_SYSTEMS = 0.2, 0.3  # of the mean: in K, and as a share of the RMS
TROPOSPHERE_TOP, HIGHEST_VOTING = 300, 100  # hPa
DEEPEST_VOTING = 0.7, 0.25  # in ln p, below and above that top
CURVATURE = 0.6, 2.0  # K, and K for each unit of ln p: twice what a tropospheric profile gives
DEEP_LAYER = 0.35, 8.0  # from this depth, the limit rises by so many more K for each unit
ALOFT = 0.4  # K more, where layers may hold the tropopause
_WORDS = (
    "Layers are too {} for their temperature$where: the mean hydrostatic residual$at is $measure."
)
THICK, THIN = (Symptom("bias", _WORDS.format(side), "mean", 4, True) for side in ("thick", "thin"))


def require(forecast: Forecast, grid: Grid, options: Settings) -> None:
    if "geopotential" in forecast.derived:
        raise Unavailable(
            "geopotential was itself derived hydrostatically, so the check would be circular; "
            "send the model's own geopotential"
        )


def evaluate(snapshot: Snapshot) -> Iterator[Residual]:
    """The mean Tv that a layer's thickness implies, minus the model's."""

    for bottom, top in snapshot.layers("geopotential", "temperature"):
        yield _residual(snapshot, bottom, top)


def _residual(snapshot: Snapshot, bottom: float, top: float) -> Residual:
    temperature = snapshot.layer_temperature(bottom, top)
    kelvins = 1 / (DRY_AIR_GAS_CONSTANT * log(bottom / top))
    residual = weighted_sum(
        (kelvins, snapshot.field("geopotential", top)),
        (-kelvins, snapshot.field("geopotential", bottom)),
        (-1, temperature),
    )
    return Residual((residual,), bottom, top, parts={"relative": (residual / temperature,)})


def hydrostatic_limit(place: Place) -> float | None:
    if place.band != "all" or (place.top or 0) < HIGHEST_JUDGED:
        return None
    inversion = SURFACE_INVERSION * place.near_ground
    return UNKNOWN_HUMIDITY + inversion + SHARP_TROPOPAUSE * log_depth(place)


def _mean_limits(evidence: Evidence, address: Address) -> tuple[float, float] | None:
    """Below and above, for a thin layer of the free troposphere."""
    bottom, top = address.level or 1, address.top or 1
    depth, aloft = log(bottom / top), top < TROPOSPHERE_TOP
    if top < HIGHEST_VOTING or depth >= DEEPEST_VOTING[aloft] or evidence.near_ground(address):
        return None
    limit = CURVATURE[0] + CURVATURE[1] * depth + ALOFT * aloft
    limit += DEEP_LAYER[1] * max(0, depth - DEEP_LAYER[0])
    dry = "specific_humidity" not in evidence.dataset.forecast.variables
    return -limit, limit + dry * UNKNOWN_HUMIDITY * (bottom / 850) ** 3


def read(evidence: Evidence) -> Iterator[Reading]:
    """The signed mean. A wrong temperature shifts every layer the same way, so the layers vote."""
    columns = defaultdict(list)
    for address in evidence.addresses("hydrostatic"):
        columns[address.when].append(
            (address, evidence.own(address), _mean_limits(evidence, address))
        )
    for layers in columns.values():
        # In each zone, a layer votes once if it is beyond its limit, and twice if beyond twice
        # that.
        votes = [
            np.clip(np.trunc(own.mean[0] / np.where(own.mean[0] > 0, ends[1], -ends[0])), -2, 2)
            for _, own, ends in layers
            if own and ends
        ]
        biased = np.abs(np.nansum(votes, axis=0)) >= max(2, len(votes) / 2)
        for address, own, ends in layers:
            mean = np.where(own.points >= FEWEST_POINTS, own.mean, np.nan) if own else np.nan
            reading = Reading(
                address, mean, THICK, THIN, vouches=("temperature",), from_profile=USUAL
            )
            if own and ends:
                below, above = (np.where(biased, end, end * np.inf) for end in ends)
                reading = replace(
                    reading, limits=Limits(WarnFail(above, above), WarnFail(below, below))
                )
            yield _with_reference(evidence, reading)


def _with_reference(evidence: Evidence, reading: Reading) -> Reading:
    address = reading.address
    if not (both := evidence.comparison(address)):
        return reading
    pair = evidence.pair(address, both, both.mean_difference_error)
    pair = replace(pair, ours=both.forecast.mean, theirs=both.reference.mean)
    steps = WarnFail(*(step + MOVES_WITH_TROPOPAUSE * both.reference.value for step in SHIFT))
    scatter = BETWEEN_SYSTEMS[0] + BETWEEN_SYSTEMS[1] * both.reference.value
    allowance = Allowance(steps, steps, ratios=False, scatter=scatter, gross=steps.fail)

    def undo(cell: tuple[int, int], ours: float, theirs: float) -> tuple[str, float]:
        square = both.forecast.value.item(cell) ** 2 - ours**2 + theirs**2
        return f"Removing the offset of {number(abs(ours - theirs))} K", square

    # The one of the two that is itself off against the reference.
    suspects = None
    warmth = [
        evidence.offsets.get(("temperature", level)) for level in (address.level, address.top)
    ]
    if warmth[0] is not None and warmth[1] is not None and not address.axes & TIME_AXES:
        shift = both.forecast.mean[0, 0] - both.reference.mean[0, 0]
        warm = abs(warmth[0] + warmth[1]) > abs(shift)
        suspects = ("temperature" if warm else "geopotential",) if abs(shift) > SHIFT.warn else None
    return replace(reading, pair=pair, from_reference=allowance, undo=undo, suspects=suspects)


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
            vouches=("geopotential", "temperature"),
        ),
        "relative": Metric("Error of the thickness, relative to the hypsometric one", "1"),
    },
    evaluate=evaluate,
    require=require,
    banded=True,
    read=read,
    feels_offsets=True,
)
