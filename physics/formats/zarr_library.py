"""Reads a Zarr array through the zarr library, for layouts that have no faster path here."""

import asyncio
from typing import Any, NoReturn

import numpy as np
import zarr
from numpy.typing import NDArray
from zarr.abc.store import ByteRequest, OffsetByteRequest, RangeByteRequest, Store
from zarr.core.buffer import Buffer, BufferPrototype
from zarr.storage import StorePath

from . import limits
from .damage import Unsupported
from .labelled import Index, slices
from .storage import Location


def open_array(folder: Location, metadata: dict[str, Any]) -> Any:
    """Opens an array with the zarr library, from metadata whose codecs were checked."""
    try:
        return zarr.Array.from_dict(StorePath(_Chunks(folder)), metadata)
    except (KeyError, ValueError, TypeError, NotImplementedError, ImportError) as error:
        raise Unsupported(
            f"the installed zarr library does not support the layout of {folder.name} ({error}). "
            "Write it with a plain chunk grid and Blosc or Zstandard."
        ) from error


def read_array(folder: Location, metadata: dict[str, Any], index: Index) -> NDArray[Any]:
    """Reads a selection of an array with the zarr library."""
    values = np.array(open_array(folder, metadata)[slices(index)])
    return values.astype(object) if values.dtype.kind == "T" else values


class _Chunks(Store):
    """The files under one array's folder, reached as every other file is."""

    supports_writes = supports_deletes = supports_listing = False

    def __init__(self, folder: Location) -> None:
        super().__init__(read_only=True)
        self._folder = folder

    def __eq__(self, other: object) -> bool:
        return self is other

    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        file = self._folder.child(key)
        if (size := await asyncio.to_thread(file.size)) is None:
            return None
        start, end = 0, size
        if isinstance(byte_range, RangeByteRequest):
            start, end = byte_range.start, byte_range.end
        elif isinstance(byte_range, OffsetByteRequest):
            start = byte_range.offset
        elif byte_range is not None:
            start = max(size - byte_range.suffix, 0)
        limits.check(file.name, "bytes", end - start, 2 * limits.CHUNK_BYTES)
        content = await asyncio.to_thread(file.read, start, end - start)
        return prototype.buffer.from_bytes(content.tobytes())

    def _unused(self, *_: Any) -> NoReturn:
        raise NotImplementedError("reading an array needs only `get`")

    get_partial_values = exists = set = delete = list = list_prefix = list_dir = _unused  # type: ignore[assignment]
