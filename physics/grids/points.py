"""Point lists: reduced Gaussian, icosahedral, cubed-sphere and stretched grids."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..core.arrays import Field, Indices
from ..core.geometry import Geometry
from .bundles import FIELDS, bundles, high_pass, unbundle
from .cache import Arrays, cached
from .grid import SEAM, SmallScales
from .point_operators import Filter, filter_everywhere, point_operators
from .sparse import SparseDerivatives
from .stencil import Stencil


class PointGrid(SparseDerivatives):
    """A grid given as a list of points, with operators fitted to each point's neighbours."""

    fields_per_pass = FIELDS

    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry)
        self._arrays = arrays = cached(geometry, "operators", lambda: point_operators(geometry))
        self.area, self.spacing = arrays["area"], arrays["spacing"]
        self.edge, self.zone, self.sample = arrays["edge"], arrays["zone"], arrays["sample"]
        self.kind = "stretched" if (self.zone == SEAM).any() else "unstructured"
        self.stencil = Stencil.of(arrays)

    @property
    def neighbours(self) -> tuple[Indices, Indices]:
        return self._arrays["adjacent_starts"], self._arrays["adjacent"]

    def _filter(self, name: str) -> Filter:
        return self._arrays[f"{name}_sources"], self._arrays[f"{name}_weights"]

    def grid_bands(self, fields: Sequence[Field]) -> list[Field]:
        return [
            band
            for count, bundle in bundles(fields)
            for band in unbundle(high_pass(*self._filter("grid"), bundle, self.sample), count)
        ]

    def small_scales_of(self, fields: Sequence[Field]) -> list[SmallScales]:
        found: list[SmallScales] = []
        places = np.arange(self.sample.size, dtype=np.int32)
        for count, bundle in bundles(fields):
            finest = high_pass(*self._filter("finest"), bundle, self.sample)
            small = high_pass(*self._filter("grid"), bundle, self.sample)
            rest = bundle.reshape(-1, FIELDS).take(self.sample, axis=0).ravel()
            rest -= small
            octave = high_pass(*self._filter("octave"), rest, places)
            found += map(SmallScales, *(unbundle(part, count) for part in (finest, small, octave)))
        return found

    @cached_property
    def _everywhere(self) -> Arrays:
        return cached(
            self.geometry, "filter", lambda: filter_everywhere(self.geometry, self._arrays)
        )

    def without_grid_band(self, field: Field) -> Field:
        if self.sample.size == self.size:
            return field - self.grid_band(field)
        fit = self._everywhere["sources"], self._everywhere["weights"]
        bundle = next(bundles([field]))[1]
        return field - high_pass(*fit, bundle, np.arange(self.size, dtype=np.int32))[::FIELDS]

    def seam_step(self, field: Field) -> Field:
        out, points = self.blank(), self._arrays["step_points"]
        sources, weights = self._filter("step")
        out[points] = np.einsum("ij,ij->i", weights, field.take(sources) - field[points, None])
        return out
