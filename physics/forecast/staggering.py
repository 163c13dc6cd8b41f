"""Moves winds that lie half a cell from the other fields, as on Arakawa's B and C grids."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from wxaudit.physics.core.arrays import Doubles, Field, Mask
from wxaudit.physics.forecast.meshes import Mesh, unit_vectors, wrapped
from wxaudit.physics.forecast.notes import Notes
from wxaudit.physics.forecast.quantities import WINDS
from wxaudit.physics.forecast.stacks import Slabs, Stack

SLACK = 0.15  # of a cell


@dataclass(frozen=True)
class Shift:
    """Along one axis: where the first wanted point lies among the stored ones, in cells."""

    first: float
    count: int
    is_closed: bool

    def apply(self, values: Field) -> Field:
        """Along the first axis. Cubic, since a mean of two would flatten a jet."""
        padding = ((4, 4), (0, 0))
        if self.is_closed:
            padded = np.pad(values, padding, "wrap")
        else:
            padded = np.pad(values, padding, "reflect", reflect_type="odd")
        start = int(np.floor(self.first)) + 4
        a, b, c, d = (padded[start + step : start + step + self.count] for step in (-1, 0, 1, 2))
        if self.first % 1 == 0:
            return np.asarray(b)
        cubic = (9 * (b + c) - (a + d)) / 16
        beside_gap = (np.fmin(b, c) + np.fmax(b, c)) / 2
        return np.asarray(np.where(np.isnan(cubic), beside_gap, cubic))


class Centred(Slabs):
    def __init__(self, source: Slabs, shape: tuple[int, ...], shifts: list[Shift]) -> None:
        self._source, self._shape, self._shifts = source, shape, shifts

    def _moved(self, values: Field) -> Field:
        rows, columns = self._shifts
        with np.errstate(all="ignore"):
            return columns.apply(rows.apply(values.reshape(self._shape)).T).T.flatten()

    def read(self, slab: int) -> Field:
        return self._moved(self._source.read(slab))

    def precision(self, slab: int) -> float:
        return self._source.precision(slab)

    def known_gaps(self, slab: int) -> Mask | None:
        gaps = self._source.known_gaps(slab)
        return None if gaps is None else self._moved(gaps.astype(np.float32)) != 0


def centre_winds(stacks: list[Stack], notes: Notes) -> None:
    """Changes the stacks of staggered winds in place."""
    others = sorted(
        (s for s in stacks if s.quantity not in WINDS), key=lambda s: s.vertical == "single"
    )
    centres = list(dict.fromkeys(stack.mesh for stack in others))
    shifts_between = cache(_shifts)
    for stack in stacks:
        if stack.quantity not in WINDS or stack.mesh is None or stack.mesh in centres[:1]:
            continue
        if centres and centres[0] and (shifts := shifts_between(stack.mesh, centres[0])):
            stack.slabs = Centred(stack.slabs, stack.mesh.shape, shifts)
            stack.mesh, stack.shape = centres[0], centres[0].shape
            notes.assume(
                "The winds are staggered, and were interpolated to the points of the other fields. "
                "That smooths their finest scales."
            )


def _shifts(winds: Mesh, centres: Mesh) -> list[Shift] | None:
    """None unless the winds' points are the others', moved by half a cell along an axis."""
    if len(winds.shape) != 2 or len(centres.shape) != 2 or min(centres.shape) < 6:
        return None
    if np.abs(np.subtract(winds.shape, centres.shape)).max() > 1:
        return None
    rows, columns = centres.shape
    places = [
        (rows // 2, columns // 2),
        (rows // 4, columns // 4),
        (rows * 2 // 3, columns * 2 // 3),
    ]
    offsets = np.array([_offset(winds, centres, *place) for place in places])
    halves = np.round(2 * offsets[0]) / 2
    if not np.all(np.abs(offsets - halves) < SLACK) or np.abs(halves).max() > 1:
        return None
    if not (halves % 1).any():
        return None
    down, across = halves.tolist()
    return [Shift(-down, rows, False), Shift(-across, columns, _circles_the_globe(winds))]


def _offset(winds: Mesh, centres: Mesh, row: int, column: int) -> Doubles:
    """From a centre to the wind point of the same index, in cells along each axis."""

    def at(mesh: Mesh, down: int = 0, across: int = 0) -> Doubles:
        coordinates = np.broadcast_arrays(mesh.latitude, mesh.longitude)
        return unit_vectors(*(values[row + down, column + across] for values in coordinates))

    steps = (
        np.stack([at(centres, 1) - at(centres, -1), at(centres, 0, 1) - at(centres, 0, -1)], 1) / 2
    )
    if not np.isfinite(steps).all():
        return np.full(2, np.nan)
    return np.asarray(np.linalg.pinv(steps) @ (at(winds) - at(centres)))


def _circles_the_globe(mesh: Mesh) -> bool:
    if mesh.longitude.shape[0] > 1 and np.ptp(mesh.longitude[:, 0]) > 0:
        return False
    steps = np.abs(wrapped(np.diff(mesh.longitude[0])))
    return bool(abs(steps.sum() + steps.mean() - 360) < SLACK * steps.mean())
