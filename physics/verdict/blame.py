"""Where two variables disagree, asks a third which is wrong."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ..checks.rules import WHOLE
from ..core.variables import UNITS
from ..core.words import in_order, listed
from .departures import WARN, Departure, Results

Group = frozenset[str]
"""A variable, or the two components of a wind. A relation is a set of groups."""
VECTORS = (frozenset({"u", "v"}), frozenset({"u10", "v10"}))


def groups_of(variables: Iterable[str]) -> frozenset[Group]:
    """The groups of some variables: a wind's two components are blamed or cleared together."""
    return frozenset(
        next((vector for vector in VECTORS if name in vector), frozenset({name}))
        for name in variables
    )


def _names(found: Iterable[Group]) -> str:
    return listed(in_order((name for group in found for name in group), UNITS))


def _failed_relations(group: Group, departures: Sequence[Departure]) -> set[frozenset[Group]]:
    """The relations that a group fails, at the level where it fails most."""
    by_level: dict[float | None, set[frozenset[Group]]] = defaultdict(set)
    for departure in departures:
        if group in (relation := groups_of(departure.variables)):
            for level in departure.levels or [None]:
                by_level[level].add(relation)
    anywhere = by_level.pop(None, set())
    return max((found | anywhere for found in by_level.values()), key=len, default=anywhere)


def _agrees_with(
    group: Group, rivals: set[Group], unexplained: Sequence[Departure], results: Results
) -> set[Group]:
    """The groups that it agrees with at those levels, by a rule that would show the fault."""
    against = [departure for departure in unexplained if group in groups_of(departure.variables)]
    if all(departure.reading.surroundings for departure in against) and any(
        departure.reading.rule.is_undecided for departure in against
    ):
        return set()
    aspect = against[0].symptom.aspect
    levels = {level for departure in against for level in departure.levels}
    broken = {groups_of(departure.variables) for departure in unexplained}
    departed = {departure.reading for departure in (*results.departures, *results.doubts)}
    # A mean over the whole area dilutes a fault that lies in events, and so clears nothing.
    regimes = {departure.regime for departure in against}
    in_events = "quiet" not in regimes and regimes != {"all"}
    in_events |= any(departure.reading.surroundings == "sound" for departure in against)
    upset = (groups_of(reading.variables) for reading in departed if reading.surroundings)
    if in_events and any(group in relation and relation.isdisjoint(rivals) for relation in upset):
        return set()
    found: set[Group] = set()
    for reading, judged, _ in results.judged:
        address = reading.address
        would_show = (
            reading.surroundings
            if in_events
            else not reading.surroundings
            and reading.rule.symptom.aspect == aspect
            and judged[WHOLE].any()
        )
        if group.isdisjoint(reading.rule.clears) or not would_show:
            continue
        relation = groups_of(reading.variables)
        near = not (levels and address.level) or bool(levels & {address.level, address.top})
        if (
            near
            and reading not in departed
            and relation not in broken
            and relation.isdisjoint(rivals)
        ):
            found |= relation - {group}
    return found


def _involved(departure: Departure) -> set[str]:
    """A mere warning against one side of a relation yields to a culprit on the other side."""
    relates = departure.reading.rule.relates if departure.grade == WARN else ()
    return {*departure.variables, *relates}


def by_culprit(
    departures: Sequence[Departure], results: Results
) -> Iterator[tuple[list[Departure], set[str], str]]:
    """Blames the group that fails the most relations, and so on until no departure is left."""
    left = list(departures)
    while left:
        failed = {
            group: _failed_relations(group, left) for d in left for group in groups_of(d.variables)
        }
        if not failed:
            yield left, set(), ""
            return
        first = max(failed, key=lambda group: (len(failed[group]), sorted(group)))
        relations = failed[first]
        tied = {
            group
            for group, own in failed.items()
            if len(own) == len(relations) and any(group in relation for relation in relations)
        }
        cleared = {
            group: others
            for group in tied
            if len(tied) > 1 and (others := _agrees_with(group, tied - {group}, left, results))
        }
        blamed = tied - cleared.keys() or tied
        own = [d for d in left if not blamed.isdisjoint(groups_of(_involved(d)))]
        left = [d for d in left if blamed.isdisjoint(groups_of(_involved(d)))]
        variables = {name for d in own for name in d.variables if groups_of([name]) <= blamed}
        yield own, variables, _reason(blamed, relations, cleared)


def _reason(
    blamed: set[Group], relations: set[frozenset[Group]], cleared: dict[Group, set[Group]]
) -> str:
    opponents = {group for relation in relations for group in relation} - blamed
    if len(blamed) > 1:
        return f"No other variable shows which of {_names(blamed)} is wrong."
    if sound := [group for group in sorted(cleared, key=sorted) if group not in blamed]:
        because = f"{_names(sound[:1])} agree{'s' * (len(sound[0]) == 1)} with"
        return f"The fault is in {_names(blamed)}, since {because} {_names(cleared[sound[0]])}."
    if len(opponents) > 1:
        return f"The fault is in {_names(blamed)}, at odds with each of {_names(opponents)}."
    return ""
