"""Names for the arrays that the science passes around."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Field = NDArray[np.float32]
"""One value for each point of a grid: flat, contiguous, in SI units, NaN where missing."""

Mask = NDArray[np.bool_]
Doubles = NDArray[np.float64]
Indices = NDArray[np.int32]

AnyArray = Any
"""An array of NumPy, PyTorch or JAX, of any shape."""

Components = tuple[Field, ...]
"""A scalar field, or the east and north parts of a vector."""


def plain(values: Field) -> Field:
    """The values as contiguous, writable float32: the one type that kernels are compiled for."""
    return (
        values if values.dtype == np.float32 and values.flags.carray else values.astype(np.float32)
    )


def rows_of(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Arrays of one shape along a new first axis. A single one is not copied."""
    return arrays[0][None] if len(arrays) == 1 else np.array(arrays)
