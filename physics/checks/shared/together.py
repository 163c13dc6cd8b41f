"""Keeps the parts of one check in step, since a snapshot holds only a few levels at a time."""

from collections.abc import Iterable, Iterator
from heapq import merge
from typing import TypeVar

from ..contract import LevelBarrier, Measurement, Residual

Item = TypeVar("Item", bound=Residual | Measurement | LevelBarrier)


def together(parts: Iterable[Iterator[Item]]) -> Iterator[Item]:
    """Runs several measurements level by level, so that each level is read once."""
    return iter(merge(*parts, key=lambda item: -item.level if item.level else 0))
