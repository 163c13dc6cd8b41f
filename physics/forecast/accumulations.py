"""Totals over one step, from totals since the start, buckets, means and rates."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..core.arrays import Doubles, Field
from ..core.read_options import ReadOptions
from .fields import SINGLE, Fields
from .notes import Notes
from .quantities import RAINS, Meaning
from .stored import Stored
from .timeline import TimeIndex
from .times import HOUR

BUCKET = 6 * HOUR  # NCEP empties its totals this often
MAX_DECREASE_SHARE = 0.1  # of the growth in a running total; in totals of one step it is near 1
SURE_DECREASE_SHARE = 0.02  # few enough to overrule a label
LEAST_CHANGE = 0.05  # of the earlier total
MIN_WET_POINTS = 50  # points, to overrule a label


class AccumulatedFields(Fields):
    """Precipitation or a flux as the total over a window up to each moment, or its mean rate."""

    def __init__(self, stored: Stored, since: Doubles, timeline: TimeIndex, as_rate: bool) -> None:
        self._stored, self._as_rate = stored, as_rate
        self._stored_seconds = timeline.valid - since
        self._seconds = self._stored_seconds.copy()
        self._subtracted = np.full(since.size, -1)
        self.levels = (SINGLE,)
        usable = stored.present[:, 0] & ~(self._seconds <= 0)
        for run in timeline.runs():
            held = [moment for moment in run if usable[moment]]
            for earlier, moment in pairwise(held):
                if since[earlier] == since[moment]:
                    self._subtracted[moment] = earlier
                    self._seconds[moment] = timeline.valid[moment] - timeline.valid[earlier]
        if as_rate:  # a budget needs the mean over the whole of each step
            usable &= self._seconds == timeline.valid - _previous_times(timeline)
        for moment in np.flatnonzero(usable & np.isnan(since)).tolist():
            usable[moment] = not stored.origin(moment, SINGLE).units.is_rate
        self.present = usable[:, None]

    def _terms(self, moment: int) -> list[tuple[int, float]]:
        terms = []
        for term, sign in ((moment, 1.0), (int(self._subtracted[moment]), -1.0)):
            if term >= 0:
                is_rate = self._stored.origin(term, SINGLE).units.is_rate
                weight = sign * (self._stored_seconds[term] if is_rate else 1.0)
                terms.append(
                    (term, float(weight / self._seconds[moment] if self._as_rate else weight))
                )
        return terms

    def read(self, moment: int, level: float) -> Field:
        with np.errstate(all="ignore"):
            fields = [
                weight * self._stored.read(term, level) for term, weight in self._terms(moment)
            ]
            return sum(fields[1:], fields[0])

    def precision(self, moment: int, level: float) -> float:
        return sum(abs(w) * self._stored.precision(term, level) for term, w in self._terms(moment))

    def hours(self, moment: int) -> float | None:
        return None if np.isnan(self._seconds[moment]) else float(self._seconds[moment] / HOUR)


def totals(
    stored: Stored, timeline: TimeIndex, options: ReadOptions, notes: Notes, as_rate: bool
) -> AccumulatedFields:
    """A stored flow as totals over each step, or as mean rates if `as_rate`.

    The window that the stored values cover comes from the options, else from the labels unless the
    values rule them out, else from the values.
    """
    since = stored.since.copy()
    if timeline.has_start:
        np.copyto(since, timeline.valid, where=timeline.valid == timeline.start)
    unknown = np.isnan(since) & stored.present[:, 0]
    origin = stored.origin(int(unknown.argmax()), SINGLE) if unknown.any() else stored.origins[-1]
    kind: str | float
    if options.accumulation != "auto" and not origin.units.is_rate:
        unknown[:], kind, reason = True, options.accumulation, "as the options say"
    elif origin.units.is_rate:
        if not unknown.any():
            return AccumulatedFields(stored, since, timeline, as_rate)
        kind, reason = origin.meaning.likely_accumulation, "taking its rate as the mean"
        kind = "step" if isinstance(kind, str) or as_rate else kind
    elif overruled := _window_overruling_label(stored, timeline, origin.meaning, unknown.any()):
        unknown[:], (kind, reason) = True, overruled
    elif not unknown.any():
        return AccumulatedFields(stored, since, timeline, as_rate)
    elif origin.meaning.accumulation is not None:
        kind, reason = origin.meaning.accumulation, "by its name"
    else:
        kind, reason = _window_from_values(
            _changes(stored, timeline), origin.meaning.likely_accumulation
        )
    period = {"start": "since the start", "step": "over one step", "buckets": "in 6-hour buckets"}
    text = period[kind] if isinstance(kind, str) else f"over {kind:g} h"
    notes.assume(f"'{origin.name}' is read as a total {text}, {reason}.")
    if kind == "step" and options.accumulation == "auto" and not origin.units.is_rate:
        notes.assume(
            "One step is taken to be the time between stored fields. If the model's step is "
            "shorter and totals cover only that, set the option accumulation to its hours."
        )
    since[unknown] = _window_starts(kind, timeline)[unknown]
    firsts = [run[0] for run in timeline.runs()]
    if stored.has(firsts[0], SINGLE) and np.isnan(stored.read(firsts[0], SINGLE)).all():
        since[firsts] = timeline.valid[firsts]  # a model diagnoses nothing at its first step
    return AccumulatedFields(stored, since, timeline, as_rate)


def _previous_times(timeline: TimeIndex) -> Doubles:
    """The time of the step before; for the first, as far back as the next step is ahead."""
    previous = np.full(timeline.valid.size, np.nan)
    for run in timeline.runs():
        valid = timeline.valid[run]
        previous[run[1:]] = valid[:-1]
        if len(run) > 1:
            previous[run[0]] = 2 * valid[0] - valid[1]
    return previous


def _window_starts(kind: str | float, timeline: TimeIndex) -> Doubles:
    start, valid = timeline.start, timeline.valid
    if kind == "start":
        return start
    if kind == "buckets":
        return np.asarray(start + np.maximum(np.ceil((valid - start) / BUCKET) - 1, 0) * BUCKET)
    since = _previous_times(timeline) if isinstance(kind, str) else valid - kind * HOUR
    if timeline.has_start:  # nothing fell before the model started
        return np.where((since < start) | (valid == start), valid, since)
    return since


class Change(NamedTuple):
    """How a stored total changes from one step to the next, summed over the points."""

    dips: float
    growth: float
    held: float  # at the earlier step
    wet_points: int
    ends_bucket: bool


def _changes(stored: Stored, timeline: TimeIndex) -> list[Change]:
    """The changes over the longest run's first steps, and where its first buckets would end."""
    run = [moment for moment in max(timeline.runs(), key=len) if stored.has(moment, SINGLE)]
    lead = timeline.valid - timeline.start
    pairs = list(pairwise(run))
    emptied = [pair for pair in pairs if lead[pair[0]] and lead[pair[0]] % BUCKET == 0][:2]

    @lru_cache(maxsize=2)
    def amounts(moment: int) -> Field:
        return np.abs(np.nan_to_num(stored.read(moment, SINGLE), posinf=0, neginf=0))

    changes = []
    for pair in sorted({*pairs[:5], *emptied}):
        earlier, later = map(amounts, pair)
        if earlier.any():
            change = later - earlier
            change[np.abs(change) <= sum(stored.precision(moment, SINGLE) for moment in pair)] = 0
            sums = (
                float(x.sum(dtype=float))
                for x in (-change.clip(max=0), change.clip(min=0), earlier)
            )
            dips, growth, held = sums
            wet, ends_bucket = int(np.count_nonzero(earlier)), bool(lead[pair[0]] % BUCKET == 0)
            changes.append(Change(dips, growth, held, wet, ends_bucket))
    return changes


