"""A Gaussian low-pass filter at any scale on any grid, at a cost linear in points.

Points are pooled into cells no larger than the Gaussian, a plane is fitted around each cell,
and points read their value from their cell's plane. A plane, unlike a weighted mean, is not biased
where an edge, a seam or a mask hides one side.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core import sphere
from ..core.arrays import Doubles, Field, Indices
from ..core.compiled import inlined, kernel
from .cache import Arrays

SIGMAS_PER_WAVELENGTH = float(np.sqrt(np.log(2) / 2) / np.pi)  # halves a wave of that length
# Small cells let less alias through. They grow, within these bounds, to keep their number down.
CELL_SIGMAS = (0.55, 1.05)
TARGET_CELLS = 2000
FEWEST_TO_SHARE = 4  # snapshots; for fewer, it costs less to fit around each one's gaps
SEAM_PART = 1  # the one part that is smoothed with the points of the others too

Table = NDArray[np.float32]


@dataclass(frozen=True)
class Lattice:
    """The cells and weights of one Gaussian filter on one grid.

    Values may be of several snapshots laid end to end. The results then lie end to end too.
    """

    cell: Indices
    place: Table
    """Each point's place east and north of its cell's centre, in sigmas."""
    member_starts: Indices
    members: Indices
    weights: Field
    """The area weights of `members`, which are the points in the order of their cells."""
    whole: Doubles
    """Each cell's weight and mean place, with no point missing."""
    starts: Indices
    neighbours: Indices
    links: Table
    """Each neighbouring cell's Gaussian weight and place."""
    shares: Table
    """What each neighbour's mean adds to the plane. Only near a gap is a new fit needed."""

    def pool(self, values: Field) -> tuple[Doubles, Field]:
        """Each cell's weight and mean x, y and value; and its mean, NaN if any point is missing."""
        count = values.size // self.cell.size * len(self.whole)
        pooled, intact = np.empty((count, 4)), np.empty(count, np.float32)
        cells = self.member_starts, self.members, self.weights
        _pool(*cells, self.place, self.whole, values, pooled, intact)
        return pooled, intact

    def planes(self, pooled: Doubles, intact: Field) -> Table:
        """Each cell's smoothed value and slopes east and north per sigma, from `pool`."""
        planes, shares = np.zeros((intact.size, 3), np.float32), self.shares
        each = pooled.reshape(-1, len(self.whole), 4)
        if len(each) >= FEWEST_TO_SHARE and np.isnan(intact).any():
            # Snapshots mostly lack the same points, such as a rim, so the first one's fit does for
            # all. Only around a cell that is unlike the first one's, marked NaN, is another made.
            shares = self.shares_around_gaps(each[0])
            same_weight, same_x, same_y, _ = (each == each[0]).reshape(-1, 4).T
            means = pooled[:, 3].astype(np.float32)
            intact = np.where(same_weight & same_x & same_y, means, np.float32(np.nan))
        _planes(self.starts, self.neighbours, self.links, shares, pooled, intact, planes)
        return planes

    def shares_around_gaps(self, pooled: Doubles) -> Table:
        """`shares` for fields that all lack the same points, from the `pool` of one of them."""
        shares = np.empty_like(self.links)
        _share(self.starts, self.neighbours, self.links, pooled, shares)
        return shares

    def smooth(self, values: Field) -> Field:
        """The filtered field. NaN stays NaN."""
        return _evaluate_planes(self.cell, self.place, self.planes(*self.pool(values)), values)


