"""Derivatives as weighted sums over each point's neighbours, fitted on its tangent plane."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wxaudit.physics.core.arrays import Doubles, Field, Indices
from wxaudit.physics.core.compiled import kernel
from wxaudit.physics.core.lanes import pick
from wxaudit.physics.grids.cache import Arrays

QUADRATIC_TERMS = 6  # 1, x, y, xx, xy, yy
CUBIC_TERMS = 10
CUBIC_DAMPING = 0.01  # of each cubic term's own weight; it holds a barely determined one in check


@dataclass(frozen=True)
class Stencil:
    """Row r gives the derivatives at `points[r]` from `neighbours[starts[r]:starts[r + 1]]`."""

    points: Indices
    starts: Indices
    neighbours: Indices
    scalar: NDArray[np.float32]
    """Eastward and northward weight of each neighbour's difference from the centre."""
    vector: NDArray[np.float32]
    """The same, turned into the neighbour's own frame."""
    centre: NDArray[np.float32]
    """Each row's sum of `scalar`."""

    def gradient(self, field: Field, east: Field, north: Field) -> None:
        _gradient(self.points, self.starts, self.neighbours, self.scalar, field, east, north)

    def divergence_and_vorticity(
        self, u: Field, v: Field, divergence: Field, vorticity: Field
    ) -> None:
        rows = self.points, self.starts, self.neighbours, self.vector, self.centre
        _divergence_and_vorticity(*rows, u, v, divergence, vorticity)


def stencil_arrays(
    points: Indices,
    starts: Indices,
    neighbours: Indices,
    weights: Doubles,
    frames: tuple[Doubles, Doubles],
) -> Arrays:
    row = np.repeat(np.arange(points.size), np.diff(starts))
    sums = [np.bincount(row, column, points.size) for column in weights.T]
    return {
        "points": points,
        "starts": starts,
        "neighbours": neighbours,
        "scalar": weights.astype(np.float32),
        "vector": _turn(points, starts, neighbours, weights, *frames),
        "centre": np.stack(sums, axis=1).astype(np.float32),
    }


def even_starts(rows: int, width: int) -> Indices:
    return np.arange(0, rows * width + 1, width, dtype=np.int32)


@kernel
def _gradient(
    points: Indices,
    starts: Indices,
    neighbours: Indices,
    weights: NDArray[np.float32],
    field: Field,
    east: Field,
    north: Field,
) -> None:
    for row in range(points.size):
        point = np.uint32(points[row])
        centre = field[point]
        x = y = np.float32(0)
        for entry in range(np.uint32(starts[row]), np.uint32(starts[row + 1])):
            difference = pick(field, neighbours[entry]) - centre
            x += weights[entry, 0] * difference
            y += weights[entry, 1] * difference
        east[point], north[point] = x, y


@kernel
def _divergence_and_vorticity(
    points: Indices,
    starts: Indices,
    neighbours: Indices,
    weights: NDArray[np.float32],
    centre: NDArray[np.float32],
    u: Field,
    v: Field,
    divergence: Field,
    vorticity: Field,
) -> None:
    for row in range(points.size):
        point = np.uint32(points[row])
        x, y = -centre[row, 0], -centre[row, 1]
        outflow, turning = x * u[point] + y * v[point], x * v[point] - y * u[point]
        for entry in range(np.uint32(starts[row]), np.uint32(starts[row + 1])):
            other, x, y = np.uint32(pick(neighbours, entry)), weights[entry, 0], weights[entry, 1]
            outflow += x * u[other] + y * v[other]
            turning += x * v[other] - y * u[other]
        divergence[point], vorticity[point] = outflow, turning


@kernel
def _dot(first: Doubles, i: int, second: Doubles, j: int) -> Any:
    return first[i, 0] * second[j, 0] + first[i, 1] * second[j, 1] + first[i, 2] * second[j, 2]


@kernel
def _turn(
    points: Indices,
    starts: Indices,
    neighbours: Indices,
    weights: Doubles,
    east: Doubles,
    north: Doubles,
) -> NDArray[np.float32]:
    turned = np.empty(weights.shape, np.float32)
    for row in range(points.size):
        point = points[row]
        for entry in range(starts[row], starts[row + 1]):
            other = neighbours[entry]
            cosine = _dot(east, other, east, point) + _dot(north, other, north, point)
            sine = _dot(east, other, north, point) - _dot(north, other, east, point)
            length = np.sqrt(cosine * cosine + sine * sine)
            turned[entry, 0] = (weights[entry, 0] * cosine + weights[entry, 1] * sine) / length
            turned[entry, 1] = (weights[entry, 1] * cosine - weights[entry, 0] * sine) / length
    return turned


@kernel
def _invert(matrix: Doubles, size: int) -> None:
    """In place, without pivoting: normal equations are positive definite."""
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
    terms, weight = np.empty((widest, CUBIC_TERMS)), np.empty(widest)
    weighted, across = np.empty((CUBIC_TERMS, widest)), np.empty((CUBIC_TERMS, widest))
    normal = np.empty((CUBIC_TERMS, CUBIC_TERMS))
    for row in range(points.size):
        point, first, count = points[row], starts[row], starts[row + 1] - starts[row]
        size = CUBIC_TERMS if softening[row] > 0 else QUADRATIC_TERMS + stepped
        reach = 1e-12
        for k in range(count):
            terms[k, 1] = _dot(position, neighbours[first + k], east, point)
            terms[k, 2] = _dot(position, neighbours[first + k], north, point)
            reach = max(reach, np.sqrt(terms[k, 1] ** 2 + terms[k, 2] ** 2))
        for k in range(count):
            x, y = terms[k, 1] / reach, terms[k, 2] / reach
            terms[k, 0], terms[k, 1], terms[k, 2] = 0.0 if slopes else 1.0, x, y
            terms[k, 3], terms[k, 4], terms[k, 5] = x * x, x * y, y * y
            terms[k, 6] = side[neighbours[first + k]] if stepped else x * x * x
            terms[k, 7], terms[k, 8], terms[k, 9] = x * x * y, x * y * y, y * y * y
            if slopes:
                weight[k] = 1 / (x * x + y * y + (softening[row] / reach) ** 2 + 1e-12) ** 2
            else:
                weight[k] = 1 - (x * x + y * y) / 1.3
            for i in range(size):
                weighted[i, k], across[i, k] = weight[k] * terms[k, i], terms[k, i]
        for i in range(size):
            for j in range(i + 1):
                total = 0.0
                for k in range(count):
                    total += weighted[i, k] * across[j, k]
                normal[i, j] = normal[j, i] = total
            normal[i, i] += 1e-9 * (normal[i, i] + 1)  # keeps a fit through aligned points finite
            if slopes and i >= QUADRATIC_TERMS:
                normal[i, i] *= 1 + CUBIC_DAMPING
        _invert(normal, size)
        for k in range(count):
            for column in range(wanted.size):
                total = 0.0
                for j in range(size):
                    total += normal[wanted[column], j] * terms[k, j]
                out[first + k, column] = total * weight[k] / (reach if slopes else 1.0)
    return out


@dataclass(frozen=True)
class Surface:
    """Points on the unit sphere with their frames, and the fits that can be made among them."""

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
        return self._fit(rows, [1, 2], softening)

    def smoothing(self, rows: tuple[Indices, Indices, Indices]) -> Doubles:
        return self._fit(rows, [0])[:, 0]

    def step(self, rows: tuple[Indices, Indices, Indices], side: NDArray[np.int8]) -> Doubles:
        return self._fit(rows, [QUADRATIC_TERMS], side=side)[:, 0]