def _grows(changes: Sequence[Change], max_decrease: float = MAX_DECREASE_SHARE) -> bool | None:
    """Whether the changes are those of a running total; None if too little changes to tell.

    Rounding makes a running total dip at many points, but by little, so it is size that counts.
    """
    dips, growth = sum(c.dips for c in changes), sum(c.growth for c in changes)
    if not any(c.dips + c.growth > LEAST_CHANGE * c.held for c in changes):
        return None
    return dips <= max_decrease * growth


def _window_from_values(changes: list[Change], likely: str | float) -> tuple[str | float, str]:
    grows = _grows(changes)
    if grows is None:
        return likely, "by its producer's habit"
    if grows:
        return "start", "since it never falls"
    within = [change for change in changes if not change.ends_bucket]
    if _grows(within, SURE_DECREASE_SHARE) and not any(
        _grows([c]) for c in changes if c.ends_bucket
    ):
        return "buckets", "since it falls only when one is emptied"
    return "step" if likely == "start" else likely, "since it does not keep growing"


def _window_overruling_label(
    stored: Stored, timeline: TimeIndex, meaning: Meaning, is_by_name: bool
) -> tuple[str, str] | None:
    """The window that rain must have, where its values rule out the one that is stated."""
    if meaning.quantity not in RAINS or (is_by_name and meaning.accumulation is None):
        return None
    if is_by_name:
        is_running, is_windowed = meaning.accumulation == "start", meaning.accumulation != "start"
    else:
        run = [moment for moment in max(timeline.runs(), key=len) if stored.has(moment, SINGLE)]
        beginnings = stored.since[run][stored.since[run] < timeline.valid[run]]
        distinct = np.unique(beginnings).size
        is_running, is_windowed = distinct == 1, distinct == beginnings.size
    changes = [
        change for change in _changes(stored, timeline) if change.wet_points >= MIN_WET_POINTS
    ]
    cure = "whatever it is labelled; the option accumulation overrules this"
    if is_windowed and _grows(changes, SURE_DECREASE_SHARE):
        return "start", f"since it never falls, {cure}"
    # One fall is a fault in a running total, and must reach the checks.
    if (
        is_running
        and len(changes) > 1
        and all(c.dips > max(c.growth, LEAST_CHANGE * c.held) / 3 for c in changes)
    ):
        return "step", f"since it falls at every step, {cure}"
    return None