def lattice_arrays(
    latitude: Doubles, longitude: Doubles, area: Field, part: NDArray[np.uint8], sigma: float
) -> Arrays:
    """The arrays of a Lattice, with `sigma` in radians and `area` in steradians.

    Points are smoothed only with those of their own `part`.
    """
    sizes = np.clip(np.sqrt(np.bincount(part, area) / TARGET_CELLS) / sigma, *CELL_SIGMAS)
    # Pooling widens the Gaussian by about as much as cutting off its tail here narrows it.
    reach = sigma * (3.5 - 0.85 * sizes[part].max())
    keys = sphere.cell_keys(latitude, longitude, sizes[part] * sigma) * 4 + part
    unique_keys, cell = np.unique(keys, return_inverse=True)
    position = sphere.unit_vectors(latitude, longitude)
    weight = area / area.mean()
    sums = np.stack([np.bincount(cell, (weight + 1e-9) * axis) for axis in position.T], axis=1)
    centres = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    east, north = sphere.east_north(*sphere.coordinates(centres))
    x, y = (sphere.dot(position, axis[cell]) / sigma for axis in (east, north))
    total, *moments = (np.bincount(cell, weight * factor) for factor in (1, x, y))
    whole = np.stack([total, *(moment / np.maximum(total, 1e-30) for moment in moments)], axis=1)
    members = np.argsort(cell, kind="stable").astype(np.int32)

    pairs = sphere.search_tree(centres).query_pairs(reach, output_type="ndarray")
    itself = np.arange(len(centres))
    target = np.concatenate([itself, pairs[:, 0], pairs[:, 1]]).astype(np.int32)
    source = np.concatenate([itself, pairs[:, 1], pairs[:, 0]]).astype(np.int32)
    parts = (unique_keys % 4).astype(np.int8)
    allowed = (parts[target] == parts[source]) | (parts[target] == SEAM_PART)
    target, source = target[allowed], source[allowed]
    starts = np.append(0, np.cumsum(np.bincount(target))).astype(np.int32)
    neighbours, links = np.empty_like(source), np.empty((source.size, 3), np.float32)
    _link(target, source, starts.copy(), centres, east / sigma, north / sigma, neighbours, links)
    shares = np.empty_like(links)
    _share(starts, neighbours, links, np.pad(whole, ((0, 0), (0, 1))), shares)
    return {
        "cell": cell.astype(np.int32),
        "place": np.stack([x, y], axis=1).astype(np.float32),
        "member_starts": np.append(0, np.cumsum(np.bincount(cell))).astype(np.int32),
        "members": members,
        "weights": weight[members].astype(np.float32),
        "whole": whole,
        "starts": starts,
        "neighbours": neighbours,
        "links": links,
        "shares": shares,
    }


@kernel
def _link(
    target: Indices,
    source: Indices,
    filled: Indices,
    centres: Doubles,
    east: Doubles,
    north: Doubles,
    neighbours: Indices,
    links: Table,
) -> None:
    for pair in range(source.size):
        cell, other = target[pair], source[pair]
        x = y = 0.0
        for axis in range(3):
            x += centres[other, axis] * east[cell, axis]
            y += centres[other, axis] * north[cell, axis]
        entry = filled[cell]
        filled[cell] += 1
        neighbours[entry] = other
        links[entry, 0], links[entry, 1], links[entry, 2] = np.exp(-(x * x + y * y) / 2), x, y


