"""Goes through the fields of a snapshot from the ground up, one variable at a time."""

from collections.abc import Collection, Iterator

from ...snapshot.snapshot import Snapshot

Key = tuple[str, float | None]
"""A variable and its level."""


def each_level(
    snapshot: Snapshot, variables: Collection[str]
) -> Iterator[tuple[float | None, list[str]]]:
    """The surface and then each level from the ground up, with the variables that it has."""
    held = snapshot.forecast.variables
    if surface := [name for name in variables if held.get(name) == () and snapshot.has(name)]:
        yield None, surface
    levels = {name: snapshot.levels(name) for name in variables}
    for level in sorted({level for own in levels.values() for level in own}, reverse=True):
        yield level, [name for name, own in levels.items() if level in own]


def each_field(snapshot: Snapshot, variables: Collection[str]) -> Iterator[Key]:
    """Each variable and level that the snapshot has, from the ground up."""
    return ((name, level) for level, names in each_level(snapshot, variables) for name in names)
