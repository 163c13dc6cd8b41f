"""Means over boxes of about 60 km, and the boxes of each event and of its surroundings.

Derivatives are taken on the model's own points. Averaging them afterwards keeps a relation true,
and takes out the convection and gravity waves that it does not cover.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core import sphere
from ...core.arrays import Indices
from ...core.memory import Cache
from ...features.events import NONE
from ...grids.grid import SEAM, Grid

SIZE = 60e3  # m
NEAREST, FURTHEST = 400e3, 1100e3  # m, from an event's edge to its surroundings
MOST_SEARCHED = 20_000  # boxes

_on_grids = Cache(1)


class Boxes:
    """The boxes of one grid. On a coarse grid, most hold one point."""

    def __init__(self, grid: Grid) -> None:
        sample = grid.sample
        keys = sphere.cell_keys(grid.latitude[sample], grid.longitude[sample], SIZE / grid.radius)
        _, first, self._box = np.unique(3 * keys + grid.zone[sample], True, True)
        self._weight = grid.area[sample] * (grid.zone[sample] != SEAM)
        self.point: Indices = sample[first]
        """One point of the grid in each box."""
        self.area = np.bincount(self._box, self._weight) * (grid.size / sample.size)
        """In m2; 0 along a seam, where derivatives mix two meshes."""
        self.position, self.radius = grid.position[self.point], grid.radius

    def means(self, *fields: NDArray[Any]) -> NDArray[Any]:
        """By field and box: the means of fields at `Grid.sample`, over the points that all have."""
        known = np.isfinite(sum(fields))
        weight = self._weight * known
        total = np.bincount(self._box, weight)

        def mean(field: NDArray[Any]) -> NDArray[Any]:
            if np.iscomplexobj(field):
                return np.asarray(mean(field.real) + 1j * mean(field.imag), np.complex64)
            return (np.bincount(self._box, weight * np.where(known, field, 0)) / total).astype("f4")

        return np.array([mean(field) for field in fields])


def boxes_of(grid: Grid) -> Boxes:
    """The grid's boxes, which are made once."""
    return _on_grids.get_or_compute(grid, "boxes", lambda: Boxes(grid))


class Extent(NamedTuple):
    """The boxes of one event, and those outside all events of its regime that are nearest to it."""

    inside: Indices
    near: Indices
    """Between it and its surroundings."""
    around: Indices

    @property
    def sides(self) -> tuple[Indices, Indices]:
        """The event and its surroundings."""
        return self.inside, self.around


def extents(boxes: Boxes, labels: Indices, count: int) -> list[Extent]:
    """One for each event. `labels` are those of `find_events`."""
    label = labels[boxes.point]
    usable = np.flatnonzero(boxes.area > 0).astype(np.int32)
    inside, outside = usable[label[usable] > NONE], usable[label[usable] == NONE]
    if not (inside.size and outside.size):
        return [Extent(inside[label[inside] == i], inside[:0], inside[:0]) for i in range(count)]
    edge, outside = (part[:: part.size // MOST_SEARCHED + 1] for part in (inside, outside))
    chord, nearest = sphere.search_tree(boxes.position[edge]).query(
        boxes.position[outside], distance_upper_bound=FURTHEST / boxes.radius
    )
    reached = np.isfinite(chord)
    outside, distance = outside[reached], boxes.radius * chord[reached]
    owner = label[edge[nearest[reached]]]
    is_clear = distance > min(NEAREST, distance.max(initial=0) / 2)  # a small domain has less room
    return [
        Extent(inside[label[inside] == i], outside[own & ~is_clear], outside[own & is_clear])
        for i in range(count)
        for own in [owner == i]
    ]
