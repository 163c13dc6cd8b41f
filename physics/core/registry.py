"""Finds the checks and regimes: our own files, and the entry points of installed packages."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pkgutil import walk_packages
from typing import Any, Literal


@dataclass(frozen=True)
class Entry:
    """What a check and a regime have in common."""

    name: str
    rank: int
    """Its place in lists; lower comes first."""


@cache
def declared(folder: Literal["checks", "regimes"]) -> dict[str, Any]:
    """Every check or regime, by name, in order of rank.

    An installed package adds one with an entry point in the group `wxaudit.checks` or
    `wxaudit.regimes`, which names the object.
    """
    package = import_module(f"..{folder}", __package__)
    kind = getattr(import_module(".contract", package.__name__), folder[:-1].title())
    entries = {
        value.name: value
        for module in walk_packages(package.__path__, f"{package.__name__}.")
        for value in vars(import_module(module.name)).values()
        if isinstance(value, kind)
    }
    for point in entry_points(group=f"wxaudit.{folder}"):
        entry = point.load()
        source = f"the entry point '{point.name} = {point.value}' in the group {point.group}"
        if not isinstance(entry, kind):
            raise TypeError(f"{source} must name a {kind.__name__}, not a {type(entry).__name__}")
        if entries.setdefault(entry.name, entry) is not entry:
            raise ValueError(f"{source} uses the name '{entry.name}', which is taken; rename it")
    return dict(sorted(entries.items(), key=lambda item: item[1].rank))
