"""Derivatives as weighted sums over each point's neighbours, a vector of points at a time.

A block is `LANES` points in a row. Its first slot is the points themselves, and each further slot
has one neighbour of each. In most files those neighbours lie in a row too, and are read as one.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Doubles, Field, Indices, plain
from ..core.compiled import inlined, kernel
from ..core.lanes import LANES, Lanes, gathered, load, repeated, store
from .cache import Arrays


@dataclass(frozen=True)
class Stencil:
    """The weights and neighbours that give horizontal derivatives, laid out in blocks and slots."""

    slot_starts: Indices
    """The first slot of each block."""
    origins: Indices
    """Each slot's first point if its points are in a row, or else -1 - its place in `listed`."""
    listed: Indices
    scalar: Field
    """Each slot's eastward, then northward weights of the differences from the centres."""
    vector: Field
    """The same weights for winds, rotated into each neighbour's own east and north."""

    def gradient(self, field: Field, size: int) -> tuple[Field, Field]:
        """Derivatives east and north per metre: a row of whole blocks for each `size` points."""
        slots = self.slot_starts, self.origins, self.listed
        return _gradient(*slots, self.scalar, plain(field).reshape(-1, size))

    def divergence_and_vorticity(self, u: Field, v: Field, size: int) -> tuple[Field, Field]:
        """Divergence and relative vorticity in 1/s, laid out as `gradient` is."""
        slots = self.slot_starts, self.origins, self.listed
        winds = plain(u).reshape(-1, size), plain(v).reshape(-1, size)
        return _divergence_and_vorticity(*slots, self.vector, *winds)


def stencil_arrays(
    points: Indices,
    starts: Indices,
    neighbours: Indices,
    weights: Doubles,
    frames: tuple[Doubles, Doubles],
    covered: Indices,
    numbers: Indices | None = None,
) -> Arrays:
    """The arrays of a Stencil, from sparse rows of weights.

    Row r has the derivatives at `points[r]`, from `neighbours[starts[r]:starts[r + 1]]`. The
    stencil serves the points `covered`, and gives NaN for those that have no row. `numbers` are the
    points' places in a field, where those differ.
    """
    row_of = np.full(len(frames[0]), points.size, np.int32)
    row_of[points] = np.arange(points.size)
    centres = np.pad(covered, (0, -covered.size % LANES), "edge")
    rows, starts = row_of[centres], np.append(starts, starts[-1])
    widths = np.diff(starts)[rows].reshape(-1, LANES).max(axis=1) + 1
    slot_starts = np.append(0, np.cumsum(widths)).astype(np.int32)
    sources, scalar, vector = _slots(
        slot_starts, centres, rows, starts, neighbours, weights, *frames
    )
    sources = sources if numbers is None else numbers[sources]
    in_a_row = (np.diff(sources, axis=1) == 1).all(axis=1)
    places = -1 - LANES * (np.cumsum(~in_a_row) - 1)
    return {
        "slot_starts": slot_starts,
        "origins": np.where(in_a_row, sources[:, 0], places).astype(np.int32),
        "listed": sources[~in_a_row].ravel(),
        "scalar": scalar.ravel(),
        "vector": vector.ravel(),
    }


@kernel
def _slots(
    slot_starts: Indices,
    centres: Indices,
    rows: Indices,
    starts: Indices,
    neighbours: Indices,
    weights: Doubles,
    east: Doubles,
    north: Doubles,
) -> tuple[Indices, Field, Field]:
    sources = np.empty((slot_starts[-1], LANES), np.int32)
    scalar = np.zeros((slot_starts[-1], 2, LANES), np.float32)
    vector = np.zeros((slot_starts[-1], 2, LANES), np.float32)
    for place in range(centres.size):
        point, row, lane = centres[place], rows[place], place % LANES
        own = slot_starts[place // LANES]
        for slot in range(own, slot_starts[place // LANES + 1]):
            sources[slot, lane] = point
        sum_x = sum_y = 0.0 if starts[row] < starts[row + 1] else np.nan
        scalar[own, 0, lane] = scalar[own, 1, lane] = sum_x
        for entry in range(starts[row], starts[row + 1]):
            other, x, y = neighbours[entry], weights[entry, 0], weights[entry, 1]
            cosine = sine = 0.0
            for k in range(3):
                cosine += east[other, k] * east[point, k] + north[other, k] * north[point, k]
                sine += east[other, k] * north[point, k] - north[other, k] * east[point, k]
            length, slot = np.sqrt(cosine * cosine + sine * sine), own + 1 + entry - starts[row]
            sources[slot, lane], scalar[slot, 0, lane], scalar[slot, 1, lane] = other, x, y
            vector[slot, 0, lane] = (x * cosine + y * sine) / length
            vector[slot, 1, lane] = (y * cosine - x * sine) / length
            sum_x, sum_y = sum_x + x, sum_y + y
        vector[own, 0, lane], vector[own, 1, lane] = -sum_x, -sum_y
    return sources, scalar, vector


@inlined
def _values(field: Field, origin: Any, listed: Indices) -> Lanes:
    return (
        load(field, origin, LANES) if origin >= 0 else gathered(field, listed, -1 - origin, LANES)
    )


@inlined
def _weights(weights: Field, slot: int) -> tuple[Lanes, Lanes]:
    return load(weights, 2 * slot * LANES, LANES), load(weights, (2 * slot + 1) * LANES, LANES)


@kernel
def _gradient(
    starts: Indices, origins: Indices, listed: Indices, weights: Field, fields: Field
) -> tuple[Field, Field]:
    shape = len(fields), (starts.size - 1) * LANES
    east, north = np.empty(shape, np.float32), np.empty(shape, np.float32)
    for snapshot in range(len(fields)):
        field, eastwards, northwards = fields[snapshot], east[snapshot], north[snapshot]
        for block in range(starts.size - 1):
            own = int(starts[block])
            centre = _values(field, origins[own], listed)
            x = y = load(weights, 2 * own * LANES, LANES)  # NaN with no row, and else zero
            for slot in range(own + 1, starts[block + 1]):
                difference = _values(field, origins[slot], listed) - centre
                eastward, northward = _weights(weights, slot)
                x, y = x + eastward * difference, y + northward * difference
            store(eastwards, block * LANES, x)
            store(northwards, block * LANES, y)
    return east, north


@kernel
def _divergence_and_vorticity(
    starts: Indices, origins: Indices, listed: Indices, weights: Field, us: Field, vs: Field
) -> tuple[Field, Field]:
    shape = len(us), (starts.size - 1) * LANES
    divergences, vorticities = np.empty(shape, np.float32), np.empty(shape, np.float32)
    for snapshot in range(len(us)):
        u, v = us[snapshot], vs[snapshot]
        divergence, vorticity = divergences[snapshot], vorticities[snapshot]
        for block in range(starts.size - 1):
            outflow = turning = repeated(0, LANES)
            for slot in range(starts[block], starts[block + 1]):
                along, across = _values(u, origins[slot], listed), _values(v, origins[slot], listed)
                x, y = _weights(weights, slot)
                outflow = outflow + (x * along + y * across)
                turning = turning + (x * across - y * along)
            store(divergence, block * LANES, outflow)
            store(vorticity, block * LANES, turning)
    return divergences, vorticities
