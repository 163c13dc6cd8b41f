"""The Delaunay mesh of a point list: who touches whom, cell areas, rims, and fine or coarse."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wxaudit.physics.core import sphere
from wxaudit.physics.core.arrays import Doubles, Indices, Mask
from wxaudit.physics.core.errors import InputError

GAP_CIRCLES = 3.2  # a triangle whose circle is this many times its neighbours' spans a gap
STRETCH_RATIO = 1.8  # quasi-uniform grids (octahedral, cubed sphere, HEALPix) stay under it
COINCIDENT = 1e-7  # radians, under a metre


@dataclass(frozen=True)
class Mesh:
    adjacency: Any  # a SciPy sparse matrix
    area: Doubles  # steradians
    spacing: Doubles  # radians
    edge: Mask
    fine: Mask
    """All False where the grid is not stretched."""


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


def triangulate(position: Doubles) -> Mesh:
    from scipy.sparse import csr_array
    from scipy.spatial import ConvexHull, QhullError

    count = len(position)
    nearest = sphere.search_tree(position).query(position, k=2, workers=-1)[0][:, 1]
    # A lattice has four points on each circle, which is slow to untangle; a nudge breaks the ties.
    nudged = position + np.random.default_rng(0).normal(size=(count, 3)) * nearest[:, None] * 1e-3
    nudged /= np.linalg.norm(nudged, axis=1, keepdims=True)
    try:
        hull = ConvexHull(nudged, qhull_options="Qt Q5")
    except QhullError as error:
        raise InputError(
            f"the {count} grid points do not cover an area; check their latitudes and longitudes"
        ) from error
    circle = np.arccos(np.clip(-hull.equations[:, 3], -1, 1))
    triangles = hull.simplices
    del hull

    own = np.full(count, np.pi)
    np.minimum.at(own, triangles.ravel(), np.repeat(circle, 3))
    coarsest_around = own.copy()
    np.maximum.at(coarsest_around, triangles.ravel(), np.repeat(own[triangles].max(axis=1), 3))
    gap = (circle > GAP_CIRCLES * coarsest_around[triangles].max(axis=1)) | (circle > np.pi / 2)
    edge = np.zeros(count, bool)
    edge[triangles[gap]] = True
    triangles = triangles[~gap]

    ends = triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()
    adjacency = csr_array((np.ones(ends[0].size, bool), ends), shape=(count, count))
    adjacency = (adjacency + adjacency.T).tocsr()
    area = _cell_areas(position, triangles)
    edge |= area == 0
    spacing = np.maximum(np.sqrt(area), np.sqrt(2) * own)
    return Mesh(adjacency, area, spacing, edge, _fine_points(own, triangles, edge))


def _cell_areas(position: Doubles, triangles: Indices) -> Doubles:
    """Voronoi areas, with obtuse triangles shared out as in Meyer et al. (2003)."""
    corners = [position[triangles[:, k]] for k in range(3)]
    sides = [corners[k - 1] - corners[k - 2] for k in range(3)]  # each faces its corner
    squares = np.stack([sphere.dot(side, side) for side in sides])
    flat = np.linalg.norm(np.cross(sides[0], sides[1]), axis=1) / 2 + 1e-300
    cotangent = (squares.sum(axis=0) - 2 * squares) / (4 * flat)
    shares = ((squares * cotangent).sum(axis=0) - squares * cotangent) / 8
    obtuse = cotangent < 0
    shares = np.where(obtuse.any(axis=0), flat * np.where(obtuse, 0.5, 0.25), shares)
    shares *= 1 + squares.sum(axis=0) / 24  # the sphere bulges over a flat triangle

    def gathered(values: Doubles) -> Doubles:
        return np.bincount(triangles.T.ravel(), values.ravel(), len(position)).astype(np.float64)

    # A point on a rim stands for a whole cell, as on a grid of rows and columns.
    turn = gathered(np.arctan2(1, cotangent)) / (2 * np.pi)
    return gathered(shares) / np.where(turn < 0.9, np.maximum(turn, 0.25), 1)


def _fine_points(circle: Doubles, triangles: Indices, edge: Mask) -> Mask:
    inner = np.sort(circle[~edge])
    strays = min(50, inner.size // 20)
    if inner.size < 200 or inner[-1 - strays] < STRETCH_RATIO * inner[strays]:
        return np.zeros(circle.size, bool)
    fine: Mask = circle < np.sqrt(inner[strays] * inner[-1 - strays])
    # A coarse point that happens to lie close to the fine mesh has small triangles too.
    finest_around = circle.copy()
    np.minimum.at(finest_around, triangles.ravel(), np.repeat(circle[triangles].min(axis=1), 3))
    return fine & (circle < 1.5 * finest_around)
