"""The Delaunay triangles of points on the sphere, which are the faces of their convex hull.

Where spacing is even, a point's triangles are among its nearest few. Qhull, which is ten times
slower, handles only the points at a rim or a seam.
"""

from typing import NamedTuple

import numpy as np

from ..core import sphere
from ..core.arrays import Doubles, Indices, Mask
from ..core.compiled import kernel
from ..core.errors import InputError

NEAREST = 12
JITTER = 1e-3  # of the distance to the nearest point
MARGIN = 0.98  # of the distance to the farthest known point; the rest is for the jitter
FEWEST_FOR_FANS = 20_000  # points; Qhull takes a tenth of a second for so many
MOST_IN_A_FAN = 8


class Nearby(NamedTuple):
    """Each point's nearest other points, the nearest first."""

    points: Indices
    first: Doubles
    last: Doubles
    """With `first`, the chord lengths to the nearest and the farthest of `points`."""

    @classmethod
    def of(cls, position: Doubles) -> "Nearby":
        """Finds the `NEAREST` neighbours of each unit vector."""
        apart, points = sphere.search_tree(position).query(position, k=NEAREST + 1, workers=-1)
        return cls(points[:, 1:].astype(np.int32), apart[:, 1].copy(), apart[:, -1].copy())


def delaunay(position: Doubles, nearby: Nearby) -> tuple[Indices, Doubles]:
    """The triangles, and the radius of the circle through each, in radians."""
    # A lattice has four points on each circle, which is slow to untangle; jitter breaks the ties.
    jittered = np.random.default_rng(0).normal(size=position.shape)
    jittered *= nearby.first[:, None] * JITTER
    jittered += position
    jittered /= np.sqrt(sphere.dot(jittered, jittered))[:, None]
    found = _from_fans(jittered, nearby) if len(position) >= FEWEST_FOR_FANS else None
    return found or hull(jittered)


def hull(position: Doubles) -> tuple[Indices, Doubles]:
    """The triangles and their circles' radii in radians, from Qhull's convex hull."""
    from scipy.spatial import ConvexHull, QhullError

    try:
        faces = ConvexHull(position, qhull_options="Qt Q5")
    except QhullError as error:
        raise InputError(
            f"the {len(position)} grid points do not cover an area; check their latitudes and "
            "longitudes"
        ) from error
    return faces.simplices, np.arccos(np.clip(-faces.equations[:, 3], -1, 1))


def _from_fans(position: Doubles, nearby: Nearby) -> tuple[Indices, Doubles] | None:
    """The triangulation from the fan of triangles round each point; None if it does not close."""
    triangles, circle, complete = _fans(position, nearby.points, nearby.last)
    if (rest := np.flatnonzero(~complete).astype(np.int32)).size >= 3:
        if rest.size > len(position) / 2:
            return None
        # With all its true neighbours present, a point has the same triangles as in the whole.
        wider = np.union1d(rest, triangles[~complete[triangles].all(axis=1)]).astype(np.int32)
        try:
            faces, radius = hull(position[wider])
        except InputError:
            return None
        faces = wider[faces]
        kept = ~complete[faces].any(axis=1)
        triangles, circle = np.vstack([triangles, faces[kept]]), np.append(circle, radius[kept])
    return (triangles, circle) if len(triangles) == 2 * len(position) - 4 else None


@kernel
def _fans(position: Doubles, near: Indices, reach: Doubles) -> tuple[Indices, Doubles, Mask]:
    """The triangles of each point whose circles all lie within `reach`, and which points those are.

    Seen from a point, its Delaunay neighbours are the corners of the hull of the others' inverses:
    each is put in its direction, at one over its distance.
    """
    count, most = near.shape
    triangles, circle = np.empty((2 * count, 3), np.int32), np.empty(2 * count)
    complete, filled = np.zeros(count, np.bool_), 0
    x, y = np.empty(most), np.empty(most)
    fan, radii = np.empty(MOST_IN_A_FAN + 1, np.int32), np.empty(MOST_IN_A_FAN)
    for point in range(count):
        px, py, pz = position[point, 0], position[point, 1], position[point, 2]
        ax, ay, az = (-py, px, 0.0) if abs(pz) < 0.9 else (0.0, -pz, py)
        scale = 1 / np.sqrt(ax * ax + ay * ay + az * az)
        ax, ay, az = ax * scale, ay * scale, az * scale
        bx, by, bz = py * az - pz * ay, pz * ax - px * az, px * ay - py * ax
        first = 0
        for k in range(most):
            other = near[point, k]
            dx, dy, dz = position[other, 0] - px, position[other, 1] - py, position[other, 2] - pz
            scale = 1 / (dx * dx + dy * dy + dz * dz)
            x[k], y[k] = (
                (dx * ax + dy * ay + dz * az) * scale,
                (dx * bx + dy * by + dz * bz) * scale,
            )
            first = k if x[k] ** 2 + y[k] ** 2 > x[first] ** 2 + y[first] ** 2 else first
        corner, corners = first, 0
        while corners < MOST_IN_A_FAN and not complete[point]:
            after = 1 if corner == 0 else 0
            for k in range(most):
                ex, ey = x[after] - x[corner], y[after] - y[corner]
                turn = ex * (y[k] - y[corner]) - ey * (x[k] - x[corner])
                after = k if turn < 0 and k != corner and k != after else after
            # The side's distance from the middle is 1 / (2 tan(radius)) of the triangle's circle.
            side = np.sqrt((x[after] - x[corner]) ** 2 + (y[after] - y[corner]) ** 2)
            distance = (x[corner] * y[after] - y[corner] * x[after]) / side
            if not distance * MARGIN * reach[point] > 1:
                break
            fan[corners], fan[corners + 1] = near[point, corner], near[point, after]
            radii[corners], corner, corners = np.arctan(0.5 / distance), after, corners + 1
            complete[point] = corner == first
        for k in range(corners if complete[point] else 0):
            # An earlier corner whose fan is complete has given this triangle already.
            if not (complete[fan[k]] or complete[fan[k + 1]]) and filled < circle.size:
                triangles[filled, 0], circle[filled] = point, radii[k]
                triangles[filled, 1], triangles[filled, 2] = fan[k], fan[k + 1]
                filled += 1
    return triangles[:filled], circle[:filled], complete
