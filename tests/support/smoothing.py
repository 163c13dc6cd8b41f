"""Gaussian smoothing that is independent of the filters it is used to test."""

from collections.abc import Callable
from itertools import chain

import numpy as np
from scipy import ndimage, sparse
from scipy.spatial import KDTree

from wxaudit.physics.core.arrays import Doubles, Field
from wxaudit.physics.core.geometry import Geometry
from wxaudit.physics.forecast.model import Forecast, Moment
from wxaudit.physics.synthetic.sphere import Points, dot

WIND_PAIRS = {"u": ("u", "v"), "v": ("u", "v"), "u10": ("u10", "v10"), "v10": ("u10", "v10")}


def closes(geometry: Geometry) -> bool:
    """Whether the columns go all the way round."""
    if geometry.form != "regular":
        return False
    steps = np.abs(np.diff(np.unwrap(geometry.longitude, period=360)))
    return bool(abs(steps.sum() + steps.mean() - 360) < steps.mean() / 2)


def _around_gaps(smooth: Callable[[Doubles], Doubles], field: Doubles) -> Doubles:
    missing = np.isnan(field)
    if not missing.any():
        return smooth(field)
    weight = smooth(1.0 - missing)
    return smooth(np.where(missing, 0.0, field)) / np.where(weight > 0.5, weight, np.nan)


def blur_rows_and_columns(geometry: Geometry, field: Field, cells: float) -> Doubles:
    """Gaussian smoothing, with a standard deviation of `cells`, that keeps slopes at the edges."""
    margin = int(4 * cells + 0.5) + 1

    def smooth(values: Doubles) -> Doubles:
        values = np.pad(values, ((margin, margin), (0, 0)), "reflect", reflect_type="odd")
        if closes(geometry):
            values = np.pad(values, ((0, 0), (margin, margin)), "wrap")
        else:
            values = np.pad(values, ((0, 0), (margin, margin)), "reflect", reflect_type="odd")
        smoothed: Doubles = ndimage.gaussian_filter(values, cells)
        return smoothed[margin:-margin, margin:-margin]

    return _around_gaps(smooth, field.reshape(geometry.shape).astype(np.float64))


def local_spacing(points: Points) -> Doubles:
    """In radians: the mean distance to the four nearest points."""
    distances, _ = KDTree(points.position).query(points.position, k=[2, 3, 4, 5])
    spacing: Doubles = distances.mean(axis=1)
    return spacing


class Resampler:
    """Gaussian means of scattered points around targets, with `sigma` in radians for each.

    The weights are tilted so that a plane is reproduced. Otherwise the mean would lean towards the
    side with more points, and a seam or an edge would get a fault of its own.
    """

    def __init__(self, source: Points, target: Points, sigma: Doubles) -> None:
        self._source, self._target = source, target
        tree = KDTree(source.position)
        sigma = np.maximum(sigma, 0.4 * tree.query(target.position, k=[6])[0][:, 0])
        found = tree.query_ball_point(target.position, 3 * sigma, return_sorted=False)
        counts = np.fromiter(map(len, found), np.int64)
        columns = np.fromiter(chain.from_iterable(found), np.int64)
        rows, starts = np.repeat(np.arange(counts.size), counts), np.append(0, np.cumsum(counts))
        offset = (source.position[columns] - target.position[rows]) / sigma[rows, None]
        basis = [
            np.ones(rows.size),
            dot(offset, target.east[rows]),
            dot(offset, target.north[rows]),
        ]
        weight = np.exp(-0.5 * dot(offset, offset)) * local_spacing(source)[columns] ** 2
        moments = [[np.add.reduceat(weight * a * b, starts[:-1]) for a in basis] for b in basis]
        tilt = np.linalg.pinv(np.moveaxis(np.array(moments), -1, 0), hermitian=True)[:, 0]
        weight *= sum(tilt[rows, index] * part for index, part in enumerate(basis))
        shape = (counts.size, source.latitude.size)
        self._matrix = sparse.csr_array((weight, columns, starts), shape=shape)

    def read(
        self, forecast: Forecast, variable: str, moment: Moment, level: float | None
    ) -> Doubles:
        """Winds are averaged as vectors in space, since east and north turn near a pole."""
        pair = WIND_PAIRS.get(variable)
        if pair is None or not all(forecast.has(name, moment, level) for name in pair):
            values = forecast.read(variable, moment, level).astype(np.float64)
            return _around_gaps(self._matrix.dot, values)
        u, v = (forecast.read(name, moment, level)[:, None] for name in pair)
        wind = _around_gaps(self._matrix.dot, u * self._source.east + v * self._source.north)
        return self._target.tangent(wind)[pair.index(variable)]
