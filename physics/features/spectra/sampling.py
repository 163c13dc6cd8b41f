"""How a transform gets its values: from the model's own points, or from between them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...core import sphere
from ...core.arrays import Doubles, Field, Indices
from ...grids.cache import Arrays
from ...grids.grid import Grid

Singles = NDArray[np.float32]


@dataclass(frozen=True)
class OwnPoints:
    """Takes a transform's values from the model's own points."""

    index: Indices
    turn: Singles | None = None
    """Each of the transform's two axes, in each point's east and north."""

    def scalar(self, grid: Grid, field: Field) -> Field:
        """A field at the transform's points."""
        return field.take(self.index)

    def vector(self, grid: Grid, u: Field, v: Field) -> tuple[Field, Field]:
        """A wind along the transform's two axes."""
        u, v = u.take(self.index), v.take(self.index)
        if self.turn is None:
            return u, v
        x, y = (east * u + north * v for east, north in self.turn)
        return x, y


@dataclass(frozen=True)
class Extrapolated:
    """The nearest value, carried along its gradient. Unlike an average, this keeps noise."""

    index: Indices
    offset: Singles
    frames: Singles
    """East and north at each of the grid's points, in space."""
    axes: Singles
    """The transform's two axes at each of its points, in space."""

    def scalar(self, grid: Grid, field: Field) -> Field:
        """A field at the transform's points."""
        east, north = (slope.take(self.index) for slope in grid.gradient(field))
        change = np.nan_to_num(east * self.offset[0] + north * self.offset[1])
        carried: Field = field.take(self.index) + change
        return carried

    def vector(self, grid: Grid, u: Field, v: Field) -> tuple[Field, Field]:
        """A wind along the transform's axes, by Cartesian parts, which are smooth at a pole."""
        parts = [self.scalar(grid, u * e + v * n) for e, n in zip(*self.frames, strict=True)]
        x, y = (a * parts[0] + b * parts[1] + c * parts[2] for a, b, c in self.axes)
        return x, y


def carried_arrays(grid: Grid, targets: Doubles, axes: tuple[Doubles, Doubles]) -> Arrays:
    """What `Extrapolated` needs to reach some unit vectors, whose axes are given."""
    index = grid.nearest(targets)[0]
    frames = sphere.east_north(grid.latitude, grid.longitude)
    offset = [grid.radius * sphere.dot(targets, axis[index]) for axis in frames]
    return {
        "index": index,
        "offset": np.array(offset, np.float32),
        "frames": np.array([axis.T for axis in frames], np.float32),
        "axes": np.array([axis.T for axis in axes], np.float32),
    }


def reader(arrays: Arrays) -> OwnPoints | Extrapolated:
    """The sampler that some cached arrays describe."""
    if "offset" in arrays:
        return Extrapolated(*(arrays[name] for name in ("index", "offset", "frames", "axes")))
    return OwnPoints(arrays["index"], arrays.get("turn"))
