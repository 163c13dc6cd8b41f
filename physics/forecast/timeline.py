"""Gives every stored field a start, a lead and a member, and numbers the moments."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Doubles
from ..core.errors import InputError
from ..core.read_options import ReadOptions
from ..core.variables import STATIC
from . import times
from .model import Moment
from .notes import Notes, listed
from .quantities import is_state
from .stacks import Stack

NO_MEMBER = -1
EARLIEST, LATEST = -62_135_596_800, 253_370_764_800  # the years 1 and 9999
_MEMBER_IN_NAME = re.compile(
    r"(?<![a-z])(?:member|mem|mbr|ens|number|ge[cp]|[mr])[_-]?(\d{1,4})(?!\d)"
)


@dataclass(frozen=True)
class TimeIndex:
    """A dataset's moments in order, with their times as seconds since 1970."""

    moments: tuple[Moment, ...]
    start: Doubles  # by moment, in seconds
    valid: Doubles
    member: Doubles
    has_start: bool  # its starts were recorded or given, so lead 0 is an initial state

    def numbers(self, stack: Stack) -> NDArray[np.intp]:
        """The moment of each of a stack's fields; -1 for one that belongs to none."""
        keys = zip(*(stack.labels[k].tolist() for k in ("start", "valid", "member")), strict=True)
        return np.array([self._numbers.get(key, -1) for key in keys], np.intp)

    def __post_init__(self) -> None:
        keys = zip(self.start.tolist(), self.valid.tolist(), self.member.tolist(), strict=True)
        self._numbers: dict[tuple[float, ...], int]
        object.__setattr__(self, "_numbers", {key: number for number, key in enumerate(keys)})

    def runs(self) -> list[list[int]]:
        """The moments of each start and member, in order of lead."""
        runs = defaultdict(list)
        for number, moment in enumerate(self.moments):
            runs[moment.start, moment.member].append(number)
        return list(runs.values())


def build_timeline(stacks: list[Stack], options: ReadOptions, notes: Notes) -> TimeIndex:
    """The moments that the stacks hold and the options select. It completes labels in place."""
    fixed = [stack for stack in stacks if stack.meaning.is_fixed]
    varying = [s for s in stacks if s.quantity not in STATIC and not s.meaning.is_fixed] or stacks
    leading = [stack for stack in varying if is_state(stack.quantity)] or varying
    calendar = _calendar(varying, notes)
    _date(varying, options, notes)
    has_start = _set_starts(varying, leading, options, notes)
    _set_members(varying, options, notes)

    keys = np.concatenate([stack.labels[["start", "valid", "member"]] for stack in leading])
    start, valid, member = np.array(sorted(set(keys.tolist()))).T
    for stack in varying:
        known = np.concatenate([stack.labels["start"], stack.labels["valid"]])
        if not np.all((known >= EARLIEST) & (known <= LATEST)):
            raise InputError(
                f"{stack.file}: '{stack.name}' has an impossible time. If the file is not damaged, "
                "set the option units.time."
            )
    dates = {time: times.to_datetime(time, calendar) for time in set(start.tolist())}
    moments = [
        Moment(dates[s], (v - s) / times.HOUR, None if m == NO_MEMBER else int(m))
        for s, v, m in zip(start.tolist(), valid.tolist(), member.tolist(), strict=True)
    ]
    keep = _chosen(moments, options, listed(stack.file for stack in leading))
    kept = tuple(moments[number] for number in keep)
    for stack in fixed:
        _, firsts = np.unique(stack.labels["level"], return_index=True)
        stack.labels = np.repeat(stack.labels[firsts], len(keep))
        for name, values in (("start", start), ("valid", valid), ("member", member)):
            stack.labels[name] = np.tile(values[keep], firsts.size)
    return TimeIndex(kept, start[keep], valid[keep], member[keep], has_start)


def _calendar(stacks: list[Stack], notes: Notes) -> str:
    calendars = {stack.calendar: stack.file for stack in stacks if not stack.is_undated}
    if len(calendars) > 1:
        raise InputError(
            f"{listed(calendars.values())}: use different calendars. Audit them apart."
        )
    calendar = next(iter(calendars), "")
    if calendar:
        notes.assume(f"Leads are exact, but dates after the start leave the {calendar} calendar.")
    return calendar


def _date(stacks: list[Stack], options: ReadOptions, notes: Notes) -> None:
    """Gives times to stacks that have only leads, or nothing."""
    undated = [stack for stack in stacks if stack.is_undated]
    if not undated:
        return
    dated = [stack.labels for stack in stacks if not stack.is_undated]
    valid = np.unique(np.concatenate([labels["valid"] for labels in dated] or [np.empty(0)]))
    if valid.size > 1:
        raise InputError(
            f"{undated[0].file}: '{undated[0].name}' has no date, while other variables have "
            "several. Set the option names.time, or leave the file out."
        )
    start = valid[0] if valid.size else times.to_seconds(options.start or times.EPOCH)
    if not valid.size and options.start is None:
        notes.assume("The data has no dates, so it starts on 1970-01-01. The option start sets it.")
    for stack in undated:
        stack.labels["valid"] = start + np.nan_to_num(stack.labels["valid"])
        stack.labels["start"] = np.nan if valid.size else start


