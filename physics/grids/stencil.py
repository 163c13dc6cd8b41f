"""Derivatives as weighted sums over each point's neighbours."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Doubles, Field, Indices, plain
from ..core.compiled import kernel
from .cache import Arrays

Table = NDArray[np.float32]


@dataclass(frozen=True)
class Stencil:
    """The neighbours and weights that give horizontal derivatives, in a row for each centre.

    Its methods take a field of one or more snapshots, each of `size` points.
    """

    centres: Indices
    starts: Indices
    """Where each row begins in `neighbours`. An empty row gives NaN."""
    neighbours: Indices
    scalar: Table
    """The eastward and northward weight of each neighbour's difference from the centre."""
    vector: Table
    """The same weights for winds, rotated into each neighbour's own east and north."""
    own: Table
    """The weights of each centre's own wind."""

    @classmethod
    def of(cls, arrays: Arrays) -> "Stencil":
        """The stencil among some arrays."""
        return cls(**{name: arrays[name] for name in cls.__dataclass_fields__})

    def arrays_at(self, rows: Indices) -> Arrays:
        """The arrays of a Stencil with only some of the rows."""
        counts = np.diff(self.starts)[rows]
        starts = np.append(0, np.cumsum(counts)).astype(np.int32)
        entries = np.arange(starts[-1]) + np.repeat(self.starts[rows] - starts[:-1], counts)
        kept = {name: getattr(self, name)[entries] for name in ("neighbours", "scalar", "vector")}
        return kept | {"centres": self.centres[rows], "starts": starts, "own": self.own[rows]}

    def entries(self) -> tuple[Indices, Indices, Table, Table]:
        """Each weight's row, point, `scalar` and `vector`. A row starts with its centre."""
        rows = np.arange(self.centres.size, dtype=np.int32)
        return (
            np.concatenate([rows, np.repeat(rows, np.diff(self.starts))]),
            np.concatenate([self.centres, self.neighbours]),
            np.concatenate([np.zeros_like(self.own), self.scalar]),
            np.concatenate([self.own, self.vector]),
        )

    def gradient(self, field: Field, size: int) -> tuple[Field, Field]:
        """Eastward and northward derivatives per metre."""
        rows = self.centres, self.starts, self.neighbours
        return _gradient(*rows, self.scalar, size, plain(field))

    def divergence_and_vorticity(self, u: Field, v: Field, size: int) -> tuple[Field, Field]:
        """Divergence and relative vorticity in 1/s."""
        rows = self.centres, self.starts, self.neighbours
        return _divergence_and_vorticity(*rows, self.vector, self.own, size, plain(u), plain(v))


def stencil_arrays(
    points: Indices,
    starts: Indices,
    neighbours: Indices,
    weights: Doubles,
    frames: tuple[Doubles, Doubles],
    rows: int,
) -> Arrays:
    """The arrays of a Stencil for the first `rows` points, of which only `points` have weights.

    Those of `points[r]` are for `neighbours[starts[r]:starts[r + 1]]`. The points must ascend.
    """
    counts = np.zeros(rows, np.int32)
    counts[points] = np.diff(starts)
    starts = np.append(0, np.cumsum(counts)).astype(np.int32)
    vector, own = np.empty(weights.shape, np.float32), np.empty((rows, 2), np.float32)
    _turn(starts, neighbours, weights, *frames, vector, own)
    return {
        "centres": np.arange(rows, dtype=np.int32),
        "starts": starts,
        "neighbours": neighbours,
        "scalar": weights.astype(np.float32),
        "vector": vector,
        "own": own,
    }


@kernel
def _turn(
    starts: Indices,
    neighbours: Indices,
    weights: Doubles,
    east: Doubles,
    north: Doubles,
    vector: Table,
    own: Table,
) -> None:
    for point in range(starts.size - 1):
        sum_x = sum_y = 0.0 if starts[point] < starts[point + 1] else np.nan
        for entry in range(starts[point], starts[point + 1]):
            other, x, y = neighbours[entry], weights[entry, 0], weights[entry, 1]
            cosine = sine = 0.0
            for k in range(3):
                cosine += east[other, k] * east[point, k] + north[other, k] * north[point, k]
                sine += east[other, k] * north[point, k] - north[other, k] * east[point, k]
            length = np.sqrt(cosine * cosine + sine * sine)
            vector[entry, 0] = (x * cosine + y * sine) / length
            vector[entry, 1] = (y * cosine - x * sine) / length
            sum_x, sum_y = sum_x + x, sum_y + y
        own[point, 0], own[point, 1] = -sum_x, -sum_y


@kernel
def _gradient(
    centres: Indices, starts: Indices, neighbours: Indices, weights: Table, size: int, fields: Field
) -> tuple[Field, Field]:
    count, snapshots = centres.size, fields.size // size
    east, north = np.empty(snapshots * count, np.float32), np.empty(snapshots * count, np.float32)
    for snapshot in range(snapshots):
        field = fields[snapshot * size :]
        for row in range(count):
            first, end = np.uint64(starts[row]), np.uint64(starts[row + 1])
            centre = field[np.uint32(centres[row])]
            x = y = np.float32(0 if first < end else np.nan)
            for entry in range(first, end):
                difference = field[np.uint32(neighbours[entry])] - centre
                x, y = x + weights[entry, 0] * difference, y + weights[entry, 1] * difference
            at = np.uint64(snapshot * count + row)
            east[at], north[at] = x, y
    return east, north


@kernel
def _divergence_and_vorticity(
    centres: Indices,
    starts: Indices,
    neighbours: Indices,
    weights: Table,
    own: Table,
    size: int,
    us: Field,
    vs: Field,
) -> tuple[Field, Field]:
    count, snapshots = centres.size, us.size // size
    divergence = np.empty(snapshots * count, np.float32)
    vorticity = np.empty(snapshots * count, np.float32)
    for snapshot in range(snapshots):
        u, v = us[snapshot * size :], vs[snapshot * size :]
        for row in range(count):
            centre = np.uint32(centres[row])
            x, y, along, across = own[row, 0], own[row, 1], u[centre], v[centre]
            outflow, turning = x * along + y * across, x * across - y * along
            for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                x, y, other = weights[entry, 0], weights[entry, 1], np.uint32(neighbours[entry])
                outflow += x * u[other] + y * v[other]
                turning += x * v[other] - y * u[other]
            at = np.uint64(snapshot * count + row)
            divergence[at], vorticity[at] = outflow, turning
    return divergence, vorticity
