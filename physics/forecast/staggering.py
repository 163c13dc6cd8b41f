"""Moves winds that lie between the points of the other fields, as on Arakawa's B and C grids."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ..core.arrays import Doubles, Field, Mask
from .meshes import NEAR_DEGREES, Mesh, Positions, unit_vectors, wrapped
from .notes import Notes, listed
from .quantities import WINDS, is_state
from .stacks import Slabs, Stack

SLACK = 0.15  # of a cell
SAME_PLACE = 1e-3  # of a cell
PADDING = 4


@dataclass(frozen=True, eq=False)
class AxisInterpolation:
    """Cubic interpolation along one axis, whose cells may differ in size."""

    before: Positions  # the padded, stored point before each wanted one
    fractions: Doubles  # of the way from there to the next
    weights: Field  # of the four stored points around each wanted one
    is_closed: bool
    offset: float  # from a stored point to the wanted one of the same index, in cells
    cell: float  # in degrees

    def apply(self, values: Field) -> Field:
        """Interpolates along the first axis: cubically, since a mean of two would flatten a jet."""
        padding = ((PADDING, PADDING), (0, 0))
        if self.is_closed:
            padded = np.pad(values, padding, "wrap")
        else:
            padded = np.pad(values, padding, "reflect", reflect_type="odd")
        nearest = np.round(self.fractions).astype(np.intp)
        if np.abs(self.fractions - nearest).max() < SAME_PLACE:
            return np.asarray(padded[self.before + nearest])
        around = [padded[self.before + step] for step in (-1, 0, 1, 2)]
        cubic = sum(w[:, None] * near for w, near in zip(self.weights, around, strict=True))
        if not np.isnan(cubic).any():
            return np.asarray(cubic)
        _, b, c, _ = around
        linear = b + self.fractions[:, None].astype(np.float32) * (c - b)
        beside_gap = np.where(np.isnan(linear), np.fmax(b, c), linear)
        return np.asarray(np.where(np.isnan(cubic), beside_gap, cubic))


def _moved(values: Field, shifts: list[AxisInterpolation]) -> Field:
    rows, columns = shifts
    with np.errstate(all="ignore"):
        return columns.apply(rows.apply(values).T).T.flatten()


class Centred(Slabs):
    """Staggered fields, interpolated to the cell centres as they are read."""

    def __init__(
        self, source: Slabs, shape: tuple[int, ...], shifts: list[AxisInterpolation]
    ) -> None:
        self._source, self._shape, self._shifts = source, shape, shifts

    def read(self, slab: int) -> Field:
        return _moved(self._source.read(slab).reshape(self._shape), self._shifts)

    def precision(self, slab: int) -> float:
        return self._source.precision(slab)

    def known_gaps(self, slab: int) -> Mask | None:
        gaps = self._source.known_gaps(slab)
        if gaps is None:
            return None
        return np.asarray(_moved(gaps.astype(np.float32).reshape(self._shape), self._shifts) != 0)


def centre_winds(stacks: list[Stack], notes: Notes) -> None:
    """Moves staggered winds, and other fields on their points, to the cell centres, in place."""
    others = [stack for stack in stacks if stack.quantity not in WINDS]
    if not others:
        return
    of_winds = {stack.mesh for stack in stacks if stack.quantity in WINDS}
    centres = min(others, key=lambda s: (s.vertical == "single", s.mesh in of_winds)).mesh
    if centres is None:
        return
    files = {stack.file for stack in others if stack.mesh is centres}
    # Another file that repeats a field of the centres is another grid, whatever its offset.
    centred = {(s.vertical, s.quantity) for s in others if s.mesh is centres}
    of_winds -= {
        s.mesh
        for s in others
        if s.file not in files and is_state(s.quantity) and (s.vertical, s.quantity) in centred
    }
    shifts_between, moved = cache(_shifts), []
    for stack in stacks:
        is_movable = stack.mesh in of_winds and is_state(stack.quantity)
        if not is_movable or stack.mesh is None or stack.mesh is centres:
            continue
        shifts = shifts_between(stack.mesh, centres)
        if shifts and _is_staggered(shifts, in_one_file=stack.file in files):
            stack.slabs = Centred(stack.slabs, stack.mesh.shape, shifts)
            stack.mesh, stack.shape = centres, centres.shape
            moved.append(stack)
    if moved:
        beside = listed(f"'{stack.name}'" for stack in moved if stack.quantity not in WINDS)
        notes.assume(
            "The winds are staggered, and were interpolated to the points of the other fields"
            f"{f', along with {beside}' if beside else ''}. That smooths their finest scales."
        )


def _is_staggered(shifts: list[AxisInterpolation], in_one_file: bool) -> bool:
    """Whether the offset is half a cell, or less as where only every n-th point was kept."""
    apart = [abs(shift.offset - round(shift.offset)) for shift in shifts]
    pairs = zip(apart, shifts, strict=True)
    if all(cells < SLACK and cells * shift.cell < NEAR_DEGREES for cells, shift in pairs):
        return False
    return in_one_file or all(min(cells, 0.5 - cells) < SLACK for cells in apart)


def _shifts(winds: Mesh, centres: Mesh) -> list[AxisInterpolation] | None:
    """The interpolation along each axis; None unless the meshes are up to a cell apart."""
    if len(winds.shape) != 2 or len(centres.shape) != 2 or min(centres.shape) < 6:
        return None
    if np.abs(np.subtract(winds.shape, centres.shape)).max() > 1:
        return None
    if _is_product(winds) and _is_product(centres):
        east = np.unwrap(winds.longitude[0], period=360)
        middle = (east[0] + east[-1]) / 2
        rows = _shift(winds.latitude[:, 0], centres.latitude[:, 0], False)
        wanted = middle + wrapped(centres.longitude[0] - middle)
        columns = _shift(east, wanted, _circles_the_globe(east))
        return [rows, columns] if rows and columns else None
    stored, points = (
        unit_vectors(*np.broadcast_arrays(mesh.latitude, mesh.longitude))
        for mesh in (winds, centres)
    )
    row, column = (size // 2 for size in centres.shape)
    rows = _shift(*_distances(stored[:, column], points[:, column]), False)
    columns = _shift(*_distances(stored[row], points[row]), False)
    if not rows or not columns:
        return None
    # Two lines gave the shifts, which must bring every other point to its place too.
    moved_points = np.stack(
        [_moved(part, [rows, columns]) for part in np.moveaxis(stored, -1, 0)], -1
    )
    misses = np.degrees(np.linalg.norm(moved_points - points.reshape(-1, 3), axis=1))
    return [rows, columns] if misses.max() < SLACK * max(rows.cell, columns.cell) else None


def _is_product(mesh: Mesh) -> bool:
    """Whether each row has one latitude and each column one longitude."""
    return not (np.ptp(mesh.latitude, axis=1).any() or np.ptp(mesh.longitude, axis=0).any())


def _distances(stored: Doubles, wanted: Doubles) -> tuple[Doubles, Doubles]:
    """The distances in degrees along the wanted line, of both lines' unit vectors."""
    along = np.append(0, np.linalg.norm(np.diff(wanted, axis=0), axis=1).cumsum())
    tangents = np.gradient(wanted, axis=0)
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True)
    near = np.minimum(np.arange(len(stored)), len(wanted) - 1)
    ahead = ((stored - wanted[near]) * tangents[near]).sum(axis=1)
    return np.degrees(along[near] + ahead), np.degrees(along)


