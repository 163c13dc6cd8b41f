"""Connected patches of a mask, and their lengths."""

import numpy as np

from ...core.arrays import Doubles, Field, Indices, Mask
from ...core.compiled import kernel
from ...grids.grid import Grid


def long_patches(grid: Grid, mask: Mask, length: float) -> Mask:
    """The patches that have two points `length` metres or more apart along a great circle."""
    cosine = float(np.cos(min(length / grid.radius, np.pi)))
    return _long_patches(mask, *grid.neighbours, grid.position, grid.area, cosine)


def extent(grid: Grid) -> float:
    """The length of the whole grid in m, measured as that of a patch."""
    if grid.is_global:
        return np.pi * grid.radius
    rim = np.flatnonzero(grid.edge).astype(np.int32)
    return grid.radius * float(np.arccos(_widest_cosine(rim, grid.position, grid.area)))


@kernel
def _widest_cosine(points: Indices, position: Doubles, area: Field) -> float:
    """The cosine of the angle across some points, by three steps to the farthest one."""
    x = y = z = 0.0
    for point in points:
        x += area[point] * position[point, 0]
        y += area[point] * position[point, 1]
        z += area[point] * position[point, 2]
    least = 1.0
    for _ in range(3):
        least, farthest = np.inf, points[0]
        for point in points:
            cosine = position[point, 0] * x + position[point, 1] * y + position[point, 2] * z
            if cosine < least:
                least, farthest = cosine, point
        x, y, z = position[farthest]
    return min(max(least, -1.0), 1.0)


@kernel
def _long_patches(
    mask: Mask, starts: Indices, neighbours: Indices, position: Doubles, area: Field, cosine: float
) -> Mask:
    waiting, long = mask.copy(), np.zeros_like(mask)
    queue = np.empty(mask.size, np.int32)
    for seed in range(mask.size):
        if not waiting[seed]:
            continue
        queue[0], waiting[seed] = seed, False
        head, tail = 0, 1
        while head < tail:
            point = queue[head]
            head += 1
            for entry in range(starts[point], starts[point + 1]):
                other = neighbours[entry]
                if waiting[other]:
                    queue[tail], waiting[other] = other, False
                    tail += 1
        if _widest_cosine(queue[:tail], position, area) <= cosine:
            for member in range(tail):
                long[queue[member]] = True
    return long
