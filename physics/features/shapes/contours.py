"""Closed contours, found by flooding from point to neighbouring point."""

import numpy as np

from ...core.arrays import Doubles, Field, Indices, Mask
from ...core.compiled import kernel
from ...grids.grid import Grid

OPEN, CLOSED, CUT = range(3)


def closed_lows(
    grid: Grid, field: Field, rise: float, reach: float, *, on_the_rim: bool = False
) -> tuple[Indices, Mask]:
    """The minima that a contour `rise` higher encloses within `reach`, with no deeper one inside.

    Also whether the rim of the grid or missing values cut that contour. Minima are looked for
    either inside the rim or on it.
    """
    starts, neighbours = grid.neighbours
    minima = np.empty(grid.size, np.int32)
    minima = minima[: _find_minima(field, starts, neighbours, grid.edge ^ on_the_rim, minima)]
    # Of equal minima that share a contour the first is kept, whatever the order of the points.
    minima = minima[
        np.lexsort((grid.longitude[minima] % 360, grid.latitude[minima], field[minima]))
    ]
    states = _flood(grid, field, minima, rise, reach, alone=True)
    return minima[states != OPEN], states[states != OPEN] == CUT


def enclosed(grid: Grid, field: Field, points: Indices, rise: float, reach: float) -> Mask:
    """Whether every path from each point climbs by `rise` within `reach` and within the grid."""
    closed: Mask = _flood(grid, field, points, rise, reach, alone=False) == CLOSED
    return closed


def _flood(
    grid: Grid, field: Field, seeds: Indices, rise: float, reach: float, *, alone: bool
) -> Indices:
    cosine = float(np.cos(min(reach / grid.radius, np.pi)))
    states, visitor = np.zeros(seeds.size, np.int32), np.zeros(grid.size, np.int32)
    mesh, room = (*grid.neighbours, grid.position, grid.edge), (visitor, np.empty_like(visitor))
    _find_states(field, *mesh, seeds, float(rise), cosine, alone, *room, states)
    return states


@kernel
def _find_minima(
    field: Field, starts: Indices, neighbours: Indices, edge: Mask, found: Indices
) -> int:
    count = 0
    for point in range(field.size):
        value, lowest = field[point], True
        for entry in range(np.uint32(starts[point]), np.uint32(starts[point + 1])):
            if field[np.uint32(neighbours[entry])] < value:
                lowest = False
                break
        if lowest and not edge[point] and abs(value) < np.inf:
            # A slope that ends at missing values is no minimum; one stray gap is forgiven.
            gaps = 0
            for entry in range(starts[point], starts[point + 1]):
                gaps += np.isnan(field[neighbours[entry]])
            if gaps <= 1:
                found[count] = point
                count += 1
    return count


@kernel
def _find_states(
    field: Field,
    starts: Indices,
    neighbours: Indices,
    position: Doubles,
    edge: Mask,
    seeds: Indices,
    rise: float,
    cosine: float,
    alone: bool,
    visitor: Indices,
    queue: Indices,
    states: Indices,
) -> None:
    """Writes each seed's state: OPEN, CLOSED or CUT.

    With `alone`, seeds come lowest first, and one that meets a lower point is OPEN.
    """
    for number in range(1, seeds.size + 1):
        seed = seeds[number - 1]
        if alone and visitor[seed]:
            continue
        x, y, z = position[seed, 0], position[seed, 1], position[seed, 2]
        state, met_contour, head, tail = CLOSED, False, 0, 1
        queue[0], visitor[seed] = seed, number
        while head < tail and state != OPEN:
            point = queue[head]
            head += 1
            if edge[point]:
                state = CUT
            for entry in range(starts[point], starts[point + 1]):
                other = np.uint32(neighbours[entry])
                height = field[other] - field[seed]
                if visitor[other] == number:
                    continue
                if np.isnan(height):
                    state = CUT
                elif height >= rise:
                    met_contour = True
                elif (alone and (height < 0 or visitor[other])) or (
                    position[other, 0] * x + position[other, 1] * y + position[other, 2] * z
                    < cosine
                ):
                    state = OPEN
                    break
                else:
                    queue[tail], visitor[other] = other, number
                    tail += 1
        # A region too small or flat to hold any of the contour shows nothing.
        states[number - 1] = state if met_contour else OPEN
