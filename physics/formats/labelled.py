"""Named arrays with dimensions and attributes, read on demand."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import rows_of
from . import limits

Index = tuple[int | None, ...]
"""A position along each axis; None takes the whole axis."""

NETCDF_FILL = {"f4": 9.969209968386869e36, "f8": 9.969209968386869e36, "i2": -32767}
NETCDF_FILL |= {"i4": -2147483647, "i8": -9223372036854775806, "u2": 65535}


def slices(index: Index) -> tuple[int | slice, ...]:
    """An Index as NumPy takes it."""
    return tuple(slice(None) if position is None else position for position in index)


def unnamed_dims(shape: tuple[int, ...]) -> tuple[str, ...]:
    """Dimension names made from lengths, so that coordinates can be matched to axes."""
    return tuple(f"length_{n}" + "'" * shape[:axis].count(n) for axis, n in enumerate(shape))


class Array(ABC):
    """Stored values. An array pickles small and holds no open file."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    fill: Any = None  # what a chunk that is not stored reads as

    @abstractmethod
    def read(self, index: Index) -> NDArray[Any]:
        """The selected values as stored, in a new array that the caller may change."""

    def read_many(self, indices: Sequence[Index]) -> NDArray[Any]:
        """Several selections of the same axes, along a new first axis."""
        return rows_of([self.read(index) for index in indices])

    def unwritten(self, index: Index) -> NDArray[np.bool_] | None:
        """Where a selection lies in chunks that were never stored; None if nowhere."""
        return None

    def absent_share(self, index: Index) -> float:
        """The share of a selection's chunks that are not stored, where that is cheap to know."""
        return 0.0


class MemoryArray(Array):
    """An Array that is held in memory."""

    def __init__(self, values: Any) -> None:
        self._values = np.asarray(values)
        self.shape, self.dtype = self._values.shape, self._values.dtype

    def read(self, index: Index) -> NDArray[Any]:
        return np.array(self._values[slices(index)])


@dataclass(frozen=True)
class Packing:
    """How stored numbers become values, after the CF conventions."""

    scale: float = 1.0
    offset: float = 0.0
    fills: tuple[float, ...] = ()
    unsigned: bool = False

    def unpack(self, stored: NDArray[Any], dtype: type[np.floating[Any]]) -> NDArray[Any]:
        """Stored numbers as values, with NaN for fills. It may reuse the memory of `stored`."""
        with np.errstate(over="ignore", invalid="ignore"):
            gaps = [stored == fill for fill in self._reachable_fills(stored)]
            if self.unsigned:
                stored = stored.view(stored.dtype.str.replace("i", "u"))
            values = stored.astype(dtype, order="C", copy=False)
            if self.scale != 1:
                values *= dtype(self.scale)
            if self.offset != 0:
                values += dtype(self.offset)
        for gap in gaps:
            if gap.any():
                values[gap] = np.nan
        return values

    def _reachable_fills(self, stored: NDArray[Any]) -> list[Any]:
        if stored.dtype.kind != "f":
            return [int(fill) for fill in self.fills if fill == int(fill)]
        return [stored.dtype.type(fill) for fill in self.fills]


@dataclass(frozen=True, eq=False)
class Variable:
    """One named array of a file, with its dimensions and attributes."""

    file: str
    name: str
    dims: tuple[str, ...]
    attrs: Mapping[str, Any]
    array: Array

    @property
    def sizes(self) -> dict[str, int]:
        """The length of each dimension, by name."""
        return dict(zip(self.dims, self.array.shape, strict=True))

    @property
    def size(self) -> int:
        """The number of values."""
        return math.prod(self.array.shape)

    def text(self, attribute: str) -> str:
        """An attribute's text; empty if it is absent or is not text."""
        value = self.attrs.get(attribute)
        return value.strip() if isinstance(value, str) else ""

    def number(self, attribute: str) -> float | None:
        """An attribute's first number; None if it has none."""
        return next(iter(numbers(self.attrs.get(attribute))), None)

    @property
    def packing(self) -> Packing:
        """The scale, offset and fill values that the attributes state."""
        fills = numbers(self.attrs.get("_FillValue")) + numbers(self.attrs.get("missing_value"))
        scale, offset = self.number("scale_factor"), self.number("add_offset")
        return Packing(
            1.0 if scale is None else scale,
            offset or 0.0,
            tuple({fill for fill in fills if math.isfinite(fill)}),
            self.text("_Unsigned").lower() == "true",
        )

    def stored(self, limit: int = limits.AXIS_LENGTH) -> NDArray[Any]:
        """All the values as stored. Raises InputError if there are more than `limit`."""
        limits.check(self.file, f"values of '{self.name}'", self.size, limit)
        return np.asarray(self.array.read((None,) * len(self.dims)))

    def values(self, limit: int = limits.AXIS_LENGTH) -> NDArray[np.float64]:
        """All of a coordinate, unpacked, with NaN for what was never written."""
        values = self.packing.unpack(self.stored(limit), np.float64)
        values[np.abs(values) > 1e30] = np.nan
        return values


@dataclass(eq=False)
class LabelledDataset:
    """The variables and attributes of one file, store or group."""

    name: str
    variables: dict[str, Variable]
    attrs: Mapping[str, Any] = field(default_factory=dict)
    format: str = "NetCDF"
    moves: bool = False  # this is one position of a grid that changes with time
    skipped: dict[str, NDArray[np.bool_]] = field(default_factory=dict)
    """By dimension, the positions that the dataset itself declares to hold nothing."""

    def add(self, name: str, dims: tuple[str, ...], values: Any, /, **attrs: Any) -> None:
        """Adds or replaces a variable."""
        array = values if isinstance(values, Array) else MemoryArray(values)
        self.variables[name] = Variable(self.name, name, dims, attrs, array)

    def relabel(self, name: str, /, **attrs: Any) -> None:
        """Adds or replaces attributes of a variable, if it exists."""
        if old := self.variables.get(name):
            self.add(name, old.dims, old.array, **{**old.attrs, **attrs})


def numbers(value: Any) -> list[float]:
    """The numbers in an attribute, which some writers store as text."""
    try:
        return [] if value is None else [float(item) for item in np.ravel(value)]
    except (TypeError, ValueError):
        return []


def with_default_fill(attrs: dict[str, Any], dtype: np.dtype[Any]) -> dict[str, Any]:
    """The attributes with NetCDF's default fill value, which marks unwritten values."""
    fill = NETCDF_FILL.get(dtype.str[1:])
    # Packed integers use their whole range, the default included, so for them it is only a hint.
    if fill is None or "_FillValue" in attrs:
        return attrs
    is_packed = "scale_factor" in attrs and dtype.kind in "iu"
    return attrs | {"default_fill" if is_packed else "_FillValue": fill}
