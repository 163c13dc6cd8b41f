"""Where two variables disagree, asks a third which is wrong."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ..core.variables import UNITS
from ..core.words import in_order, listed
from .departures import Departure, Results

Party = frozenset[str]
VECTORS = (frozenset({"u", "v"}), frozenset({"u10", "v10"}))


def parties(variables: Iterable[str]) -> frozenset[Party]:
    """A wind's two components stand or fall together."""
    return frozenset(
        next((vector for vector in VECTORS if name in vector), frozenset({name}))
        for name in variables
    )


def _names(found: Iterable[Party]) -> str:
    return listed(in_order((name for party in found for name in party), UNITS))


def _accusers(party: Party, departures: Sequence[Departure]) -> set[frozenset[Party]]:
    """The most relations that it breaks at any one level."""
    by_level: dict[float | None, set[frozenset[Party]]] = defaultdict(set)
    for departure in departures:
        if party in (relation := parties(departure.variables)):
            for level in departure.levels or [None]:
                by_level[level].add(relation)
    anywhere = by_level.pop(None, set())
    return max((found | anywhere for found in by_level.values()), key=len, default=anywhere)


def _witnesses(
    party: Party, rivals: set[Party], unexplained: Sequence[Departure], docket: Results
) -> set[Party]:
    """Those that it agrees with at the same levels, in a test that would have shown the fault."""
    against = [departure for departure in unexplained if party in parties(departure.variables)]
    aspect = against[0].symptom.aspect
    levels = {level for departure in against for level in departure.levels}
    broken = {parties(departure.variables) for departure in unexplained}
    departed = {departure.reading for departure in docket.departures}
    found: set[Party] = set()
    for reading, judged, _ in docket.judged:
        address = reading.address
        if (
            party.isdisjoint(reading.vouches)
            or reading.high.aspect != aspect
            or not judged[0].any()
        ):
            continue
        relation = parties(reading.variables)
        near = not (levels and address.level) or bool(levels & {address.level, address.top})
        if (
            near
            and reading not in departed
            and relation not in broken
            and relation.isdisjoint(rivals)
        ):
            found |= relation - {party}
    return found


def by_culprit(
    departures: Sequence[Departure], docket: Results
) -> Iterator[tuple[list[Departure], set[str], str]]:
    """The departures that each culprit explains, its variables, and the reason in words."""
    left = list(departures)
    while left:
        accusers = {party: _accusers(party, left) for d in left for party in parties(d.variables)}
        if not accusers:
            yield left, set(), ""
            return
        first = max(accusers, key=lambda party: (len(accusers[party]), sorted(party)))
        relations = accusers[first]
        tied = {
            party
            for party, own in accusers.items()
            if len(own) == len(relations) and any(party in relation for relation in relations)
        }
        cleared = {
            party: others
            for party in tied
            if len(tied) > 1 and (others := _witnesses(party, tied - {party}, left, docket))
        }
        blamed = tied - cleared.keys() or tied
        own = [d for d in left if not blamed.isdisjoint(parties(d.variables))]
        left = [d for d in left if blamed.isdisjoint(parties(d.variables))]
        variables = {name for d in own for name in d.variables if parties([name]) <= blamed}
        yield own, variables, _reason(blamed, relations, cleared)


def _reason(
    blamed: set[Party], relations: set[frozenset[Party]], cleared: dict[Party, set[Party]]
) -> str:
    opponents = {party for relation in relations for party in relation} - blamed
    if len(blamed) > 1:
        return f"No other variable shows which of {_names(blamed)} is wrong."
    if alibis := [party for party in sorted(cleared, key=sorted) if party not in blamed]:
        because = f"{_names(alibis[:1])} agree{'s' * (len(alibis[0]) == 1)} with"
        return f"The fault is in {_names(blamed)}, since {because} {_names(cleared[alibis[0]])}."
    if len(opponents) > 1:
        return f"The fault is in {_names(blamed)}, at odds with each of {_names(opponents)}."
    return ""
