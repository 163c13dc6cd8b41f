"""Point lists: reduced Gaussian, icosahedral, cubed-sphere and stretched grids."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from wxaudit.physics.core.arrays import Field, Indices
from wxaudit.physics.core.compiled import kernel
from wxaudit.physics.core.geometry import Geometry
from wxaudit.physics.grids.cache import Arrays, cached
from wxaudit.physics.grids.grid import SEAM, SmallScales
from wxaudit.physics.grids.point_operators import filter_everywhere, point_operators
from wxaudit.physics.grids.sparse import SparseDerivatives
from wxaudit.physics.grids.stencil import Stencil


class PointGrid(SparseDerivatives):
    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry)
        self._arrays = arrays = cached(geometry, "operators", lambda: point_operators(geometry))
        self.area, self.spacing = arrays["area"], arrays["spacing"]
        self.edge, self.zone, self.sample = arrays["edge"], arrays["zone"], arrays["sample"]
        self.kind = "stretched" if (self.zone == SEAM).any() else "unstructured"
        self.stencil = Stencil(**{name: arrays[name] for name in Stencil.__dataclass_fields__})

    @property
    def neighbours(self) -> tuple[Indices, Indices]:
        return self._arrays["adjacent_starts"], self._arrays["adjacent"]

    def _high_pass(self, name: str, field: Field, centres: Field) -> Field:
        arrays = self._arrays
        return _high_pass(arrays[f"{name}_sources"], arrays[f"{name}_weights"], field, centres)

    def grid_band(self, field: Field) -> Field:
        return self._high_pass("grid", field, self.sampled(field))

    def small_scales(self, field: Field) -> SmallScales:
        centres = self.sampled(field)
        small = self._high_pass("grid", field, centres)
        rest = centres - small
        finest = self._high_pass("finest", field, centres)
        return SmallScales(finest, small, self._high_pass("octave", rest, rest))

    @cached_property
    def _everywhere(self) -> Arrays:
        return cached(
            self.geometry, "filter", lambda: filter_everywhere(self.geometry, self._arrays)
        )

    def without_grid_band(self, field: Field) -> Field:
        if self.sample.size == self.size:
            return field - self.grid_band(field)
        sources, weights = self._everywhere["sources"], self._everywhere["weights"]
        return field - _high_pass(sources, weights, field, field)

    def seam_step(self, field: Field) -> Field:
        out, points = self.blank(), self._arrays["step_points"]
        out[points] = -self._high_pass("step", field, field[points])
        return out


@kernel
def _high_pass(
    sources: Indices, weights: NDArray[np.float32], field: Field, centres: Field
) -> Field:
    out = np.empty_like(centres)
    for row in range(centres.size):
        total, centre = np.float32(0), centres[row]
        for k in range(sources.shape[1]):
            total += weights[row, k] * (centre - field[np.uint32(sources[row, k])])
        out[row] = total
    return out
