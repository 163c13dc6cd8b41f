"""The fields of one labelled variable, read one or a few at a time."""

import math
from collections.abc import Sequence

import numpy as np

from ..core.arrays import Field, Mask
from ..formats.labelled import Index, Variable
from ..formats.views import Combined
from . import gaps
from .quantities import is_state
from .stacks import Labels, Slabs

VERSION_DIMENSION = "expver"  # ERA5 and its preliminary release, each missing where the other is


class ArraySlabs(Slabs):
    """The 2-D fields of one NetCDF, Zarr, npz or xarray variable, by number."""

    def __init__(
        self, variable: Variable, space: tuple[str, ...], quantity: str, labels: Labels
    ) -> None:
        self._array, self._packing = variable.array, variable.packing
        self._valid_range = gaps.valid_range(variable)
        self._default_fill = gaps.default_fill(variable, quantity)
        self._is_state = is_state(quantity)
        self._zero_filled: frozenset[int] = frozenset()
        if self._is_state and self._fills_with_zero():
            rows = labels[["slab", "level"]].tolist()
            self._zero_filled = frozenset(n for n, at in rows if gaps.can_be_zero(quantity, at))
        self._outer = {
            axis: variable.sizes[dim]
            for axis, dim in enumerate(variable.dims)
            if dim not in space and dim != VERSION_DIMENSION
        }
        inner = [dim for axis, dim in enumerate(variable.dims) if axis not in self._outer]
        self._has_versions = VERSION_DIMENSION in inner
        wanted = (VERSION_DIMENSION, *space) if self._has_versions else space
        self._order = [inner.index(dim) for dim in wanted]
        is_packed = variable.array.dtype.kind in "iu"
        step = self._packing.scale if is_packed else variable.number("packing_step")
        digits = variable.number("least_significant_digit")
        self._step = abs(step or (0.0 if digits is None else 2.0 ** -math.ceil(digits * 3.3219)))

    def _fills_with_zero(self) -> bool:
        if self._array.fill is None:
            return False
        value = self._packing.unpack(np.array([self._array.fill], self._array.dtype), np.float32)
        return bool(value[0] == 0)

    def absent_share(self, slab: int) -> float:
        """The share of a field's chunks that are lost, and not just left out for being zero."""
        return 0.0 if slab in self._zero_filled else self._array.absent_share(self.index(slab))

    def index(self, slab: int) -> Index:
        """A field's position in the stored array."""
        index: list[int | None] = [None] * len(self._array.shape)
        for axis, size in reversed(self._outer.items()):
            slab, index[axis] = divmod(slab, size)
        return tuple(index)

    def read(self, slab: int) -> Field:
        values: Field = self.read_many([slab])[0]
        return values

    def read_many(self, slabs: Sequence[int]) -> Field:
        fields = self._unpacked(slabs)
        for values in fields if self._valid_range else ():
            if (marked := self._marked_missing(values)) is not None:
                values[marked] = np.nan
        return fields

    def _marked_missing(self, values: Field) -> Mask | None:
        return self._valid_range and gaps.marked_missing(values, *self._valid_range)

    @property
    def is_as_stored(self) -> bool:
        """Whether each field is one plain slice of the array, and so can be written back."""
        return not (
            self._has_versions or self._packing.unsigned or isinstance(self._array, Combined)
        )

    def as_stored(self, values: Field) -> Field:
        """A flat field in the shape and axis order of the stored array."""
        inner = [size for axis, size in enumerate(self._array.shape) if axis not in self._outer]
        return values.reshape([inner[axis] for axis in self._order]).transpose(
            np.argsort(self._order)
        )

    def known_gaps(self, slab: int) -> Mask | None:
        return self._valid_range and self._marked_missing(self._unpacked([slab])[0])

    def _unpacked(self, slabs: Sequence[int]) -> Field:
        indices, fill = [*map(self.index, slabs)], self._default_fill
        stored = self._array.read_many(indices).transpose(0, *(1 + axis for axis in self._order))
        unwritten = [None if fill is None else gaps.never_written(each, fill) for each in stored]
        fields: Field = self._packing.unpack(stored, np.float32)
        for slab, index, values, never in zip(slabs, indices, fields, unwritten, strict=True):
            if never is not None:
                values[never] = np.nan
            is_whole = not self._is_state or slab in self._zero_filled
            if not is_whole and (absent := self._array.unwritten(index)) is not None:
                values[absent.transpose(self._order)] = np.nan
            for version in values[1:] if self._has_versions else ():
                np.copyto(values[0], version, where=np.isnan(values[0]))
        return (fields[:, 0] if self._has_versions else fields).reshape(len(slabs), -1)

    def precision(self, slab: int) -> float:
        return self._step
