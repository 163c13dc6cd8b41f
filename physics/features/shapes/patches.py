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


def _widest_cosine(points: Indices, position: Doubles, area: Field) -> float:
    """The cosine of the angle across some points, by three steps to the farthest one."""
    places = position.take(points, axis=0)
    origin = area[points] @ places
    for _ in range(3):
        cosines = places @ origin
        origin = places[cosines.argmin()]
    return float(np.clip(cosines.min(), -1, 1))


def patch_labels(grid: Grid, mask: Mask) -> Indices:
    """For each point, the number of its connected patch, from 0; -1 outside the mask."""
    labels = np.full(mask.size, -1, np.int32)
    _label_patches(mask, *grid.neighbours, labels, np.empty_like(labels))
    return labels


@kernel
def _label_patches(
    mask: Mask, starts: Indices, neighbours: Indices, labels: Indices, queue: Indices
) -> None:
    count = 0
    for seed in range(mask.size):
        if not mask[seed] or labels[seed] >= 0:
            continue
        queue[0], labels[seed] = seed, count
        head, tail = 0, 1
        while head < tail:
            point = queue[head]
            head += 1
            for entry in range(np.uint32(starts[point]), np.uint32(starts[point + 1])):
                other = np.uint32(neighbours[entry])
                if mask[other] and labels[other] < 0:
                    queue[tail], labels[other] = other, count
                    tail += 1
        count += 1
