"""NetCDF-4 and plain HDF5.

h5py reads the metadata and finds the chunks. Values are then read and decoded without it, which
is faster and needs no lock.
"""

import gc
import io
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from typing import IO, Any

import h5py
import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError
from . import limits
from .chunked import ByteRange, ChunkedArray, Position
from .compression import Codec
from .damage import parsing
from .in_memory import NETCDF_LOCK
from .labelled import (
    Array,
    Index,
    LabelledDataset,
    slices,
    unnamed_dims,
    with_default_fill,
)
from .storage import Location
from .strided import StridedArray

FILTERS = {1: "zlib", 2: "shuffle", 3: "fletcher32", 307: "bz2", 32001: "blosc", 32015: "zstd"}
BUILT_IN_FILTERS = {1, 2, 3, 4, 5, 6, 32000}
BOOKKEEPING = {"DIMENSION_LIST", "REFERENCE_LIST", "CLASS", "NAME", "_NCProperties"}
BARE_DIMENSION = b"This is a netCDF dimension but not a netCDF variable"
CHUNKS_KEPT_WITH_ARRAY = 2000
_REMOTE_LOCK = threading.RLock()

ChunkTable = NDArray[np.int64]
"""Rows of chunk number, offset, size and mask of skipped filters, sorted by number."""


class _GuardedFile(io.RawIOBase):
    """Tests each global heap as it is read, since the library loops for ever on a bad one."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        start = self._file.tell()
        content = self._file.read(len(buffer))
        if content.startswith(b"GCOL\x01"):
            self._check_heap(start, int.from_bytes(content[8:16], "little"))
            self._file.seek(start + len(content))
        memoryview(buffer)[: len(content)] = content
        return len(content)

    def _check_heap(self, start: int, size: int) -> None:
        self._file.seek(start)
        heap = self._file.read(min(size, limits.METADATA_BYTES))
        at = 16
        while at + 16 <= size:
            length = int.from_bytes(heap[at + 8 : at + 16], "little")
            step = length if heap[at : at + 2] == b"\0\0" else 16 + length + -length % 8
            at += step
            if step < 16 or at > len(heap):
                raise OSError("corrupt global heap")


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pauses garbage collection, since h5py holds its lock while it waits for fsspec's thread.

    A garbage collection in that thread would need the same lock, and both would wait for ever.
    """
    with _REMOTE_LOCK:
        was_running = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if was_running:
                gc.enable()


@contextmanager
def _opened(location: Location) -> Iterator[Any]:
    with (
        _collector_paused() if location.is_remote else nullcontext(),
        location.open() as file,
        parsing(location.name, "its NetCDF-4 structure"),
        h5py.File(_GuardedFile(file), "r") as root,
    ):
        yield root


