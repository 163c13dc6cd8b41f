"""Classic NetCDF (CDF-1, 2 and 5).

The header is parsed here because the NetCDF library reads a truncated file as zeros and does not
say how long the file should be.
"""

import math
from typing import IO, Any, NamedTuple

import numpy as np

from . import limits
from .damage import damaged, parsing, truncated
from .labelled import LabelledDataset, with_default_fill
from .storage import Location
from .strided import StridedArray, row_major_strides

TYPES = dict(enumerate(["i1", "S1", "i2", "i4", "f4", "f8", "u1", "u2", "u4", "i8", "u8"], 1))
DIMENSIONS, VARIABLES, ATTRIBUTES = 10, 11, 12


class _Entry(NamedTuple):
    name: str
    dims: list[tuple[str, int]]
    attrs: dict[str, Any]
    dtype: np.dtype[Any]
    begin: int

    @property
    def has_records(self) -> bool:
        return bool(self.dims) and self.dims[0][1] == 0

    @property
    def length(self) -> int:
        """Bytes in one record, or in all of a variable without records."""
        return math.prod(size for _, size in self.dims[self.has_records :]) * self.dtype.itemsize


class _Header:
    def __init__(self, file: IO[bytes], name: str, size: int) -> None:
        self.file, self.name, self.size = file, name, size
        self.version = self.take(4)[3]
        self.width = 8 if self.version == 5 else 4

    def take(self, count: int) -> bytes:
        end = self.file.tell() + count + -count % 4
        if end > self.size:
            raise truncated(self.name, self.size, end)
        limits.check(self.name, "bytes of header", end, limits.METADATA_BYTES)
        return self.file.read(count + -count % 4)[:count]

    def integer(self, width: int | None = None) -> int:
        return int.from_bytes(self.take(width or self.width))

    def text(self) -> str:
        return self.take(self.integer()).decode()

    def dtype(self) -> np.dtype[Any]:
        return np.dtype(">" + TYPES[self.integer(4)])

    def items(self, tag: int) -> range:
        found, count = self.integer(4), self.integer()
        if found != tag and (found or count):
            raise damaged(self.name, "its NetCDF header is out of order")
        limits.check(self.name, "entries in its header", count, limits.VARIABLES)
        return range(count)

    def attributes(self) -> dict[str, Any]:
        attrs: dict[str, Any] = {}
        for _ in self.items(ATTRIBUTES):
            name, dtype = self.text(), self.dtype()
            content = self.take(self.integer() * dtype.itemsize)
            if dtype.kind == "S":
                attrs[name] = content.decode(errors="replace").rstrip("\0")
            else:
                attrs[name] = np.frombuffer(content, dtype)
        return attrs

    def entry(self, dimensions: list[tuple[str, int]]) -> _Entry:
        name = self.text()
        dims = [dimensions[self.integer()] for _ in range(self.integer())]
        attrs, dtype, stated = self.attributes(), self.dtype(), self.integer()
        entry = _Entry(name, dims, attrs, dtype, self.integer(4 if self.version == 1 else 8))
        if 0 < entry.length < 2**31 and stated and not 0 <= stated - entry.length < 4:
            raise damaged(self.name, f"the size and the shape of '{name}' disagree")
        return entry


def open_netcdf3(location: Location) -> LabelledDataset:
    """Opens a classic NetCDF file. Raises InputError if it is truncated or corrupt."""
    size = location.size() or 0
    with location.open() as file, parsing(location.name, "its NetCDF header"):
        header = _Header(file, location.name, size)
        records = header.integer()
        dimensions = [(header.text(), header.integer()) for _ in header.items(DIMENSIONS)]
        dataset = LabelledDataset(location.name, {}, header.attributes())
        entries = [header.entry(dimensions) for _ in header.items(VARIABLES)]
        _check_layout(location.name, entries, file.tell())

    lengths = [entry.length for entry in entries if entry.has_records]
    record_size = lengths[0] if len(lengths) == 1 else sum(n + -n % 4 for n in lengths)
    if record_size and records == 256**header.width - 1:  # written as a stream
        records = (size - min(e.begin for e in entries if e.has_records)) // record_size
    for entry in entries:
        shape = tuple(length for _, length in entry.dims)
        strides = row_major_strides(shape, entry.dtype.itemsize)
        end = entry.begin + entry.length
        if entry.has_records:
            shape, strides = (records, *shape[1:]), (record_size, *strides[1:])
            end = end + (records - 1) * record_size if records else 0
        if end > size:
            raise truncated(location.name, size, end)
        array = StridedArray(location, entry.begin, shape, entry.dtype, strides)
        attrs = with_default_fill(entry.attrs, entry.dtype)
        dataset.add(entry.name, tuple(name for name, _ in entry.dims), array, **attrs)
    return dataset


def _check_layout(file: str, entries: list[_Entry], header_end: int) -> None:
    end = header_end
    for entry in sorted(entries, key=lambda entry: entry.begin):
        if entry.begin < end:
            raise damaged(file, f"'{entry.name}' overlaps the data before it")
        end = entry.begin + entry.length
