"""Indexes the stored fields of one quantity by moment and level."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import Field, Mask
from ..core.errors import InputError
from ..core.variables import STATIC
from ..formats import limits
from .fields import Fields
from .meshes import Mesh, Selection
from .quantities import FLOWS, Meaning
from .repeated_points import RepeatedPoints
from .stacks import Slabs, Stack
from .timeline import TimeIndex
from .units import Conversion


class Origin(NamedTuple):
    """Where stored fields come from: one stack, without its labels."""

    file: str
    name: str
    meaning: Meaning
    slabs: Slabs
    units: Conversion
    selections: Sequence[Selection]
    repeated: RepeatedPoints | None

    def read(self, slab: int) -> Field:
        """A field in SI units and in the grid's order of points."""
        values: Field = self.read_many([slab])[0]
        return values

    def read_many(self, slabs: Sequence[int]) -> Field:
        """Several such fields, a row each."""
        values = self.slabs.read_many(slabs)
        if self.repeated:
            for slab, field in zip(slabs, values, strict=True):
                self.repeated.check(field, f"'{self.name}'", self.slabs.precision(slab), False)
        for selection in self.selections:
            values = selection.apply(values)
        with np.errstate(over="ignore", invalid="ignore"):
            if self.units.scale != 1:
                values *= np.float32(self.units.scale)
            if self.units.offset:
                values += np.float32(self.units.offset)
        return values

    def precision(self, slab: int) -> float:
        """The step of a field's packing, in SI units."""
        return self.slabs.precision(slab) * abs(self.units.scale)


class Stored(Fields):
    """The fields of one quantity as the files hold them. Conflicting duplicates are refused."""

    def __init__(
        self,
        stacks: Sequence[Stack],
        timeline: TimeIndex,
        conversions: Mapping[Stack, Conversion],
        selections: Mapping[Mesh | None, Sequence[Selection]],
    ) -> None:
        stacks = sorted(stacks, key=lambda stack: (stack.meaning.rank, stack.file, stack.name))
        self.origins = [
            Origin(
                s.file, s.name, s.meaning, s.slabs, conversions[s], selections[s.mesh], s.repeated
            )
            for s in stacks
        ]
        levels = np.unique(np.concatenate([stack.labels["level"] for stack in stacks]))
        self.levels = tuple(levels[::-1].tolist())
        shape = (len(timeline.moments), len(levels))
        limits.check(stacks[0].file, "fields", shape[0] * shape[1], limits.DECLARED_FIELDS)
        self._origin = np.full(shape, -1, np.int32)
        self._slab = np.zeros(shape, np.int64)
        self.since = np.full(shape[0] if stacks[0].quantity in FLOWS else 0, np.nan)
        if stacks[0].quantity in STATIC:
            labels = stacks[0].labels
            self._origin[:], self._slab[:] = 0, labels["slab"][np.argsort(labels["valid"])[0]]
        else:
            for number, stack in enumerate(stacks):
                self._enter(number, stack, timeline)
        self.present = self._origin >= 0

    def _enter(self, number: int, stack: Stack, timeline: TimeIndex) -> None:
        columns = {level: column for column, level in enumerate(self.levels)}
        rows = stack.labels[["slab", "level", "since"]].tolist()
        for moment, (slab, level, since) in zip(
            timeline.numbers(stack).tolist(), rows, strict=True
        ):
            if moment < 0:
                continue
            slot = moment, columns[level]
            if self._origin[slot] >= 0:
                holder = self.origins[self._origin[slot]]
                if holder.meaning.rank < stack.meaning.rank:
                    continue
                # Of two totals that end together, the longer reaches back to the last step.
                if not (self.since.size and abs(since - self.since[moment]) > 0):
                    self._compare(slot, self.origins[number], slab, timeline)
                    continue
                if since > self.since[moment]:
                    continue
            self._origin[slot], self._slab[slot] = number, slab
            if self.since.size:
                self.since[moment] = since

    def _compare(
        self, slot: tuple[int, int], duplicate: Origin, slab: int, timeline: TimeIndex
    ) -> None:
        holder, held = self.origins[self._origin[slot]], int(self._slab[slot])
        if holder.meaning.is_fixed:  # each step's file may repeat it
            return
        slack = holder.precision(held) + duplicate.precision(slab)
        with np.errstate(all="ignore"):
            if np.allclose(holder.read(held), duplicate.read(slab), 1e-6, slack, equal_nan=True):
                return
        moment, level = timeline.moments[slot[0]], self.levels[slot[1]]
        where = f"{moment.valid:%Y-%m-%d %H:%M}" + (f", level {level:g}" if level else "")
        quantity = holder.meaning.quantity
        if holder.file == duplicate.file and holder.name != duplicate.name:
            raise InputError(
                f"{holder.file}: both '{holder.name}' and '{duplicate.name}' hold {quantity} at "
                f"{where}, with different values. Choose one with the option names.{quantity}."
            )
        files = " and ".join(dict.fromkeys([holder.file, duplicate.file]))
        raise InputError(
            f"{files}: conflicting duplicates of '{duplicate.name}' at {where}. Leave one out, or "
            "set the option files_are_members if the files are members of an ensemble."
        )

    def origin(self, moment: int, level: float) -> Origin:
        """The stack that holds a field."""
        return self.origins[int(self._origin[moment, self.levels.index(level)])]

    def origin_of(self, moment: int, level: float) -> tuple[Origin, int]:
        """The stack that holds a field, and the number of its slab."""
        return self.origin(moment, level), int(self._slab[moment, self.levels.index(level)])

    def read(self, moment: int, level: float) -> Field:
        return self.origin(moment, level).read(int(self._slab[moment, self.levels.index(level)]))

    def read_many(self, moments: Sequence[int], level: float) -> Field:
        slots = list(moments), self.levels.index(level)
        if np.ptp(origins := self._origin[slots]):
            return super().read_many(moments, level)
        origin: Origin = self.origins[origins[0]]
        return origin.read_many(self._slab[slots].tolist())

    def precision(self, moment: int, level: float) -> float:
        slab = int(self._slab[moment, self.levels.index(level)])
        return self.origin(moment, level).precision(slab)

    def known_gaps(self, moment: int, level: float) -> Mask | None:
        origin = self.origin(moment, level)
        gaps = origin.slabs.known_gaps(int(self._slab[moment, self.levels.index(level)]))
        if gaps is None:
            return None
        marks = gaps.astype(np.float32)
        for selection in origin.selections:
            marks = selection.apply(marks)
        return marks > 0
