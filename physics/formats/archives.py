"""Unpacking of zip, tar, gzip, bzip2 and xz files, within limits and within one folder."""

import bz2
import gzip
import lzma
import os
import shutil
import stat
import tarfile
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ..core.errors import InputError
from . import limits
from .damage import damaged, parsing
from .storage import Location

STREAMS: dict[str, Callable[[IO[bytes]], Any]] = {
    "gzip": gzip.open,
    "bzip2": bz2.open,
    "xz": lzma.open,
}
BLOCK = 2**20


class Unpacker:
    """Unpacks a dataset's archives under `scratch`, with one count of members and bytes."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._members = 0
        self._packed = 0
        self._unpacked = 0

    def unpack(self, archive: Location, kind: str) -> Location:
        """The folder that an archive became, or the file that a compressed file became."""
        self._scratch.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix="unpacked-", dir=self._scratch))
        if not Path(archive.path).is_relative_to(self._scratch) or not self._packed:
            self._packed += archive.size() or 0
        with archive.open() as file, parsing(archive.name, f"the {kind} archive"):
            if kind == "zip":
                self._unzip(archive.name, file, folder)
                return Location(str(folder), archive.name)
            stream = STREAMS[kind](file) if kind in STREAMS else file
            is_tar = stream.read(262)[257:] == b"ustar"
            stream.seek(0)
            if is_tar:
                self._untar(archive.name, stream, folder)
                return Location(str(folder), archive.name)
            self._write(archive.name, stream, folder / "content")
            return Location(str(folder / "content"), archive.name)

    def _unzip(self, name: str, file: IO[bytes], folder: Path) -> None:
        with zipfile.ZipFile(file) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            limits.check(name, "members", self._members + len(entries), limits.FILES)
            self._check_size(name, sum(entry.file_size for entry in entries), folder)
            targets = [self._target(name, entry.filename, folder) for entry in entries]
            for entry, target in zip(entries, targets, strict=True):
                if stat.S_ISLNK(entry.external_attr >> 16):
                    raise _not_plain(name, entry.filename)
                if entry.flag_bits & 1:
                    raise InputError(f"{name}: is encrypted. Pack it without a password.")
                with archive.open(entry) as member:
                    self._write(name, member, target)

    def _untar(self, name: str, stream: IO[bytes], folder: Path) -> None:
        with tarfile.open(fileobj=_BoundedReads(stream), mode="r:") as archive:  # type: ignore[call-overload]
            for entry in archive:
                target = self._target(name, entry.name, folder)
                if entry.isdir():
                    continue
                if not entry.isreg():
                    raise _not_plain(name, entry.name)
                self._check_size(name, entry.size, folder)
                self._write(name, archive.extractfile(entry), target)
            # tarfile takes a cut or corrupt header for the end of the archive.
            stream.seek(archive.offset)
            if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise damaged(name, "the tar archive is truncated or has a corrupt header")
            stream.read(BLOCK)  # reaches the checksum of a compressed stream

    def _target(self, name: str, member: str, folder: Path) -> Path:
        self._members += 1
        limits.check(name, "members", self._members, limits.FILES)
        path = PurePosixPath(member.replace("\\", "/"))
        target = folder.joinpath(*path.parts)
        if path.is_absolute() or ".." in path.parts or not target.is_relative_to(folder):
            raise InputError(
                f"{name}: the member {member!r} would be written outside the archive's folder. "
                "Pack it again with relative paths."
            )
        return target

    def _check_size(self, name: str, size: int, folder: Path) -> None:
        allowed = max(limits.SMALL_BYTES, limits.EXPANSION * self._packed)
        total = self._unpacked + size
        limits.check(name, "unpacked bytes", total, min(allowed, limits.UNPACKED_BYTES))
        if size > shutil.disk_usage(folder).free:
            raise InputError(f"{name}: there is no room to unpack it. Free some temporary space.")

    def _write(self, name: str, source: IO[bytes], target: Path) -> None:
        os.makedirs(target.parent, exist_ok=True)
        with open(target, "wb") as file:
            while block := source.read(BLOCK):
                self._check_size(name, len(block), target.parent)
                self._unpacked += file.write(block)


class _BoundedReads:
    """A stream that refuses huge reads, since tarfile reads a header at any declared size."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.seek, self.tell = stream.seek, stream.tell

    def seekable(self) -> bool:
        return True

    def read(self, count: int) -> bytes:
        if not 0 <= count <= limits.METADATA_BYTES:
            raise ValueError("a header is too long")
        return self._stream.read(count)


def _not_plain(name: str, member: str) -> InputError:
    return InputError(
        f"{name}: the member {member!r} is a link or a device, which is not followed. "
        "Pack the file itself."
    )
