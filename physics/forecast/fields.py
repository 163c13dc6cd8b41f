"""Recipes for the fields of one variable, built up from those that are stored."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ..core.arrays import Field, Mask, rows_of

SINGLE = 0.0
"""The level of a variable that has only one."""


class Fields(ABC):
    """A variable in SI units at numbered moments."""

    levels: tuple[float, ...]  # from the ground up
    present: Mask  # by moment and level

    @abstractmethod
    def read(self, moment: int, level: float) -> Field:
        """A field as a new array. It must be present."""

    def read_many(self, moments: Sequence[int], level: float) -> Field:
        """A new array with a row for each moment."""
        return rows_of([self.read(moment, level) for moment in moments])

    @abstractmethod
    def precision(self, moment: int, level: float) -> float:
        """The step between the values that the file's packing can hold, in SI units."""

    def known_gaps(self, moment: int, level: float) -> Mask | None:
        """Points that are NaN for a reason other than damage."""
        return None

    def hours(self, moment: int) -> float | None:
        """The hours over which a total was accumulated; None for other fields."""
        return None

    def has(self, moment: int, level: float) -> bool:
        """Whether the field at this moment and level is present."""
        return level in self.levels and bool(self.present[moment, self.levels.index(level)])

    def present_at(self, levels: Sequence[float]) -> Mask:
        """Which fields are present, by moment and for each of `levels`."""
        absent = np.zeros(len(self.present), bool)
        own = {level: self.present[:, column] for column, level in enumerate(self.levels)}
        columns = [own.get(level, absent) for level in levels]
        return np.array(columns, bool).reshape(len(levels), len(absent)).T


def any_of(masks: Iterable[Mask | None]) -> Mask | None:
    """The union of the masks that are not None; None if all are."""
    given = [mask for mask in masks if mask is not None]
    return np.logical_or.reduce(given) if given else None


class Computed(Fields):
    """Fields given by `formula(level, *inputs)`, which may overwrite its arguments."""

    def __init__(self, formula: Callable[..., Field], *inputs: Fields) -> None:
        self._formula, self._inputs = formula, inputs
        shared = set.intersection(*(set(source.levels) for source in inputs))
        self.levels = tuple(level for level in inputs[0].levels if level in shared)
        self.present = np.logical_and.reduce([source.present_at(self.levels) for source in inputs])

    def read(self, moment: int, level: float) -> Field:
        with np.errstate(all="ignore"):
            return self._formula(level, *(source.read(moment, level) for source in self._inputs))

    def precision(self, moment: int, level: float) -> float:
        """The first input's step, carried through the formula at typical values."""
        step = self._inputs[0].precision(moment, level)
        if step == 0:
            return 0.0
        fields = [source.read(moment, level)[::97].astype(np.float64) for source in self._inputs]
        with np.errstate(all="ignore"):
            raised = self._formula(level, fields[0] + step, *(f.copy() for f in fields[1:]))
            change = np.abs(raised - self._formula(level, *fields))
        change = change[np.isfinite(change)]
        return float(np.median(change)) if change.size else 0.0

    def known_gaps(self, moment: int, level: float) -> Mask | None:
        return any_of(source.known_gaps(moment, level) for source in self._inputs)


class Alternatives(Fields):
    """Each field from the first source that has it."""

    def __init__(self, sources: Sequence[Fields]) -> None:
        self._sources = sources
        self.levels = tuple(sorted({level for s in sources for level in s.levels}, reverse=True))
        self.present = np.logical_or.reduce([source.present_at(self.levels) for source in sources])

    def source(self, moment: int, level: float) -> Fields:
        """The first source that has this field."""
        return next(source for source in self._sources if source.has(moment, level))

    def read(self, moment: int, level: float) -> Field:
        return self.source(moment, level).read(moment, level)

    def precision(self, moment: int, level: float) -> float:
        return self.source(moment, level).precision(moment, level)

    def known_gaps(self, moment: int, level: float) -> Mask | None:
        return self.source(moment, level).known_gaps(moment, level)


class Sum(Fields):
    """The signed sum of single-level fields, at the moments when all cover the same window."""

    def __init__(self, terms: Sequence[tuple[int, Fields]]) -> None:
        self._terms = terms
        self.levels = (SINGLE,)
        self.present = np.logical_and.reduce([term.present for _, term in terms])
        for moment in np.flatnonzero(self.present):
            self.present[moment] = len({term.hours(int(moment)) for _, term in terms}) == 1

    def read(self, moment: int, level: float) -> Field:
        fields = [sign * term.read(moment, level) for sign, term in self._terms]
        return sum(fields[1:], fields[0])

    def precision(self, moment: int, level: float) -> float:
        return sum(term.precision(moment, level) for _, term in self._terms)

    def hours(self, moment: int) -> float | None:
        return self._terms[0][1].hours(moment)


class Joined(Fields):
    """Fields on several parts of a grid, with the parts' points one after another."""

    def __init__(self, parts: Sequence[Fields]) -> None:
        self.parts = parts
        self.levels = tuple(v for v in parts[0].levels if all(v in p.levels for p in parts))
        self.present = np.logical_and.reduce([part.present_at(self.levels) for part in parts])

    def read(self, moment: int, level: float) -> Field:
        return np.concatenate([part.read(moment, level) for part in self.parts])

    def precision(self, moment: int, level: float) -> float:
        return max(part.precision(moment, level) for part in self.parts)

    def known_gaps(self, moment: int, level: float) -> Mask | None:
        found = [(part.known_gaps(moment, level), part.read(moment, level)) for part in self.parts]
        return np.concatenate(
            [np.zeros(f.size, bool) if gaps is None else gaps for gaps, f in found]
        )

    def hours(self, moment: int) -> float | None:
        return self.parts[0].hours(moment)


def first_moments(*sources: Fields, level: float, count: int = 3) -> list[int]:
    """The earliest moments at which all sources have a level, before faults have grown."""
    present = np.logical_and.reduce([source.present_at([level])[:, 0] for source in sources])
    return [int(moment) for moment in np.flatnonzero(present)[:count]]
