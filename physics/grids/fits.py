"""Local polynomials on each point's tangent plane, as weights of its neighbours."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Doubles, Indices
from ..core.compiled import inlined, kernel

QUADRATIC_TERMS = 6  # 1, x, y, xx, xy, yy
CUBIC_TERMS = 10
CUBIC_DAMPING = 0.01  # of each cubic term's own weight; it holds a barely determined one in check


def even_starts(rows: int, width: int) -> Indices:
    """The row offsets of a sparse matrix that has `width` entries in every row."""
    return np.arange(0, rows * width + 1, width, dtype=np.int32)


@inlined
def _dot(first: Doubles, i: Any, second: Doubles, j: Any) -> Any:
    return first[i, 0] * second[j, 0] + first[i, 1] * second[j, 1] + first[i, 2] * second[j, 2]


@inlined
def _invert(matrix: Doubles, size: int) -> None:
    """Inverts a matrix in place, without pivoting: normal equations are positive definite."""
    for pivot in range(size):
        scale = 1 / matrix[pivot, pivot]
        matrix[pivot, pivot] = 1
        for column in range(size):
            matrix[pivot, column] *= scale
        for row in range(size):
            if row != pivot:
                factor = matrix[row, pivot]
                matrix[row, pivot] = 0
                for column in range(size):
                    matrix[row, column] -= factor * matrix[pivot, column]


@kernel
def _fit_polynomials(
    points: Indices,
    starts: Indices,
    neighbours: Indices,
    position: Doubles,
    east: Doubles,
    north: Doubles,
    softening: Doubles,
    side: NDArray[np.int8],
    wanted: Indices,
) -> Doubles:
    """Least-squares weights that give the `wanted` coefficients of a local polynomial.

    The coefficients are: 0 the value, 1 and 2 the slopes east and north per radian, and 6 the
    step between the points of `side` 1 and 0. A fit for slopes passes through the centre, with
    weights 1/(d^2 + softening^2)^2, and is cubic where softened. The others are quadratic, and
    their weights taper to zero just past the farthest neighbour.
    """
    slopes = wanted[0] == 1
    stepped = wanted[0] == QUADRATIC_TERMS
    out = np.zeros((neighbours.size, wanted.size))
    widest = 0
    for row in range(points.size):
        widest = max(widest, starts[row + 1] - starts[row])
    # By term and then by neighbour, so that the loops over neighbours vectorise.
    terms, weighted = np.empty((CUBIC_TERMS, widest)), np.empty((CUBIC_TERMS, widest))
    normal, weight = np.empty((CUBIC_TERMS, CUBIC_TERMS)), np.empty(widest)
    for row in range(points.size):
        point, first, count = points[row], starts[row], np.uint64(starts[row + 1] - starts[row])
        size = CUBIC_TERMS if softening[row] > 0 else QUADRATIC_TERMS + stepped
        reach = 1e-24
        for k in range(count):
            other = np.uint32(neighbours[np.uint64(first) + k])
            x, y = _dot(position, other, east, point), _dot(position, other, north, point)
            terms[1, k], terms[2, k], reach = x, y, max(reach, x * x + y * y)
        scale = 1 / np.sqrt(reach)
        for k in range(count):
            x, y = terms[1, k] * scale, terms[2, k] * scale
            terms[0, k], terms[1, k], terms[2, k] = 0.0 if slopes else 1.0, x, y
            terms[3, k], terms[4, k], terms[5, k] = x * x, x * y, y * y
            if slopes:
                weight[k] = 1 / (x * x + y * y + (softening[row] * scale) ** 2 + 1e-12) ** 2
            else:
                weight[k] = 1 - (x * x + y * y) * (1 / 1.3)
        for k in range(count if size > QUADRATIC_TERMS else np.uint64(0)):
            x, y = terms[1, k], terms[2, k]
            terms[6, k] = side[neighbours[np.uint64(first) + k]] if stepped else x * x * x
            terms[7, k], terms[8, k], terms[9, k] = x * x * y, x * y * y, y * y * y
        for i in range(size):
            for k in range(count):
                weighted[i, k] = weight[k] * terms[i, k]
            for j in range(i + 1):
                total = 0.0
                for k in range(count):
                    total += weighted[i, k] * terms[j, k]
                normal[i, j] = normal[j, i] = total
            normal[i, i] += 1e-9 * (normal[i, i] + 1)  # keeps a fit through aligned points finite
            if slopes and i >= QUADRATIC_TERMS:
                normal[i, i] *= 1 + CUBIC_DAMPING
        _invert(normal, size)
        for column in range(wanted.size):
            weight[:] = 0
            for j in range(size):
                factor = normal[wanted[column], j] * (scale if slopes else 1.0)
                for k in range(count):
                    weight[k] += factor * weighted[j, k]
            for k in range(count):
                out[np.uint64(first) + k, column] = weight[k]
    return out


@dataclass(frozen=True)
class Surface:
    """Points on the unit sphere with their east and north vectors, for fitting polynomials.

    Each fit takes `rows` as (points, row offsets, neighbours), and gives one weight or pair of
    weights for each entry of the neighbours.
    """

    position: Doubles
    east: Doubles
    north: Doubles

    def _fit(
        self,
        rows: tuple[Indices, Indices, Indices],
        wanted: list[int],
        softening: Doubles | None = None,
        side: NDArray[np.int8] | None = None,
    ) -> Doubles:
        return _fit_polynomials(
            *rows,
            self.position,
            self.east,
            self.north,
            np.zeros(rows[0].size) if softening is None else softening,
            np.zeros(len(self.position), np.int8) if side is None else side,
            np.array(wanted, np.int32),
        )

    def slopes(
        self, rows: tuple[Indices, Indices, Indices], softening: Doubles | None = None
    ) -> Doubles:
        """The weights that give the eastward and northward derivatives, per radian."""
        return self._fit(rows, [1, 2], softening)

    def smoothing(self, rows: tuple[Indices, Indices, Indices]) -> Doubles:
        """The weights that give the value of a local quadratic fit."""
        return self._fit(rows, [0])[:, 0]

    def step(self, rows: tuple[Indices, Indices, Indices], side: NDArray[np.int8]) -> Doubles:
        """The weights that give the jump from the points of `side` 0 to those of `side` 1."""
        return self._fit(rows, [QUADRATIC_TERMS], side=side)[:, 0]
