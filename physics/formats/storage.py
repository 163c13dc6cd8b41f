"""Byte ranges of local and remote files."""

import io
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError
from . import remote
from .damage import truncated

Bytes = NDArray[np.uint8]
Span = tuple[int, int]  # offset and length
Read = Callable[[int, int], bytes]  # from an offset, so many bytes
REMOTE_BLOCK = 2**16


@dataclass(frozen=True)
class Location:
    """A file or folder, and what to call it in messages."""

    path: str = field(repr=False)  # it may carry a signature
    name: str
    anonymous: bool = False  # reached without credentials

    @property
    def is_remote(self) -> bool:
        return remote.is_uri(self.path)

    def child(self, key: str) -> "Location":
        """The location of a name within this folder or store."""
        path, query = remote.split_query(self.path)
        return Location(f"{path}/{key}{query}", f"{self.name}/{key}", self.anonymous)

    def size(self, *, probing: bool = False) -> int | None:
        """The size in bytes; None if there is no such file. See `remote.details` for `probing`."""
        if self.is_remote:
            details = remote.details(self.path, self.anonymous, probing=probing)
            return None if details is None else int(details["size"])
        return os.path.getsize(self.path) if os.path.isfile(self.path) else None

    def open(self) -> IO[bytes]:
        """Opens the file for reading bytes."""
        if self.is_remote:
            return io.BufferedReader(_RemoteFile(self), REMOTE_BLOCK)
        try:
            return open(self.path, "rb")
        except OSError as error:
            raise InputError(
                f"{self.name}: cannot be opened ({error.strerror}). Check the path and its rights."
            ) from error

    def read(self, offset: int, count: int) -> Bytes:
        """Exactly `count` bytes, in a new array."""
        if self.is_remote:
            content = remote.fetch(self.path, offset, count, self.anonymous)
            buffer = np.frombuffer(content, np.uint8).copy()
            got = buffer.size
        else:
            # Opening costs microseconds, and leaves no handle to share between threads.
            with self.open() as file:
                size = file.seek(0, os.SEEK_END)
                if offset + count > size:
                    raise truncated(self.name, size, offset + count)
                buffer = np.empty(count, np.uint8)
                file.seek(offset)
                got = file.readinto(buffer)  # type: ignore[attr-defined]
        if got != count:
            raise truncated(self.name, offset + got, offset + count)
        return buffer


class _RemoteFile(io.RawIOBase):
    def __init__(self, location: Location) -> None:
        self._location = location
        self._size = location.size() or 0
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        count = min(len(buffer), self._size - self._position)
        if count <= 0:
            return 0
        memoryview(buffer)[:count] = self._location.read(self._position, count).data
        self._position += count
        return count
