"""Finds the rows and columns under a window, so that a transform reads the model's points."""

import numpy as np

from ..core import sphere
from ..core.arrays import Doubles, Indices, Mask
from .grid import Grid

ABSENT = -1
LARGEST_MISS = 0.1  # of a step, between the next point of a row and where it was expected


def rows_under(grid: Grid, covered: Mask, usable: Mask, centre: Doubles) -> Indices | None:
    """Point numbers by row and column that include all `covered` points; None with no rows."""
    if grid.geometry.form != "points":
        return _cropped(covered.reshape(grid.geometry.shape))
    candidates = np.flatnonzero(usable).astype(np.int32)
    found = _walked(grid.position[candidates], centre)
    if found is None:
        return None
    index = np.where(found == ABSENT, ABSENT, candidates[found])
    held = (index != ABSENT) & covered[index]
    if np.count_nonzero(held) != np.count_nonzero(covered):
        return None
    cropped = _cropped(held)
    return None if cropped is None else index.ravel()[cropped]


def _cropped(covered: Mask) -> Indices | None:
    """The box around the covered points, which may cross the first column; None around a pole."""
    width, used = covered.shape[1], covered.any(axis=0)
    if used.all() and (covered[:, 0] & covered[:, -1]).all(where=covered.any(axis=1)):
        return None
    beginnings = np.flatnonzero(used & ~np.roll(used, 1))
    if beginnings.size > 1:
        return None
    first = beginnings[0] if beginnings.size else 0
    rows = np.flatnonzero(covered.any(axis=1))
    rows, columns = np.arange(rows[0], rows[-1] + 1), (first + np.arange(used.sum())) % width
    index: Indices = (rows[:, None] * width + columns).astype(np.int32)
    return index


def _walked(position: Doubles, centre: Doubles) -> Indices | None:
    """Steps outward from the middle of a point list, whatever order its points are in."""
    tree = sphere.search_tree(position)

    def step_from(here: Indices, steps: Doubles) -> Indices:
        miss, found = tree.query(position[here] + steps)
        on_course = (here != ABSENT) & (miss < LARGEST_MISS * np.linalg.norm(steps, axis=1))
        return np.where(on_course, found, ABSENT).astype(np.int32)

    def walk(first: Indices, steps: Doubles) -> list[Indices]:
        lines, here = [], first
        # A row that goes round the globe would never end.
        for _ in range(4 * int(np.sqrt(len(position)))):
            if ((ahead := step_from(here, steps)) == ABSENT).all():
                break
            lines.append(ahead)
            here, steps = ahead, position[ahead] - position[here]
        return lines

    def both_ways(first: Indices, steps: Doubles) -> Indices:
        return np.stack([*walk(first, -steps)[::-1], first, *walk(first, steps)])

    middle = tree.query(centre[None])[1].astype(np.int32)
    offsets = position[tree.query(position[middle[0]], k=17)[1][1:]] - position[middle]
    directions = offsets / np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True), 1e-12)
    across = np.flatnonzero(np.abs(directions @ directions[0]) < 0.1)
    if not across.size:
        return None
    row = both_ways(middle, offsets[:1])[:, 0]
    if row.size < 3:
        return None
    # The row bends, and each column leaves it at a right angle.
    sideways = np.cross(position[row], np.gradient(position[row], axis=0))
    sideways *= np.linalg.norm(offsets[across[0]]) / np.linalg.norm(sideways, axis=1, keepdims=True)
    return both_ways(row, sideways)