class _DirectArray(ChunkedArray):
    def __init__(self, location: Location, item: Any, shape: Position, filters: list[int]) -> None:
        super().__init__(location, item.name[1:], shape, item.dtype, item.chunks, item.fillvalue)
        self.codecs: list[Codec] = [
            {"id": "shuffle", "elementsize": item.dtype.itemsize}
            if FILTERS[number] == "shuffle"
            else {"id": FILTERS[number]}
            for number in filters
        ]
        self.counts = tuple(-(-n // step) for n, step in zip(shape, self.chunks, strict=True))
        few = math.prod(self.counts) <= CHUNKS_KEPT_WITH_ARRAY
        self.table = _chunk_table(item, self.counts) if few else None

    def locate(self, position: Position) -> ByteRange | None:
        table = self.table
        if table is None:
            table = _large_chunk_table(self.location, self.name, self.counts, self.token)
        number = 0
        for at, count in zip(position, self.counts, strict=True):
            number = number * count + at
        column = int(table[0].searchsorted(number))
        if column == table.shape[1] or table[0, column] != number:
            return None
        _, offset, size, skipped = table[:, column].tolist()
        codecs = [codec for bit, codec in enumerate(self.codecs) if not skipped >> bit & 1]
        return ByteRange(self.location, offset, size, codecs)


def _chunk_table(item: Any, counts: Position) -> ChunkTable:
    found: list[Any] = []
    item.id.chunk_iter(found.append)
    if not found:
        return np.empty((4, 0), np.int64)
    positions = np.array([chunk.chunk_offset for chunk in found]) // item.chunks
    numbers = np.ravel_multi_index(tuple(positions.T), counts)
    places = np.array([(c.byte_offset, c.size, c.filter_mask) for c in found], np.int64)
    return np.ascontiguousarray(np.vstack([numbers, places.T])[:, np.argsort(numbers)])


@lru_cache(maxsize=64)
def _large_chunk_table(location: Location, name: str, counts: Position, token: str) -> ChunkTable:
    with _opened(location) as root:
        return _chunk_table(root[name], counts)


class _LibraryArray(Array):
    """Strings, tiny arrays and rare filters, which only the library decodes."""

    def __init__(self, location: Location, item: Any, filters: list[int]) -> None:
        self.location, self.name = location, item.name
        self.shape, self.dtype = item.shape, item.dtype
        self.unknown_filters = sorted(set(filters) - BUILT_IN_FILTERS)
        self.is_written = item.id.get_storage_size() > 0
        size = math.prod(item.chunks or ()) * item.dtype.itemsize
        limits.check(location.name, f"bytes in a chunk of '{item.name}'", size, limits.CHUNK_BYTES)

    def read(self, index: Index) -> NDArray[Any]:
        if self.unknown_filters:
            return self._read_with_plugins(index)
        with _opened(self.location) as root:
            return np.asarray(root[self.name][slices(index)])

    def _read_with_plugins(self, index: Index) -> NDArray[Any]:
        """netCDF4 brings filters that h5py lacks. The file is known to draw on no other."""
        import netCDF4

        path, content = self.location.path, None
        if self.location.is_remote:
            size = self.location.size() or 0
            limits.check(self.location.name, "bytes to fetch whole", size, limits.CHUNK_BYTES)
            path, content = "remote.nc", self.location.read(0, size).tobytes()
        try:
            with NETCDF_LOCK, netCDF4.Dataset(path, memory=content) as file:
                variable = file[self.name.replace("_nc4_non_coord_", "")]
                variable.set_auto_maskandscale(False)
                return np.array(variable[slices(index)])
        except (OSError, RuntimeError) as error:
            raise InputError(
                f"{self.location.name}: '{self.name[1:]}' needs HDF5 filter "
                f"{self.unknown_filters[0]}, with which the NetCDF library could not read it "
                f"({error}). Put the filter in HDF5_PLUGIN_PATH, or write it with zlib or zstd."
            ) from error

    def absent_share(self, index: Index) -> float:
        return 0.0 if self.is_written else 1.0


def open_hdf5(location: Location) -> list[LabelledDataset]:
    """One dataset for each group that holds variables. A group sees its parents' coordinates."""
    with _opened(location) as root:
        groups = _safe_items(root, location.name)
        datasets: dict[str, LabelledDataset] = {}
        for path, items in sorted(groups.items()):
            name = f"{location.name}/{path}" if path else location.name
            dataset = LabelledDataset(name, {}, _attributes(root) | _attributes(root[path or "/"]))
            if parent := datasets.get(path.rpartition("/")[0]):
                inherited = {k: v for k, v in parent.variables.items() if len(v.dims) <= 2}
                dataset.variables.update(inherited)
            _add_variables(dataset, location, items)
            datasets[path] = dataset
    return list(datasets.values())


def _safe_items(root: Any, file: str) -> dict[str, dict[str, Any]]:
    """Every array by group, once it is certain that none draws on another file."""
    links: list[tuple[bytes, int]] = []
    root.id.links.visit(lambda name, link: links.append((name, link.type)), info=True)
    limits.check(file, "variables", len(links), limits.VARIABLES)
    groups: dict[str, dict[str, Any]] = {"": {}}

    def refuse(name: str, what: str) -> InputError:
        return InputError(
            f"{file}: '{name}' is {what}, which could read other files and is not followed. "
            "Write the values into the file itself."
        )

    for name, kind in links:
        if kind != h5py.h5l.TYPE_HARD:
            raise refuse(name.decode(), "an external or symbolic link")
    for path in (name.decode() for name, _ in links):
        item = root[path]
        if isinstance(item, h5py.Dataset):
            if item.is_virtual or item.external:
                raise refuse(path, "a virtual dataset" if item.is_virtual else "external storage")
            group, _, base = path.rpartition("/")
            groups.setdefault(group, {})[base] = item
    return groups


def _add_variables(dataset: LabelledDataset, location: Location, items: dict[str, Any]) -> None:
    scales = {item.id: name for name, item in items.items()}
    dims = {name: _dimensions(name, item, scales) for name, item in items.items() if item.shape}
    # Along an unlimited dimension each variable is only as long as what was written to it.
    lengths: dict[str, int] = {}
    for name, names in dims.items():
        for dim, size in zip(names, items[name].shape, strict=True):
            lengths[dim] = max(size, lengths.get(dim, 0))
    for name, item in items.items():
        label = item.attrs.get("NAME")
        if item.shape is None or (isinstance(label, bytes) and label.startswith(BARE_DIMENSION)):
            continue
        names = dims.get(name, ())
        array = _array(location, item, tuple(lengths[dim] for dim in names))
        attrs = with_default_fill(_attributes(item), item.dtype)
        dataset.add(name.removeprefix("_nc4_non_coord_"), names, array, **attrs)


def _dimensions(name: str, item: Any, scales: dict[Any, str]) -> tuple[str, ...]:
    if "DIMENSION_LIST" in item.attrs:
        names = []
        for axis, references in enumerate(item.attrs["DIMENSION_LIST"]):
            if len(references) == 0:
                names.append(f"{name}_axis{axis}")
                continue
            scale = h5py.h5r.dereference(references[-1], item.id)
            names.append(scales.get(scale) or h5py.h5i.get_name(scale).decode().rpartition("/")[2])
        return tuple(names)
    unnamed = unnamed_dims(item.shape)
    return (name, *unnamed[1:]) if item.is_scale else unnamed


def _array(location: Location, item: Any, shape: tuple[int, ...]) -> Array:
    settings = item.id.get_create_plist()
    filters = [settings.get_filter(number)[0] for number in range(settings.get_nfilters())]
    plain = item.dtype.kind in "iuf" and item.id.get_type() == h5py.h5t.py_create(item.dtype)
    if plain and item.chunks and set(filters) <= set(FILTERS):
        return _DirectArray(location, item, shape, filters)
    if plain and not item.chunks and item.id.get_storage_size() and item.id.get_offset():
        return StridedArray(location, item.id.get_offset(), item.shape, item.dtype)
    return _LibraryArray(location, item, filters)


def _attributes(item: Any) -> dict[str, Any]:
    attrs = {}
    for name in item.attrs:
        if name in BOOKKEEPING or name.startswith("_Netcdf4"):
            continue
        value = item.attrs[name]
        if isinstance(value, np.ndarray) and value.dtype.kind in "OS" and value.size == 1:
            value = value.item()
        if isinstance(value, bytes):
            value = value.decode(errors="replace")
        if not isinstance(value, h5py.Empty):
            attrs[name] = value
    return attrs
