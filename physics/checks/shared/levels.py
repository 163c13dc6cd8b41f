"""For the checks that look at every variable by itself."""

from collections.abc import Collection, Iterator

from ...core.errors import Unavailable
from ...forecast.model import Forecast
from ...snapshot.snapshot import Snapshot

Key = tuple[str, float | None]
"""A variable and its level."""


def require_any(forecast: Forecast, variables: Collection[str]) -> None:
    if forecast.variables.keys().isdisjoint(variables):
        raise Unavailable(f"needs one of {', '.join(variables)}")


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
    return ((name, level) for level, names in each_level(snapshot, variables) for name in names)
