"""Arrays stored as compressed chunks, as in NetCDF-4 and Zarr."""

import itertools
import math
import threading
import uuid
from abc import abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.memory import Cache, oldest
from . import limits
from .compression import Codec, blosc_range, decode
from .damage import damaged, parsing
from .labelled import Array, Index, slices
from .remote import RangesIgnored
from .storage import Bytes, Location

Position = tuple[int, ...]

ALWAYS_KEPT_BYTES = 32 * 2**20
MOST_KEPT_BYTES = 2**30
IDLE_READS = 64
PARTIAL_READ_BYTES = 2**18  # below this a field is cheaper to cut from a whole chunk


class ByteRange(NamedTuple):
    """Where a chunk's bytes are."""

    location: Location
    offset: int
    size: int
    codecs: Sequence[Codec]

    def fetch(self, start: int, count: int) -> Bytes:
        """`count` bytes from `start` within the chunk."""
        if count < 0 or start + count > self.size:
            raise damaged(self.location.name, "a chunk is truncated")
        return self.location.read(self.offset + start, count)


@dataclass
class _CachedChunk:
    values: NDArray[Any]
    used: int = 0
    served: set[Index] = field(default_factory=set)


_cache = Cache(ALWAYS_KEPT_BYTES, lambda kept: kept.values.nbytes)
"""Each thread's decoded chunks that hold several fields. Large ones go once used up or idle."""


class _ReadCounter(threading.local):
    reads = 0


_counter = _ReadCounter()


def _idle(chunks: Mapping[Hashable, _CachedChunk]) -> Hashable | None:
    key = oldest(chunks)
    is_full = _cache.load(threading.current_thread()) >= MOST_KEPT_BYTES
    return key if is_full or _counter.reads - chunks[key].used >= IDLE_READS else None


def forget_chunks() -> None:
    """Frees the chunks that this thread has decoded."""
    _cache.forget(threading.current_thread())


class ChunkedArray(Array):
    """An array stored in compressed chunks. Subclasses say where each chunk is."""

    def __init__(
        self,
        location: Location,
        name: str,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        chunks: tuple[int, ...],
        fill: Any,
    ) -> None:
        if len(chunks) != len(shape) or min(chunks, default=1) < 1 or min(shape, default=0) < 0:
            raise damaged(location.name, f"'{name}' has an impossible shape or chunk shape")
        self.location, self.name, self.shape, self.dtype = location, name, shape, dtype
        self.chunks, self.fill = chunks, fill
        self.axis_order = tuple(range(len(shape)))  # of the values within a chunk
        self.token = uuid.uuid4().hex  # a path may be written again, so it is no cache key
        self.chunk_bytes = math.prod(chunks) * dtype.itemsize
        what = f"bytes in a chunk of '{name}'"
        limits.check(location.name, what, self.chunk_bytes, limits.CHUNK_BYTES)

    @abstractmethod
    def locate(self, position: Position) -> ByteRange | None:
        """Where a chunk's bytes are; None if it was never stored."""

    def read(self, index: Index) -> NDArray[Any]:
        _counter.reads += 1
        shape = self._selected(self.shape, index)
        inner = tuple(p if p is None else p % n for p, n in zip(index, self.chunks, strict=True))
        values = None
        with parsing(self.location.name, f"'{self.name}'"):
            for position, region in self._cover(index):
                piece = self._piece(position, inner)
                if piece is not None and piece.shape == shape:
                    return piece if piece.flags.writeable else piece.copy()
                if values is None:
                    values = np.empty(shape, self.dtype)
                inside = tuple(slice(part.stop - part.start) for part in region)
                values[region] = self.fill if piece is None else piece[inside]
        return np.empty(shape, self.dtype) if values is None else values

    def unwritten(self, index: Index) -> NDArray[np.bool_] | None:
        absent = [region for at, region in self._cover(index) if self.locate(at) is None]
        if not absent:
            return None
        mask = np.zeros(self._selected(self.shape, index), bool)
        for region in absent:
            mask[region] = True
        return mask

    def absent_share(self, index: Index) -> float:
        absent = [self.locate(position) is None for position, _ in self._cover(index)]
        return sum(absent) / max(len(absent), 1)

    @staticmethod
    def _selected(shape: tuple[int, ...], index: Index) -> tuple[int, ...]:
        return tuple(size for size, position in zip(shape, index, strict=True) if position is None)

    def _cover(self, index: Index) -> Iterator[tuple[Position, tuple[slice, ...]]]:
        """Each chunk under a selection, with the part of the result that it fills."""
        axes = list(zip(index, self.shape, self.chunks, strict=True))
        ranges = [range(-(-n // step)) if p is None else [p // step] for p, n, step in axes]
        what = f"chunks in one field of '{self.name}'"
        limits.check(self.location.name, what, math.prod(map(len, ranges)), limits.FILES)
        for position in itertools.product(*ranges):
            region = tuple(
                slice(at * step, min((at + 1) * step, n))
                for at, (p, n, step) in zip(position, axes, strict=True)
                if p is None
            )
            yield position, region

    def _piece(self, position: Position, inner: Index) -> NDArray[Any] | None:
        """Part of one chunk; read-only if the cache shares it."""
        thread, key = threading.current_thread(), (self.token, position)
        fields = math.prod(
            min(step, size - at * step)
            for at, p, size, step in zip(position, inner, self.shape, self.chunks, strict=True)
            if p is not None
        )
        if (kept := _cache.find(thread, key)) is None:
            extent = self.locate(position)
            if extent is None:
                return None
            with suppress(RangesIgnored):  # such a server can still give the whole chunk
                if (piece := self._partial(extent, inner)) is not None:
                    return piece
            content = decode(extent.fetch(0, extent.size), extent.codecs, self.chunk_bytes)
            values = content.view(self.dtype).reshape([self.chunks[a] for a in self.axis_order])
            values = values.transpose(np.argsort(self.axis_order))
            if fields == 1:
                return np.asarray(values[slices(inner)])
            values.flags.writeable = False
            kept = _cache.keep(thread, key, _CachedChunk(values), _idle)
        kept.used = _counter.reads
        kept.served.add(inner)
        if len(kept.served) >= fields and _cache.load(thread) > ALWAYS_KEPT_BYTES:
            _cache.take(thread, key)
        return np.asarray(kept.values[slices(inner)])

    def _partial(self, extent: ByteRange, inner: Index) -> NDArray[Any] | None:
        """One field of several, without decoding the others, where the codec allows."""
        shape = self._selected(self.chunks, inner)
        count = math.prod(shape) * self.dtype.itemsize
        leading = inner[: len(inner) - len(shape)]
        in_order = self.axis_order == tuple(range(len(inner))) and None not in leading
        if not in_order or not PARTIAL_READ_BYTES <= count < self.chunk_bytes:
            return None
        start = int(np.ravel_multi_index([p or 0 for p in inner], self.chunks))
        start *= self.dtype.itemsize
        content = None
        if not extent.codecs and extent.size == self.chunk_bytes:
            content = extent.fetch(start, count)
        elif [codec["id"] for codec in extent.codecs] == ["blosc"]:
            content = blosc_range(extent.fetch, extent.size, self.chunk_bytes, start, count)
        return None if content is None else content.view(self.dtype).reshape(shape)
