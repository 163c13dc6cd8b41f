"""Totals over one step, from totals since the start, buckets, means and rates."""

from itertools import pairwise

import numpy as np

from wxaudit.physics.core.arrays import Doubles, Field
from wxaudit.physics.core.read_options import ReadOptions
from wxaudit.physics.forecast.fields import SINGLE, Fields
from wxaudit.physics.forecast.notes import Notes
from wxaudit.physics.forecast.stored import Stored
from wxaudit.physics.forecast.timeline import Timeline
from wxaudit.physics.forecast.times import HOUR

BUCKET = 6 * HOUR  # NCEP empties its totals this often


class Totals(Fields):
    """What fell or flowed in a window that ends at each moment; or its mean rate."""

    def __init__(self, stored: Stored, since: Doubles, timeline: Timeline, as_rate: bool) -> None:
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
    stored: Stored, timeline: Timeline, options: ReadOptions, notes: Notes, as_rate: bool
) -> Totals:
    since = stored.since.copy()
    if timeline.has_start:
        np.copyto(since, timeline.valid, where=timeline.valid == timeline.start)
    unknown = np.isnan(since) & stored.present[:, 0]
    origin = stored.origin(int(unknown.argmax()), SINGLE) if unknown.any() else stored.origins[-1]
    kind: str | float
    if options.accumulation != "auto" and not origin.units.is_rate:
        unknown[:], kind, reason = True, options.accumulation, "as the options say"
    elif not unknown.any():
        return Totals(stored, since, timeline, as_rate)
    elif origin.units.is_rate:
        kind, reason = "step", "taking its rate as the mean"
    elif origin.meaning.accumulation is not None:
        kind, reason = origin.meaning.accumulation, "by its name"
    elif (grows := _keeps_growing(stored, timeline)) is None:
        kind, reason = origin.meaning.likely_accumulation, "by its producer's habit"
    elif grows:
        kind, reason = "start", "since it never falls"
    else:
        kind = origin.meaning.likely_accumulation
        kind, reason = "step" if kind == "start" else kind, "since it does not keep growing"
    period = {"start": "since the start", "step": "over one step", "buckets": "in 6-hour buckets"}
    text = period[kind] if isinstance(kind, str) else f"over {kind:g} h"
    notes.assume(f"'{origin.name}' is read as a total {text}, {reason}.")
    since[unknown] = _beginnings(kind, timeline)[unknown]
    firsts = [run[0] for run in timeline.runs()]
    if stored.has(firsts[0], SINGLE) and np.isnan(stored.read(firsts[0], SINGLE)).all():
        since[firsts] = timeline.valid[firsts]  # a model diagnoses nothing at its first step
    return Totals(stored, since, timeline, as_rate)


def _previous_times(timeline: Timeline) -> Doubles:
    """The time of the step before; for the first, as far back as the next step is ahead."""
    previous = np.full(timeline.valid.size, np.nan)
    for run in timeline.runs():
        valid = timeline.valid[run]
        previous[run[1:]] = valid[:-1]
        if len(run) > 1:
            previous[run[0]] = 2 * valid[0] - valid[1]
    return previous


def _beginnings(kind: str | float, timeline: Timeline) -> Doubles:
    start, valid = timeline.start, timeline.valid
    if kind == "start":
        return start
    if kind == "buckets":
        return np.asarray(start + np.maximum(np.ceil((valid - start) / BUCKET) - 1, 0) * BUCKET)
    since = _previous_times(timeline) if isinstance(kind, str) else valid - kind * HOUR
    if timeline.has_start:  # nothing fell before the model started
        return np.where((since < start) | (valid == start), valid, since)
    return since


def _keeps_growing(stored: Stored, timeline: Timeline) -> bool | None:
    """None where there are too few wet steps to tell."""
    run = max(timeline.runs(), key=len)
    moments = [moment for moment in run if stored.has(moment, SINGLE)][:6]
    verdict, earlier = None, None
    for moment in moments:
        later = np.abs(np.nan_to_num(stored.read(moment, SINGLE), posinf=0, neginf=0))
        if earlier is not None and earlier.any():
            slack = 2 * stored.precision(moment, SINGLE) + 1e-5 * earlier
            wet = earlier > slack
            fell = np.count_nonzero(wet & (later < earlier - slack))
            if fell > 0.02 * np.count_nonzero(wet):
                return False
            verdict = verdict or later.sum(dtype=float) > 1.05 * earlier.sum(dtype=float)
        earlier = later
    return verdict
