"""Tests which frame winds are in, by which reading follows the height contours better.

Fields are averaged over boxes first, so noise does not decide. The fit has a free gain and a free
uniform wind, so winds that are scaled or shifted pick the same frame and keep their fault.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Doubles, Field
from ..core.geometry import Geometry
from .grid_axes import tangent_components
from .meshes import spherical, unit_vectors

BOX_METRES = 100e3
FEWEST_BOXES = 10
DECISIVE = 0.3  # of the excess misfit that the wrong frame should have
MARGIN = 0.25  # of the better misfit; below that, real imbalance can favour the wrong frame
KEPT_SHARE = 0.85
Vectors = NDArray[np.complex128]


class FrameFit(NamedTuple):
    """How badly the winds fit geostrophy in each frame, as shares of their variance."""

    earth_misfit: float
    grid_misfit: float
    difference: float  # between the two readings

    @property
    def better(self) -> str:
        """The frame that fits better: `earth` or `grid`."""
        return "grid" if self.grid_misfit < self.earth_misfit else "earth"

    @property
    def is_decisive(self) -> bool:
        """Whether the gap between the misfits is large enough to trust.

        In balanced flow the wrong frame's misfit is larger by `difference`.
        """
        best, worst = sorted((self.earth_misfit, self.grid_misfit))
        return worst - best > max(DECISIVE * self.difference, MARGIN * best)


class FrameTrial:
    """Compares winds with the geostrophic wind in both frames. `angle` is that of the x axis."""

    def __init__(self, geometry: Geometry, shape: tuple[int, int], angle: Doubles) -> None:
        self._shape = shape
        size = shape[0] * shape[1]
        latitude, longitude = (values[:size].reshape(shape) for values in geometry.flat())
        row, column = shape[0] // 2, shape[1] // 2
        pair = unit_vectors(
            latitude[row - 1 : row + 1, column], longitude[row - 1 : row + 1, column]
        )
        spacing = max(float(np.linalg.norm(pair[1] - pair[0])) * geometry.radius, 1.0)
        self._box = max(1, min(round(BOX_METRES / spacing), min(shape) // FEWEST_BOXES))
        centres = np.stack(
            [self._boxes(v) for v in unit_vectors(latitude, longitude).reshape(-1, 3).T], -1
        )
        north, east = spherical(centres)
        self._steps = [
            tangent_components(np.gradient(centres, axis=a), north, east) for a in (0, 1)
        ]
        self._coriolis = np.where(np.abs(north) > 5, np.sin(np.radians(north)), np.nan)
        self._turn = self._boxes(np.cos(angle)) + 1j * self._boxes(np.sin(angle))
        self._samples: list[tuple[Vectors, Vectors, Vectors]] = []

    def _boxes(self, values: Field | Doubles) -> Doubles:
        box, (rows, columns) = self._box, self._shape
        block = values[: rows * columns].reshape(rows, columns)
        block = block[: rows - rows % box, : columns - columns % box]
        return np.asarray(block.reshape(rows // box, box, -1, box).mean((1, 3), dtype=np.float64))

    def add(self, geopotential: Field, u: Field, v: Field) -> bool:
        """Adds one level's fields to the comparison. False if they are too empty to use."""
        with np.errstate(all="ignore"):
            (east_0, north_0), (east_1, north_1) = self._steps
            change_0, change_1 = np.gradient(self._boxes(geopotential))
            area = east_0 * north_1 - east_1 * north_0
            slope_east = (change_0 * north_1 - change_1 * north_0) / area
            slope_north = (change_1 * east_0 - change_0 * east_1) / area
            balanced = np.asarray((1j * slope_east - slope_north) / self._coriolis, np.complex128)
            wind = self._boxes(u) + 1j * self._boxes(v)
        usable = np.isfinite(balanced) & np.isfinite(wind)
        if usable.sum() < 9 or not wind[usable].any() or not balanced[usable].any():
            return False
        self._samples.append((balanced[usable], wind[usable], (wind * self._turn)[usable]))
        return True

    def evidence(self) -> FrameFit | None:
        """The misfits over all that was added; None if nothing was."""
        if not self._samples:
            return None
        for centred in (True, False):  # a uniform flow has nothing left once centred
            parts = [_misfits(*sample, centred) for sample in self._samples]
            found = FrameFit(*np.mean(parts, axis=0).tolist())
            if found.is_decisive:
                break
        return found


def _misfits(balanced: Vectors, earth: Vectors, grid: Vectors, centred: bool) -> FrameFit:
    """The misfits of one level, without the boxes that fit worst in both frames."""
    kept = np.ones(balanced.size, bool)

    def direction(vectors: Vectors) -> Vectors:
        vectors = vectors - vectors[kept].mean() if centred else vectors
        return vectors / (np.linalg.norm(vectors[kept]) or 1.0)

    def errors(first: Vectors, second: Vectors) -> Doubles:
        return np.abs(direction(first) - direction(second)) ** 2

    least = np.minimum(errors(balanced, earth), errors(balanced, grid))
    kept = least <= np.quantile(least, KEPT_SHARE)
    pairs = ((balanced, earth), (balanced, grid), (earth, grid))
    return FrameFit(*(float(errors(*pair)[kept].sum()) for pair in pairs))
