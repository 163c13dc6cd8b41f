"""Notices fields that should be there and are not, as after a cut between GRIB messages."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from ..core.arrays import Doubles, Mask
from ..core.variables import UNITS
from .fields import SINGLE
from .gaps import DIAGNOSTICS
from .model import Moment
from .notes import Notes, listed
from .quantities import CANONICAL_OF
from .stored import Stored
from .timeline import TimeIndex


def report_gaps(
    states: Mapping[str, Stored], timeline: TimeIndex, files: str, notes: Notes
) -> None:
    """Records as damage the fields, levels, steps and members that are there only at times."""
    runs = timeline.runs()
    for quantity, stored in states.items():
        name = CANONICAL_OF.get(quantity, quantity)
        if any(name in damage.variables for damage in notes.damage):
            continue
        expected = np.zeros(len(timeline.moments), bool)
        for run in runs:
            held_at = np.asarray(stored.present[run].any(axis=1))
            expected[run] = _expected(held_at, timeline.valid[run], name)
        gaps = expected[:, None] & ~stored.present
        if gaps.any():
            moments = np.flatnonzero(gaps.any(axis=1))
            levels = [f"{stored.levels[n]:g}" for n in np.flatnonzero(gaps.any(axis=0))]
            where = "" if stored.levels == (SINGLE,) else f" on level {listed(levels, 4)}"
            notes.report(
                f"{_files_at(states, int(moments[0])) or files}: '{stored.origins[0].name}' is "
                f"missing{where} at {listed((_when(timeline.moments[m]) for m in moments), 3)}, "
                "though it is there at other times. A file is incomplete or absent.",
                *([name] if name in UNITS else []),
            )
    for pair in (("u", "v"), ("u10", "v10")):
        held = [set(states[name].levels) for name in pair if name in states]
        if len(held) == 2 and held[0] != held[1]:
            levels = [f"{level:g}" for level in sorted(held[0] ^ held[1])]
            notes.report(f"{files}: level {listed(levels)} has only one wind component.", *pair)
    _report_empty_members(states, timeline, notes)
    _report_lost_steps(states, timeline, notes)


def _report_lost_steps(states: Mapping[str, Stored], timeline: TimeIndex, notes: Notes) -> None:
    """Notes steps with no field at all, by comparing members and the spacing of the steps."""
    by_start = defaultdict(list)
    for run in timeline.runs():
        by_start[timeline.moments[run[0]].start].append(run)
    for runs in by_start.values():
        leads = [tuple(timeline.moments[number].lead_hours for number in run) for run in runs]
        usual = max(Counter(leads).items(), key=lambda pair: (pair[1], len(pair[0])))[0]
        for run, own in zip(runs, leads, strict=True):
            if set(own) < set(usual):
                notes.report(
                    f"{_files_at(states, run[-1])}: member {timeline.moments[run[0]].member} lacks "
                    f"the lead {listed(f'{lead:g}' for lead in usual if lead not in own)} h, which "
                    "other members have. A file is incomplete or absent."
                )
        steps = np.diff(usual)
        for at in np.flatnonzero((steps[1:-1] == 2 * steps[:-2]) & (steps[:-2] == steps[2:]))[:3]:
            notes.assume(f"There is no step at +{usual[at + 1] + steps[at]:g} h; is a file absent?")


def _expected(held: Mask, valid: Doubles, name: str) -> Mask:
    """The steps at which a variable is due. It may be written less often, or not at the first."""
    times = valid[held]
    steps = np.unique(np.diff(times))
    if steps.size == 1 and times[-1] + steps[0] > valid[-1] and times[0] - steps[0] <= valid[0]:
        is_diagnostic = name not in ("geopotential", "temperature", "u", "v")
        if is_diagnostic or times[0] - steps[0] < valid[0]:
            return held
    expected = np.ones(held.size, bool)
    expected[0] = held[0] or name not in DIAGNOSTICS or held.size == 1
    return expected


def _when(moment: Moment) -> str:
    member = "" if moment.member is None else f" of member {moment.member}"
    return f"{moment.start:%Y-%m-%d %H:%M} +{moment.lead_hours:g} h{member}"


def _files_at(states: Mapping[str, Stored], moment: int) -> str:
    return listed(
        (
            stored.origin(moment, level).file
            for stored in states.values()
            for level in stored.levels
            if stored.has(moment, level)
        ),
        2,
    )


def _report_empty_members(states: Mapping[str, Stored], timeline: TimeIndex, notes: Notes) -> None:
    """Reports members that are all zeros in a field that cannot be zero."""
    quantity = next(
        (q for q in ("temperature", "geopotential", "mslp", "t2m") if q in states), None
    )
    if quantity is None or timeline.moments[0].member is None:
        return
    stored = states[quantity]
    level = stored.levels[-1]
    last = {m.member: n for n, m in enumerate(timeline.moments) if stored.has(n, level)}
    for member, moment in last.items():
        origin = stored.origin(moment, level)
        if np.all(stored.read(moment, level) == np.float32(origin.units.offset)):
            notes.report(
                f"{origin.file}: member {member} is all zeros in '{origin.name}', so it was "
                "never written.",
                quantity,
            )