def _shift(stored: Doubles, wanted: Doubles, is_closed: bool) -> AxisInterpolation | None:
    """The interpolation between two axes in degrees; None unless their offset is constant."""
    if stored[-1] < stored[0]:
        stored, wanted = -stored, -wanted
    if not np.all(np.diff(stored) > 0):
        return None
    if is_closed:
        padded = np.concatenate([stored[-PADDING:] - 360, stored, stored[:PADDING] + 360])
    else:
        padded = np.pad(stored, PADDING, "reflect", reflect_type="odd")
    places = np.interp(wanted, padded, np.arange(padded.size))
    offsets = places - PADDING - np.arange(wanted.size)
    if is_closed:
        offsets -= stored.size * np.round(offsets / stored.size)
    offset = float(np.median(offsets))
    if not (abs(offset) < 1 + SLACK and np.abs(offsets - offset).max() < SLACK):
        return None
    before = np.minimum(places.astype(np.intp), padded.size - 3)
    nodes = [padded[before + step] for step in (-1, 0, 1, 2)]
    weights = [
        np.prod([(wanted - other) / (node - other) for other in nodes if other is not node], axis=0)
        for node in nodes
    ]
    cell = float(np.median(np.diff(stored)))
    return AxisInterpolation(
        before, places - before, np.array(weights, np.float32), is_closed, offset, cell
    )


def _circles_the_globe(longitude: Doubles) -> bool:
    steps = np.abs(np.diff(longitude))
    return bool(abs(steps.sum() + steps.mean() - 360) < SLACK * steps.mean())
