"""The Delaunay mesh of a point list: neighbours, cell areas, edges, and the fine region."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Doubles, Indices, Mask
from ..core.compiled import kernel
from .delaunay import Nearby, delaunay

GAP_CIRCLES = 3.2  # a triangle whose circle is this many times its neighbours' spans a gap
STRETCH_RATIO = 1.8  # quasi-uniform grids (octahedral, cubed sphere, HEALPix) stay under it
COINCIDENT = 1e-7  # radians, under a metre


@dataclass(frozen=True)
class Triangulation:
    """What a Delaunay mesh tells of each point: neighbours, area, spacing, edge and fineness."""

    adjacency: Any  # a SciPy sparse matrix
    area: Doubles  # steradians
    spacing: Doubles  # radians
    edge: Mask
    fine: Mask
    """The points of the fine region; all False if the grid is not stretched."""


def distinct_in_order(position: Doubles) -> Indices:
    """Indices along a space-filling curve, so that no result depends on the file's order.

    Of points that coincide, such as a repeated pole, the first is kept.
    """
    cells = np.rint((position + 1) / COINCIDENT).astype(np.uint64)
    curve = np.zeros(len(position), np.uint64)
    axes = cells.T.astype(np.uint32, order="C")
    for bit in range(24, 3, -1):
        for axis in axes:
            curve <<= np.uint64(1)
            curve |= (axis >> bit) & 1
    order = np.lexsort((*cells.T, curve))
    repeated = np.append(False, (np.diff(cells[order], axis=0) == 0).all(axis=1))
    return np.asarray(order[~repeated], np.int32)


def triangulate(position: Doubles, nearby: Nearby) -> Triangulation:
    """The mesh of distinct unit vectors, without the triangles that span a hole or the outside."""
    from scipy.sparse import csr_array

    count, (triangles, circle) = len(position), delaunay(position, nearby)
    own = _least_around(triangles, circle, np.full(count, np.pi))
    coarsest_around = -_least_around(triangles, _least_corner(triangles, -own), -own)
    coarsest = -_least_corner(triangles, -coarsest_around)
    gap = (circle > GAP_CIRCLES * coarsest) | (circle > np.pi / 2)
    edge = np.zeros(count, bool)
    edge[triangles[gap]] = True
    triangles = triangles[~gap]

    ends = triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()
    adjacency = csr_array((np.ones(ends[0].size, bool), ends), shape=(count, count))
    adjacency = (adjacency + adjacency.T).tocsr()
    area = _cell_areas(position, triangles)
    edge |= area == 0
    spacing = np.maximum(np.sqrt(area), np.sqrt(2) * own)
    return Triangulation(adjacency, area, spacing, edge, _fine_points(own, triangles, edge))


@kernel
def _least_corner(triangles: Indices, values: Doubles) -> Doubles:
    out = np.empty(len(triangles))
    for i in range(out.size):
        out[i] = min(values[triangles[i, 0]], values[triangles[i, 1]], values[triangles[i, 2]])
    return out


@kernel
def _least_around(triangles: Indices, values: Doubles, least: Doubles) -> Doubles:
    """Lowers each point's `least` to the values of its triangles."""
    for i in range(values.size):
        for k in range(3):
            least[triangles[i, k]] = min(least[triangles[i, k]], values[i])
    return least


def _cell_areas(position: Doubles, triangles: Indices) -> Doubles:
    area, turn = _voronoi_areas(position, triangles)
    # A point on a rim stands for a whole cell, as on a grid of rows and columns.
    return area / np.where(turn < 0.9, np.maximum(turn, 0.25), 1)


@kernel
def _voronoi_areas(position: Doubles, triangles: Indices) -> tuple[Doubles, Doubles]:
    """Voronoi areas, with obtuse triangles as in Meyer et al. (2003); and the turns they span."""
    area, turn, squares = np.zeros(len(position)), np.zeros(len(position)), np.empty(3)
    for i in range(len(triangles)):
        for k in range(3):  # the side that faces each corner
            one, other = triangles[i, k - 1], triangles[i, k - 2]
            squares[k] = 0
            for axis in range(3):
                squares[k] += (position[one, axis] - position[other, axis]) ** 2
        a, b, c = squares[0], squares[1], squares[2]
        whole, flat = a + b + c, np.sqrt(max(4 * a * b - (a + b - c) ** 2, 0)) / 4 + 1e-300
        bulge = 1 + whole / 24  # of the sphere over a flat triangle
        for k in range(3):
            one_side, other_side = squares[k - 1], squares[k - 2]
            share = one_side * (whole - 2 * one_side) + other_side * (whole - 2 * other_side)
            share /= 32 * flat
            if 2 * max(a, b, c) > whole:
                share = flat * (0.5 if 2 * squares[k] > whole else 0.25)
            area[triangles[i, k]] += share * bulge
            turn[triangles[i, k]] += np.arctan2(4 * flat, whole - 2 * squares[k]) / (2 * np.pi)
    return area, turn


def _fine_points(circle: Doubles, triangles: Indices, edge: Mask) -> Mask:
    inner = np.sort(circle[~edge])
    outliers = min(50, inner.size // 20)
    if inner.size < 200 or inner[-1 - outliers] < STRETCH_RATIO * inner[outliers]:
        return np.zeros(circle.size, bool)
    fine: Mask = circle < np.sqrt(inner[outliers] * inner[-1 - outliers])
    # A coarse point that happens to lie close to the fine mesh has small triangles too.
    finest_around = _least_around(triangles, _least_corner(triangles, circle), circle.copy())
    return fine & (circle < 1.5 * finest_around)
