"""The rule for variables that must agree: a metric that every sound forecast keeps in a range."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...core.arrays import Mask
from ...core.limits import NEVER, Limits, Numbers, Tolerance, WarnFail
from ..cells import Cells
from ..rules import Rule, Symptom

FEWEST_IN_A_SNAPSHOT = 60  # points
FAILING_CHANGE = 1.5  # times the change that warns
UNLIKE_LENIENCE = 2.0  # another resolution has other terrain, and other errors of differencing
LIKE_OFFSETS = {
    "geopotential": 80.0,
    "temperature": 1.0,
    "t2m": 1.0,
    "mslp": 100.0,
    "surface_pressure": 100.0,
    "orography": 8.0,
}
"""Offsets, in SI, that upset a relation about equally."""


def disagreement(words: str, priority: int = 3, *, of_means: bool = False) -> Symptom:
    """The symptom of variables that contradict each other at scales beyond noise and blur."""
    return Symptom("inconsistency", words, priority, "mean" if of_means else "pattern", True)


def range_rule(
    cells: Cells,
    symptom: Symptom,
    least: Numbers | None = None,
    most: Numbers | None = None,
    *,
    margin: float,
    accuses: tuple[str, ...],
    change: Numbers | None = None,
    holds: Mask | bool = True,
    in_extremes: bool = False,
    in_spin_up: bool = True,
    clears: tuple[str, ...] = (),
    narrow: Callable[[Cells], tuple[str, ...]] = lambda cells: (),
) -> Rule:
    """A value outside `least` to `most` warns, whether or not there is a reference.

    Args:
        margin: How much further out it fails.
        change: How far it may lie from a reference's, a profile's, or its own at the start.
        holds: Where the relation holds. It is not judged where both bounds are NaN.
        in_extremes: Whether it holds in extreme regimes, which select for strong wind or rain.
        in_spin_up: Whether it holds in a run's first hours.
        narrow: Gives the variables to accuse, where the data say better than `accuses`. It is not
            asked about a time series.
    """
    evidence, value = cells.evidence, cells.own.value
    low, high = (np.nan if bound is None else bound for bound in (least, most))
    holds = holds & ~(np.isnan(low) & np.isnan(high)) & (in_extremes | ~cells.extreme)
    holds = holds & (in_spin_up or ~cells.in_spin_up)
    enough = cells.own.points >= FEWEST_IN_A_SNAPSHOT * cells.pooled.snapshots
    holds = holds & enough & ~cells.in_zone("seam")  # which is too narrow to hold weather
    rule = Rule(symptom, holds=holds, always_applies=True, relates=accuses, clears=clears)
    if not holds.any():
        return rule

    def tolerance(size: Numbers) -> Tolerance:
        sizes = WarnFail(size, FAILING_CHANGE * size)
        above, below = (NEVER if bound is None else sizes for bound in (most, least))
        return Tolerance(*above, below=below, difference=True, scatter=0.0)

    if change is not None:
        rule = replace(rule, from_start=tolerance(change), from_profile=tolerance(change))
        if evidence.distrusted.isdisjoint(accuses) and cells.compared:
            change = change * np.where(evidence.unlike, UNLIKE_LENIENCE, 1)
            pair = cells.pair(cells.compared)
            covered = pair.covers & holds
            rule = replace(rule, from_reference=tolerance(change), comparable=covered)
            # What a trusted reference does in the same place is sound there.
            low = np.where(covered, np.minimum(low, pair.theirs - change), low)
            high = np.where(covered, np.maximum(high, pair.theirs + change), high)
    low, high = np.nan_to_num(low, nan=-np.inf), np.nan_to_num(high, nan=np.inf)
    if rule.from_reference or (holds & ((value < low) | (value > high))).any():
        accuses = (not cells.address.along and narrow(cells)) or accuses
        if symptom.aspect == "mean":
            accuses = _offset_variable(cells, accuses) or accuses
    limits = Limits(WarnFail(high, high + margin), WarnFail(low, low - margin))
    return replace(rule, limits=limits, accuses=accuses)


def _offset_variable(cells: Cells, names: tuple[str, ...]) -> tuple[str, ...]:
    """The one variable whose mean is far from the reference's, if there is just one."""
    sizes, address = {}, cells.address
    for name in names:
        levels = [address.level, address.top] if address.level else cells.dataset.levels(name)[:1]
        offsets = [cells.evidence.offsets.get((name, level), np.nan) for level in levels or [None]]
        sizes[name] = np.max(np.abs(offsets)) / LIKE_OFFSETS.get(name, np.nan)
    *others, (largest, name) = sorted((size, name) for name, size in sizes.items())
    return (name,) if largest > 1 and all(largest > 3 * size for size, _ in others) else ()
