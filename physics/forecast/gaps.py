"""Why a stored value is absent, and whether that is damage.

| Absent because | Read as | Damage |
|---|---|---|
| A marker outside `valid_range` | NaN | no |
| A diagnostic has no value at the first step | no field | no |
| A chunk equals a fill value that the variable can take | that value | no |
| A chunk is always absent, or near the ground | NaN | if `snapshot.health` finds a hole |
| Any other chunk, or packed integers, were never written | NaN | yes |
"""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Doubles, Field, Mask
from ..core.variables import CONDENSATE, UNITS
from ..formats.labelled import Variable, numbers
from . import times
from .notes import Notes, listed
from .quantities import CANONICAL_OF, is_state
from .stacks import Labels
from .stored import Stored
from .timeline import TimeIndex
from .vocabulary import stem

DIAGNOSTICS = frozenset(
    {"omega", "u10", "v10", "t2m", "d2m", "mslp", "surface_pressure", *CONDENSATE}
)
"""Variables that a model computes as it steps, and so may lack before its first step."""
NEVER_ZERO = ("mslp", "surface_pressure")
TINY_ALOFT, TINY_ABOVE_HPA = ("specific_humidity", "omega"), 300
NEAR_GROUND_HPA = 950
LEAST_UNWRITTEN = 0.01  # of a field; fewer at the lowest packed integer are its real minimum
MARKERS = 4  # how many different values may stand for "missing" in one field


def _canonical(quantity: str) -> str:
    return CANONICAL_OF.get(quantity, quantity)


def can_be_zero(quantity: str, level: float) -> bool:
    """Whether sound data may hold nothing but zero over a wide area."""
    name = _canonical(quantity)
    is_tiny = name in TINY_ALOFT and level < TINY_ABOVE_HPA
    return is_tiny or name in CONDENSATE or not is_state(quantity)


def valid_range(variable: Variable) -> tuple[float, float] | None:
    """A variable's valid range in unpacked values, whether it is stated packed or not."""
    attrs = variable.attrs
    stated = [attrs[key] for key in ("valid_range", "valid_min", "valid_max") if key in attrs]
    ends = numbers(attrs.get("valid_range"))
    if len(ends) != 2:
        ends = [*numbers(attrs.get("valid_min")), -math.inf][:1]
        ends += [*numbers(attrs.get("valid_max")), math.inf][:1]
    if not stated:
        return None
    if variable.array.dtype.kind in "iu" and np.asarray(stated[0]).dtype.kind in "iu":
        packing = variable.packing
        ends = [end * packing.scale + packing.offset for end in (ends[0] - 0.5, ends[1] + 0.5)]
    return min(ends), max(ends)


def marked_missing(values: Field, low: float, high: float) -> Mask | None:
    """Where a marker lies outside the valid range.

    Values out there that all differ are a stale range or a blow-up, and are left to be judged.
    """
    outside = (values < low) | (values > high)
    if not outside.any():
        return None
    distinct, counts = np.unique(values[outside], return_counts=True)
    return np.isin(values, distinct[counts * MARKERS >= counts.sum()])


def default_fill(variable: Variable, quantity: str) -> float | None:
    """NetCDF's mark of an unwritten packed integer. Rain or humidity may really be that low."""
    has_floor = can_be_zero(quantity, math.inf) or _canonical(quantity) == "specific_humidity"
    return None if has_floor else variable.number("default_fill")


def never_written(stored: NDArray[np.integer], fill: float) -> Mask | None:
    """Where packed integers equal NetCDF's default fill; None if too few do to mean that."""
    unwritten: Mask = stored == fill
    is_wide = np.count_nonzero(unwritten) > max(LEAST_UNWRITTEN * stored.size, MARKERS)
    return unwritten if is_wide else None


def without_lost_fields(
    labels: Labels, absent: Doubles, variable: Variable, quantity: str, notes: Notes
) -> Labels:
    """The labels of the fields that have any chunk stored. Lost chunks are reported.

    `absent` is the share of each field's chunks that are not stored.
    """
    name, levels = _canonical(quantity), labels["level"]
    is_first = labels["valid"] == np.fmin.reduce(labels["valid"])
    too_early = is_first & (absent == 1) & (name in DIAGNOSTICS and not is_first.all())
    masked = np.zeros(labels.size, bool)
    for level in np.unique(levels[absent > 0]):
        shares = absent[levels == level]
        is_steady = shares.size > 1 and np.ptp(shares) == 0 and shares[0] < 1
        masked[levels == level] = is_steady or (level >= NEAR_GROUND_HPA and shares.max() < 1)
    if masked.any():
        notes.assume(
            f"Chunks of '{stem(variable.name)}' that are absent at every time, or near the ground, "
            "are read as masked."
        )
    if (lost := (absent > 0) & ~too_early & ~masked).any():
        when = [times.to_datetime(t) for t in labels["valid"][lost][:500] if abs(t) < 1e10]
        notes.report(
            f"{variable.file}: chunks of '{stem(variable.name)}' are missing or were never "
            f"written{' at ' + listed(when, 3) if when else ''}.",
            *([name] if name in UNITS else []),
        )
    return labels[absent < 1]


def drop_empty_first_steps(states: Mapping[str, Stored], timeline: TimeIndex, notes: Notes) -> None:
    """Marks as absent the diagnostics that are all NaN, or all zero, before a model has stepped."""
    runs = [
        run for run in timeline.runs() if len(run) > 1 and not timeline.moments[run[0]].lead_hours
    ]
    for quantity, stored in states.items():
        name = _canonical(quantity)
        if name not in DIAGNOSTICS or not runs:
            continue
        zero_counts = name not in NEVER_ZERO and name not in CONDENSATE
        if _is_empty(stored, runs[0][0], zero_counts) and not _is_empty(
            stored, runs[0][1], zero_counts
        ):
            stored.present[[run[0] for run in runs if _is_empty(stored, run[0], zero_counts)]] = (
                False
            )
            notes.assume(f"{name} has no value at the first step, as is usual for a diagnostic.")


def _is_empty(stored: Stored, moment: int, zero_counts: bool) -> bool:
    held = [level for level in stored.levels if stored.has(moment, level)]
    for level in held:
        values = stored.read(moment, level)
        zero = np.float32(stored.origin(moment, level).units.offset)
        if not (np.isnan(values) | (zero_counts & (values == zero))).all():
            return False
    return bool(held)
