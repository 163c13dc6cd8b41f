"""Connected patches of a mask, and their lengths."""

import numpy as np

from ...core.arrays import Doubles, Field, Indices, Mask
from ...core.compiled import kernel
from ...grids.grid import Grid


def long_patches(grid: Grid, mask: Mask, length: float) -> Mask:
    """The patches that have two points `length` metres or more apart along a great circle."""
    cosine = float(np.cos(min(length / grid.radius, np.pi)))
    points = np.flatnonzero(mask).astype(np.int32)
    labels, long = patch_labels(grid, mask)[points], np.zeros_like(mask)
    by_patch = points[np.argsort(labels, kind="stable")]
    for patch in np.split(by_patch, np.cumsum(np.bincount(labels))[:-1]) if points.size else ():
        long[patch] = _widest_cosine(patch, grid.position, grid.area) <= cosine
    return long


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


def patch_labels(grid: Grid, mask: Mask) -> Indices:
    """For each point, the number of its connected patch, from 0; -1 outside the mask."""
    return _patch_labels(mask, *grid.neighbours)


@kernel
def _patch_labels(mask: Mask, starts: Indices, neighbours: Indices) -> Indices:
    labels, queue, count = np.full(mask.size, -1, np.int32), np.empty(mask.size, np.int32), 0
    for seed in range(mask.size):
        if not mask[seed] or labels[seed] >= 0:
            continue
        queue[0], labels[seed] = seed, count
        head, tail = 0, 1
        while head < tail:
            point = queue[head]
            head += 1
            for entry in range(starts[point], starts[point + 1]):
                other = neighbours[entry]
                if mask[other] and labels[other] < 0:
                    queue[tail], labels[other] = other, count
                    tail += 1
        count += 1
    return labels