@kernel
def _pool(
    starts: Indices,
    members: Indices,
    weights: Field,
    place: Table,
    whole: Doubles,
    snapshots: Field,
    pooled: Doubles,
    intact: Field,
) -> None:
    cells = starts.size - 1
    for snapshot in range(intact.size // cells):
        values = snapshots[snapshot * members.size :]
        for own in range(cells):
            first, last = np.uint32(starts[own]), np.uint32(starts[own + 1])
            weight = total = 0.0
            for entry in range(first, last):
                w = np.float64(weights[entry])
                weight, total = weight + w, total + w * values[np.uint32(members[entry])]
            at = np.uint64(snapshot * cells + own)
            intact[at] = mean = total / weight
            x, y = whole[own, 1], whole[own, 2]
            if not abs(mean) < np.inf:
                weight = total = x = y = 0.0
                for entry in range(first, last):
                    point, w = np.uint32(members[entry]), np.float64(weights[entry])
                    if abs(values[point]) < np.inf:
                        weight, total = weight + w, total + w * values[point]
                        x, y = x + w * place[point, 0], y + w * place[point, 1]
                scale = 1 / weight if weight else 0.0
                x, y, mean = x * scale, y * scale, total * scale
            pooled[at, 0], pooled[at, 1], pooled[at, 2], pooled[at, 3] = weight, x, y, mean


@inlined
def _fit(
    first: int, last: int, neighbours: Indices, links: Table, pooled: Doubles
) -> tuple[float, float, float, float, float, float, float, float, float]:
    """1 / weight; the means of x, y and f; the inverse covariance of x and y; theirs with f."""
    total = mx = my = mf = xx = xy = yy = xf = yf = 0.0
    for entry in range(np.uint32(first), np.uint32(last)):
        other = np.uint32(neighbours[entry])
        w, f = links[entry, 0] * pooled[other, 0], pooled[other, 3]
        x, y = links[entry, 1] + pooled[other, 1], links[entry, 2] + pooled[other, 2]
        total, mx, my, mf = total + w, mx + w * x, my + w * y, mf + w * f
        xx, xy, yy = xx + w * x * x, xy + w * x * y, yy + w * y * y
        xf, yf = xf + w * x * f, yf + w * y * f
    scale = 1 / total
    mx, my, mf = mx * scale, my * scale, mf * scale
    # The small ridge levels the plane along any direction in which the cells do not spread.
    xx, yy = xx * scale - mx * mx + 1e-4, yy * scale - my * my + 1e-4
    xy, xf, yf = xy * scale - mx * my, xf * scale - mx * mf, yf * scale - my * mf
    inverse = 1 / (xx * yy - xy * xy)
    return scale, mx, my, mf, yy * inverse, -xy * inverse, xx * inverse, xf, yf


@kernel
def _share(
    starts: Indices, neighbours: Indices, links: Table, pooled: Doubles, shares: Table
) -> None:
    for own in range(starts.size - 1):
        first, last = starts[own], starts[own + 1]
        scale, mx, my, _, ixx, ixy, iyy, _, _ = _fit(first, last, neighbours, links, pooled)
        for entry in range(first, last):
            other = neighbours[entry]
            w = links[entry, 0] * pooled[other, 0] * scale
            x, y = links[entry, 1] + pooled[other, 1] - mx, links[entry, 2] + pooled[other, 2] - my
            east, north = w * (ixx * x + ixy * y), w * (ixy * x + iyy * y)
            shares[entry, 0] = w - east * mx - north * my
            shares[entry, 1], shares[entry, 2] = east, north


@kernel
def _planes(
    starts: Indices,
    neighbours: Indices,
    links: Table,
    shares: Table,
    all_pooled: Doubles,
    all_intact: Field,
    planes: Table,
) -> None:
    cells = starts.size - 1
    for offset in range(0, all_intact.size, cells):
        pooled, intact = all_pooled[offset:], all_intact[offset:]
        for own in range(cells):
            if pooled[own, 0] == 0:
                continue
            first, last, centre = starts[own], starts[own + 1], intact[own]
            rise = x = y = np.float32(0)
            for entry in range(np.uint32(first), np.uint32(last)):
                step = intact[np.uint32(neighbours[entry])] - centre
                rise += shares[entry, 0] * step
                x, y = x + shares[entry, 1] * step, y + shares[entry, 2] * step
            value, east, north = float(centre + rise), float(x), float(y)
            if not abs(value) < np.inf:
                _, mx, my, mf, ixx, ixy, iyy, xf, yf = _fit(first, last, neighbours, links, pooled)
                east, north = ixx * xf + ixy * yf, ixy * xf + iyy * yf
                value = mf - east * mx - north * my
            at = np.uint64(offset + own)
            planes[at, 0], planes[at, 1], planes[at, 2] = value, east, north


@kernel
def _evaluate_planes(cell: Indices, place: Table, planes: Table, values: Field) -> Field:
    out, snapshots = np.empty(values.size, np.float32), values.size // cell.size
    for snapshot in range(snapshots):
        first_cell, first = snapshot * planes.shape[0] // snapshots, snapshot * cell.size
        for point in range(cell.size):
            home, at = np.uint64(first_cell + cell[point]), np.uint64(first + point)
            rise = planes[home, 1] * place[point, 0] + planes[home, 2] * place[point, 1]
            out[at] = planes[home, 0] + rise + np.float32(0) * values[at]  # NaN stays NaN
    return out
