"""Arrays that are worked out from others as they are read."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .labelled import Array, Index, Variable


class Picked(Array):
    """An array at one position along an axis, which is dropped."""

    def __init__(self, source: Array, axis: int, position: int) -> None:
        self._source, self._axis, self._position = source, axis, position
        self.shape, self.dtype = source.shape[:axis] + source.shape[axis + 1 :], source.dtype
        self.fill = source.fill

    def _full(self, index: Index) -> Index:
        return (*index[: self._axis], self._position, *index[self._axis :])

    def read(self, index: Index) -> NDArray[Any]:
        return self._source.read(self._full(index))

    def unwritten(self, index: Index) -> NDArray[np.bool_] | None:
        return self._source.unwritten(self._full(index))

    def absent_share(self, index: Index) -> float:
        return self._source.absent_share(self._full(index))


class Combined(Array):
    """A formula applied to the unpacked values of variables that have one shape."""

    def __init__(self, formula: Callable[..., NDArray[Any]], *variables: Variable) -> None:
        self._formula = formula
        self._sources = [(variable.array, variable.packing) for variable in variables]
        self.shape, self.dtype = variables[0].array.shape, np.dtype(np.float32)
        if any(variable.array.shape != self.shape for variable in variables):
            raise ValueError(f"{' and '.join(v.name for v in variables)} differ in shape")

    def read(self, index: Index) -> NDArray[Any]:
        values = (packing.unpack(array.read(index), np.float32) for array, packing in self._sources)
        with np.errstate(all="ignore"):
            return self._formula(*values)

    def absent_share(self, index: Index) -> float:
        return max(array.absent_share(index) for array, _ in self._sources)


def total(*terms: NDArray[Any]) -> NDArray[Any]:
    """The sum of the arrays."""
    return sum(terms[1:], terms[0])


def midway(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """The mean of two arrays."""
    return np.asarray((first + second) / 2)


class Destaggered(Array):
    """Values between each pair of neighbours along an axis."""

    def __init__(
        self, source: Array, axis: int, between: Callable[..., NDArray[Any]] = midway
    ) -> None:
        self._source, self._axis, self._between = source, axis, between
        self.shape = tuple(size - (number == axis) for number, size in enumerate(source.shape))
        self.dtype = source.dtype

    def read(self, index: Index) -> NDArray[Any]:
        values, position = self._source.read(index), index[self._axis]
        if position is None:
            axis = index[: self._axis].count(None)
            return self._between(np.delete(values, -1, axis), np.delete(values, 0, axis))
        following = (*index[: self._axis], position + 1, *index[self._axis + 1 :])
        return self._between(values, self._source.read(following))

    def absent_share(self, index: Index) -> float:
        return self._source.absent_share(index)


def picked(variable: Variable, dim: str, position: int) -> tuple[tuple[str, ...], Array]:
    """A variable's dimensions and values at one position, as `LabelledDataset.add` takes them."""
    if dim not in variable.dims:
        return variable.dims, variable.array
    axis = variable.dims.index(dim)
    return variable.dims[:axis] + variable.dims[axis + 1 :], Picked(variable.array, axis, position)
