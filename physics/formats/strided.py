"""Arrays that lie uncompressed in a file."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .labelled import Array, Index
from .storage import Location

LARGEST_SPAN = 64 * 2**20  # bytes read at once to pick out values that are not adjacent
WORTH_A_READ = 2**16  # bytes; skipping fewer saves less than another read costs


def row_major_strides(shape: Sequence[int], itemsize: int) -> tuple[int, ...]:
    """The bytes between neighbours along each axis of a contiguous array."""
    return tuple(itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


class StridedArray(Array):
    """An uncompressed array at a byte offset in a file."""

    def __init__(
        self,
        location: Location,
        offset: int,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        strides: tuple[int, ...] | None = None,
    ) -> None:
        self.location, self.offset, self.shape, self.dtype = location, offset, shape, dtype
        self.strides = strides or row_major_strides(shape, dtype.itemsize)

    def read(self, index: Index) -> NDArray[Any]:
        whole = [axis for axis, position in enumerate(index) if position is None]
        shape = [self.shape[axis] for axis in whole]
        strides = [self.strides[axis] for axis in whole]
        if 0 in shape:
            return np.empty(shape, self.dtype)
        span = self.dtype.itemsize + sum((n - 1) * s for n, s in zip(shape, strides, strict=True))
        wanted = math.prod(shape) * self.dtype.itemsize
        if span > wanted and (span > LARGEST_SPAN or span > WORTH_A_READ * shape[0] + 2 * wanted):
            before, after = index[: whole[0]], index[whole[0] + 1 :]
            return np.stack([self.read((*before, row, *after)) for row in range(shape[0])])
        start = sum((p or 0) * stride for p, stride in zip(index, self.strides, strict=True))
        buffer = self.location.read(self.offset + start, span)
        values: NDArray[Any] = np.ndarray(shape, self.dtype, buffer, strides=strides)
        return values if span == wanted else values.copy()

    def read_many(self, indices: Sequence[Index]) -> NDArray[Any]:
        whole = [axis for axis, position in enumerate(indices[0]) if position is None]
        shape, strides = ([each[axis] for axis in whole] for each in (self.shape, self.strides))
        starts = np.array([[p or 0 for p in index] for index in indices], int) @ self.strides
        span = self.dtype.itemsize + sum((n - 1) * s for n, s in zip(shape, strides, strict=True))
        first, reach = int(starts.min()), int(np.ptp(starts)) + span
        if len(indices) == 1 or 0 in shape or reach > len(indices) * WORTH_A_READ:
            return super().read_many(indices)
        buffer = self.location.read(self.offset + first, reach)
        windows = np.ndarray((reach - span + 1, *shape), self.dtype, buffer, strides=(1, *strides))
        return np.asarray(windows[starts - first])
