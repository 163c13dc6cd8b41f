"""Carries regime masks and, for skill scores alone, fields from one grid to another."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core import sphere
from ..core.arrays import Field, Indices, Mask
from .cache import Arrays, cached
from .grid import Grid

CELL_REACH = 0.75  # spacings; the corner of a square cell is 0.71 from its centre
SAME_PLACE = 0.02  # spacings


class Remap:
    """A nearest-neighbour mapping from a source grid to a target grid."""

    nearest: Indices
    """For each target point, the nearest source point."""
    inside: Mask
    """The target points that the source covers."""

    def __init__(self, source: Grid, target: Grid) -> None:
        self.source, self.target = source, target
        self.identical = source.geometry.fingerprint == target.geometry.fingerprint
        if self.identical:
            self.nearest = np.arange(target.size, dtype=np.int32)
            self.inside = np.ones(target.size, bool)
        else:
            arrays = cached(target.geometry, f"from-{source.geometry.fingerprint}", self._build)
            self.nearest, self.inside = arrays["nearest"], arrays["inside"]

    def _build(self) -> Arrays:
        source = self.source
        furthest = np.inf if source.is_global else float(source.spacing.max())
        nearest, distance = source.nearest(self.target.position, reach=furthest)
        nearest = np.minimum(nearest, source.size - 1)
        reach = np.where(source.edge[nearest], CELL_REACH * source.spacing[nearest], np.inf)
        return {"nearest": nearest, "inside": distance < reach}

    def labels(self, values: NDArray[Any]) -> NDArray[Any]:
        """The nearest source point's value at each target point, even outside the source."""
        return values if self.identical else values.take(self.nearest)

    def mask(self, mask: Mask) -> Mask:
        """A mask on the target grid; False outside the source."""
        return np.asarray(self.labels(mask) & self.inside)

    @cached_property
    def _offsets(self) -> tuple[Field, Field, Mask]:
        source = self.source
        frames = sphere.east_north(source.latitude[self.nearest], source.longitude[self.nearest])
        east, north = (source.radius * sphere.dot(self.target.position, axis) for axis in frames)
        moved = np.hypot(east, north) > SAME_PLACE * source.spacing[self.nearest]
        return east.astype(np.float32), north.astype(np.float32), moved

    def field(self, field: Field) -> Field:
        """A field on the target grid, from the nearest value and its gradient; NaN outside."""
        if self.identical:
            return field
        east, north, moved = self._offsets
        slope = self.source.gradient(field)
        change = self.labels(slope[0]) * east + self.labels(slope[1]) * north
        carried: Field = self.labels(field) + np.where(moved, change, np.float32(0))
        carried[~self.inside] = np.nan
        return carried


@lru_cache(maxsize=4)
def remap(source: Grid, target: Grid) -> Remap:
    """The cached mapping from one grid to another."""
    return Remap(source, target)
