"""Means over boxes of about 60 km, and the boxes of each event and of its surroundings.

Derivatives are taken on the model's own points. Averaging them afterwards keeps a relation true,
and takes out the convection and gravity waves that it does not cover.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core import sphere
from ...core.arrays import Doubles, Field, Indices
from ...core.compiled import kernel
from ...core.memory import Cache
from ...equations.winds import Complex
from ...features.events import NONE, Labels
from ...grids.grid import SEAM, Grid

SIZE = 60e3  # m
NEAREST, FURTHEST = 400e3, 1100e3  # m, from an event's edge to its surroundings
MOST_SEARCHED = 20_000  # boxes
NEAR_THE_POLE = 82  # degrees; east turns too fast there for a storm to travel in a line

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
        self.area = np.bincount(self._box, self._weight).astype(float) * (grid.size / sample.size)
        """In m2; 0 along a seam, where derivatives mix two meshes."""
        latitude = grid.latitude[sample].astype(np.float32)
        tangent = np.where(abs(latitude) < NEAR_THE_POLE, np.tan(np.radians(latitude)), np.nan)
        self.curvature = (tangent / grid.radius).astype(np.float32)
        """At `Grid.sample`, tan(latitude) / radius; NaN near a pole."""
        self.position, self.radius = grid.position[self.point], grid.radius

    def means(self, *fields: NDArray[Any]) -> NDArray[Any]:
        """By field and box: the means of fields at `Grid.sample`, over the points that all have."""
        weight = self._weight * np.isfinite(sum(fields))
        total = np.bincount(self._box, weight)
        kind = np.complex64 if any(map(np.iscomplexobj, fields)) else np.float32
        means = np.zeros((len(fields), total.size), kind)
        means[:, total == 0] = np.nan
        shares = weight / total.astype(np.float32).take(self._box)
        for mean, field in zip(means, fields, strict=True):
            _add_shares(mean, self._box, shares, np.ascontiguousarray(field, kind))
        return means

    def sums(self, values: Field, boxes: Indices) -> tuple[int, float, float]:
        """Of those boxes that have a value: their number, their area in m2, and area x value."""
        return _sums(values, self.area, boxes)

    def products(self, terms: Complex, boxes: Indices) -> tuple[int, float, Complex]:
        """As `sums`, but of a_i conj(a_j) for each two rows of `terms`, where all have a value."""
        sums = np.empty((len(terms),) * 2, complex)
        return *_products(terms, self.area, boxes, sums), sums


@kernel
def _sums(values: Field, area: Doubles, boxes: Indices) -> tuple[int, float, float]:
    count, covered, total = 0, 0.0, 0.0
    for i in range(boxes.size):
        box = np.uint32(boxes[i])
        if abs(values[box]) < np.inf:
            count, covered, total = count + 1, covered + area[box], total + area[box] * values[box]
    return count, covered, total


@kernel
def _products(terms: Complex, area: Doubles, boxes: Indices, sums: Complex) -> tuple[int, float]:
    # The values are first set side by side, so that the sums run over neighbours in memory.
    kinds, count, covered = len(terms), 0, 0.0
    x, y = np.empty((kinds, boxes.size), np.float32), np.empty((kinds, boxes.size), np.float32)
    weight = np.empty(boxes.size)
    for i in range(boxes.size):
        box, size = np.uint32(boxes[i]), np.float32(0)
        for a in range(kinds):
            term = terms[a, box]
            x[a, count], y[a, count], size = term.real, term.imag, size + term.real + term.imag
        if abs(size) < np.inf:
            weight[count] = area[box]
            count, covered = count + 1, covered + area[box]
    for a in range(kinds):
        for b in range(a + 1):
            along = across = 0.0
            for i in range(count):
                east, north = weight[i] * x[a, i], weight[i] * y[a, i]
                along += east * x[b, i] + north * y[b, i]
                across += north * x[b, i] - east * y[b, i]
            sums[a, b], sums[b, a] = complex(along, across), complex(along, -across)
    return count, covered


@kernel
def _add_shares(means: NDArray[Any], box: NDArray[np.intp], shares: Field, field: Field) -> None:
    for point in range(box.size):
        if shares[point] > 0:
            means[np.uint64(box[point])] += shares[point] * field[point]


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


def extents(boxes: Boxes, labels: Labels, count: int) -> list[Extent]:
    """One for each event. `labels` are those of `find_events`."""
    label = labels[boxes.point]
    usable = np.flatnonzero(boxes.area > 0).astype(np.int32)
    inside, outside = usable[label[usable] > NONE], usable[label[usable] == NONE]
    if not (inside.size and outside.size):
        return [Extent(inside[label[inside] == i], inside[:0], inside[:0]) for i in range(count)]
    edge, outside = (part[:: part.size // MOST_SEARCHED + 1] for part in (inside, outside))
    chord, nearest = sphere.search_tree(boxes.position.take(edge, axis=0)).query(
        boxes.position.take(outside, axis=0), distance_upper_bound=FURTHEST / boxes.radius
    )
    reached = np.isfinite(chord)
    outside, distance = outside[reached], boxes.radius * chord[reached]
    owner = label[edge[nearest[reached]]]
    is_clear = distance > min(NEAREST, distance.max(initial=0) / 2)  # a small domain has less room
    event = label[inside]
    return [
        Extent(inside[event == i], outside[own & ~is_clear], outside[own & is_clear])
        for i in range(count)
        for own in [owner == i]
    ]
