"""Lambert, rotated and other grids of rows and columns, with metric terms from the coordinates."""

import numpy as np

from ..core import sphere
from ..core.geometry import Geometry
from .cache import Arrays, cached
from .fits import even_starts
from .rows import RowsAndColumns
from .sparse import SparseDerivatives
from .stencil import Stencil, stencil_arrays


class CurvilinearGrid(SparseDerivatives, RowsAndColumns):
    """A grid of rows and columns in which every point has its own latitude and longitude."""

    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry)
        self.kind = "curvilinear"
        middle = self.position.reshape(*geometry.shape, 3)[geometry.shape[0] // 2]
        closing, first_step = sphere.angle(middle[[-1, 1]], middle[0])
        self.closed = bool(0.5 * first_step < closing < 1.5 * first_step)
        arrays = cached(geometry, "operators", self._build)
        self.row_steps = tuple(arrays["row_steps"])
        self._lay_out(arrays["area"], arrays["spacing"], arrays["edge"])
        self.stencil = Stencil.of(arrays)

    def _build(self) -> Arrays:
        shape = self.geometry.shape
        frames = sphere.east_north(self.latitude, self.longitude)
        around = np.stack([self._adjacent(*step) for step in ((0, 1), (0, -1), (1, 0), (-1, 0))], 1)
        rim = around == np.arange(self.size)[:, None]
        # Metres east (x) and north (y) gained by one step along a row (i) and a column (j).
        (xi, yi), (xj, yj) = (
            [
                self.radius
                * sphere.dot(self.position[around[:, k]] - self.position[around[:, k + 1]], axis)
                / (2 - rim[:, k] - rim[:, k + 1])
                for axis in frames
            ]
            for k in (0, 2)
        )
        jacobian = xi * yj - xj * yi
        steps = np.stack([np.hypot(xi, yi), np.hypot(xj, yj)]).reshape(2, *shape)
        edge = rim.any(axis=1) | (np.abs(jacobian) < 1e-6 * np.median(np.abs(jacobian)))
        inner = np.flatnonzero(~edge).astype(np.int32)
        weights = np.stack([yj, -xj, -yj, xj, -yi, xi, yi, -xi], axis=1)[inner]
        weights = (weights / (2 * jacobian[inner, None])).reshape(-1, 2)
        rows = inner, even_starts(inner.size, 4), around[inner].ravel()
        return stencil_arrays(*rows, weights, frames, self.size) | {
            "area": np.abs(jacobian).reshape(shape),
            "spacing": steps.max(axis=0),
            "edge": edge,
            "row_steps": np.median(steps, axis=2),
        }