def _set_starts(
    stacks: list[Stack], leading: list[Stack], options: ReadOptions, notes: Notes
) -> bool:
    """Gives every field a start, and returns whether the starts are those of real forecasts."""
    labels = np.concatenate([stack.labels for stack in leading])
    recorded = labels[~np.isnan(labels["start"])]
    starts = np.unique(recorded["start"])
    are_analyses = starts.size > 1 and np.array_equal(recorded["start"], recorded["valid"])
    if options.start is not None or are_analyses or not starts.size:
        start = labels["valid"].min() if options.start is None else times.to_seconds(options.start)
        if options.start is None:
            what = "Every field is an analysis" if are_analyses else "No start time is recorded"
            notes.assume(f"{what}, so leads count from the earliest time.")
        elif start > labels["valid"].min():
            raise InputError(f"{leading[0].file}: has times before the option start. Correct it.")
        for stack in stacks:
            stack.labels["start"] = start
        return options.start is not None
    for stack in stacks:
        unknown = np.isnan(stack.labels["start"])
        if unknown.any() and starts.size > 1:
            raise InputError(
                f"{stack.file}: has no start time, while other files have several. Audit one start."
            )
        stack.labels["start"][unknown] = starts[0]
    return True


def _set_members(stacks: list[Stack], options: ReadOptions, notes: Notes) -> None:
    if options.files_are_members:
        files = sorted({stack.file for stack in stacks}, key=_natural_order)
        for stack in stacks:
            stack.labels["member"] = files.index(stack.file)
        return
    _members_from_names(stacks, notes)
    numbered = [stack for stack in stacks if not np.isnan(stack.labels["member"]).all()]
    members = {m for stack in numbered for m in stack.labels["member"].tolist() if m == m}
    plain = [stack for stack in stacks if np.isnan(stack.labels["member"]).any()]
    in_ensemble = {stack.quantity for stack in numbered}
    has_control = any(stack.quantity in in_ensemble for stack in plain) and members != {0}
    if len(members) <= 1 and not has_control:
        for stack in stacks:
            stack.labels["member"] = NO_MEMBER
        return
    control = max(members) + 1 if 0 in members else 0
    for stack in plain:
        unnumbered = np.isnan(stack.labels["member"])
        if stack.quantity in in_ensemble:
            stack.labels["member"][unnumbered] = control
            notes.assume(f"Fields with no member number are counted as member {control:.0f}.")
        else:
            stack.labels = np.repeat(stack.labels, len(members))
            stack.labels["member"] = np.resize(sorted(members), stack.labels.size)
            notes.assume(f"'{stack.name}' has no members, so all members share it.")


def _members_from_names(stacks: list[Stack], notes: Notes) -> None:
    """Takes member numbers from the file names, if the files repeat each other's fields."""
    if len({m for stack in stacks for m in np.nan_to_num(stack.labels["member"]).tolist()}) > 1:
        return
    found = {stack.file: _MEMBER_IN_NAME.findall(stack.file.lower()) for stack in stacks}
    if not all(found.values()):
        return
    holders = defaultdict(set)
    for stack in stacks:
        first = stack.labels[["level", "start", "valid"]][:1].tolist()
        holders[stack.quantity, stack.shape, *first].add(int(found[stack.file][-1]))
    if any(len(members) > 1 for members in holders.values()):
        notes.assume("Member numbers were taken from the names of the files.")
        for stack in stacks:
            stack.labels["member"] = int(found[stack.file][-1])


def _natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _chosen(moments: list[Moment], options: ReadOptions, files: str) -> list[int]:
    choices: dict[str, tuple[Sequence[object] | None, Sequence[object]]] = {
        "starts": (options.starts, [moment.start for moment in moments]),
        "members": (options.members, [moment.member for moment in moments]),
    }
    for option, (wanted, held) in choices.items():
        if absent := [item for item in wanted or [] if item not in held]:
            raise InputError(
                f"{files}: the option {option} asks for {listed(absent)}, "
                f"but the data holds {listed(held)}."
            )
    keep = [
        number
        for number, moment in enumerate(moments)
        if (options.starts is None or moment.start in options.starts)
        and (options.members is None or moment.member in options.members)
        and (options.max_lead_hours is None or moment.lead_hours <= options.max_lead_hours)
    ]
    if not keep:
        raise InputError(f"{files}: the options starts, members and max_lead_hours leave no time.")
    return keep
