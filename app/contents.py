"""What a run holds, what a whole one is expected to hold, and the difference in words."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from statistics import median_high
from typing import TypeVar

from pydantic import BaseModel

from wxaudit.physics.core.read_options import ReadOptions
from wxaudit.physics.core.variables import ON_LEVELS

from .bodies import Expected

MOST_NAMED = 6

Item = TypeVar("Item", str, float)


class Contents(BaseModel):
    """The leads, number of members, variables and levels of a run."""

    lead_hours: list[float] = []
    members: int = 1
    variables: list[str] = []
    levels_hpa: list[float] = []
    fields: dict[str, dict[float, int]] = {}
    """How many fields each variable has at each lead, over all levels and members."""


class Found(BaseModel):
    """What a forecast's files turned out to hold."""

    starts: list[datetime]
    """In order. It is empty if the files have no dates."""
    has_start: bool
    """False where the files record no start, so that their earliest time stands for it."""
    contents: Contents


def _in_half_of(lists: Sequence[Iterable[Item]]) -> list[Item]:
    counts = Counter(item for items in lists for item in items)
    return sorted(item for item, count in counts.items() if 2 * count >= len(lists))


def usual(earlier: Sequence[Contents]) -> Contents:
    """What at least half of these runs had, so that one odd run changes nothing."""
    counted = [run.fields for run in earlier if run.fields]
    return Contents(
        lead_hours=_in_half_of([run.lead_hours for run in earlier]),
        members=median_high([run.members for run in earlier] or [1]),
        variables=_in_half_of([run.variables for run in earlier]),
        levels_hpa=_in_half_of([run.levels_hpa for run in earlier]),
        fields={
            name: {
                lead: median_high(run.get(name, {}).get(lead, 0) for run in counted)
                for lead in _in_half_of([run.get(name, {}) for run in counted])
            }
            for name in _in_half_of(counted)
        },
    )


def expected(earlier: Sequence[Contents], stated: Expected, reading: ReadOptions) -> Contents:
    """What a schedule states, and otherwise what is usual, less what its options leave unread."""
    learnt = usual(earlier)
    wanted = learnt.model_copy(
        update=stated.model_dump(include=set(Contents.model_fields), exclude_none=True)
    )
    if (last := reading.max_lead_hours) is not None:
        wanted.lead_hours = [lead for lead in wanted.lead_hours if lead <= last]
    if reading.members:
        wanted.members = min(wanted.members, len(reading.members))
    if reading.levels_hpa:
        wanted.levels_hpa = [level for level in wanted.levels_hpa if level in reading.levels_hpa]
    if wanted.members < learnt.members or {*learnt.levels_hpa} - {*wanted.levels_hpa}:
        wanted.fields = {}  # they were counted over more members or levels
    return wanted


def _named(noun: str, items: Sequence[Item], units: str = "") -> str:
    names = [item if isinstance(item, str) else f"{item:g}" for item in items]
    if len(names) > MOST_NAMED and units:
        return f"{len(names)} {noun}s from {names[0]} to {names[-1]}{units}"
    return f"the {noun}{'s' * (len(names) > 1)} {', '.join(names)}{units}"


def _thin_fields(found: Contents, wanted: Contents) -> dict[str, list[float]]:
    """The leads at which each variable has fewer fields than it should."""
    thin = {}
    for name, counts in found.fields.items():
        least = wanted.fields.get(name, {}) if name in wanted.variables else {}
        if not wanted.fields and name in ON_LEVELS and len(counts) > 1:
            # With no run to go by, a last step that has less than every other was cut short.
            *before, last = sorted(counts)
            least = {last: min(counts[lead] for lead in before)}
        if leads := [lead for lead, count in counts.items() if count < least.get(lead, 0)]:
            thin[name] = leads
    return thin


def lacking(found: Contents, wanted: Contents) -> str | None:
    """What a run lacks, as in "the leads 12, 18 h; 2 of 10 members". None if it is whole."""
    parts = []
    if leads := sorted({round(lead, 4) for lead in wanted.lead_hours} - {*found.lead_hours}):
        parts.append(_named("lead", leads, " h"))
    if names := sorted({*wanted.variables} - {*found.variables}):
        parts.append(_named("variable", names))
    if levels := sorted({*wanted.levels_hpa} - {*found.levels_hpa}, reverse=True):
        parts.append(_named("level", levels, " hPa"))
    if found.members < wanted.members:
        parts.append(f"{wanted.members - found.members} of {wanted.members} members")
    elif not levels and (thin := _thin_fields(found, wanted)):
        at = sorted({lead for leads in thin.values() for lead in leads})
        parts.append(f"fields of {', '.join(thin)} at {_named('lead', at, ' h')}")
    return "; ".join(parts) or None
