"""Where uploaded files and audit outputs are kept: a folder, or S3."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Protocol

S3_PART_BYTES = 16 * 2**20


class Storage(Protocol):
    """A place that keeps files under keys such as `audits/ID/1/report.json`."""

    def locate(self, key: str) -> str:
        """The path or URI at which a reader finds the file."""

    def put(self, source: Path, key: str) -> None:
        """Stores a finished file durably. The source stays."""

    def copy(self, source_key: str, key: str) -> None:
        """Stores a copy of one key's file under another key."""

    def open(self, key: str) -> BinaryIO:
        """Opens a stored file for reading."""

    def remove(self, prefix: str) -> None:
        """Removes every file under a prefix, if there are any."""

    def check(self) -> None:
        """Raises if the storage cannot be used."""


def open_storage(url: str) -> Storage:
    """The storage in a folder, or at an s3:// address."""
    return S3Storage(url) if url.startswith("s3://") else FolderStorage(Path(url).resolve())


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class FolderStorage:
    """A Storage in a folder, which links files instead of copying them where it can."""

    def __init__(self, root: Path) -> None:
        self._root = root
        root.mkdir(parents=True, exist_ok=True)

    def locate(self, key: str) -> str:
        return str(self._root / key)

    def put(self, source: Path, key: str) -> None:
        target = self._root / key
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        try:
            os.link(source, target)
        except OSError:
            shutil.copyfile(source, target)
        _sync(target)
        _sync(target.parent)

    def copy(self, source_key: str, key: str) -> None:
        self.put(self._root / source_key, key)

    def open(self, key: str) -> BinaryIO:
        return (self._root / key).open("rb")

    def remove(self, prefix: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._root / prefix)

    def check(self) -> None:
        if not os.access(self._root, os.W_OK):
            raise PermissionError(f"cannot write to {self._root}")


class S3Storage:
    """A Storage on S3. Credentials and endpoint come from the usual AWS_* variables."""

    def __init__(self, url: str) -> None:
        import s3fs

        self._root = url.rstrip("/")
        self._s3 = s3fs.S3FileSystem(use_listings_cache=False)

    def locate(self, key: str) -> str:
        return f"{self._root}/{key}"

    def put(self, source: Path, key: str) -> None:
        # S3 takes at most 10,000 parts; each part in flight is held in memory.
        part = max(S3_PART_BYTES, source.stat().st_size // 9000)
        self._s3.put_file(str(source), self.locate(key), chunksize=part, max_concurrency=2)

    def copy(self, source_key: str, key: str) -> None:
        self._s3.cp_file(self.locate(source_key), self.locate(key))

    def open(self, key: str) -> BinaryIO:
        file: BinaryIO = self._s3.open(self.locate(key), block_size=S3_PART_BYTES // 2)
        return file

    def remove(self, prefix: str) -> None:
        if keys := self._s3.find(self.locate(prefix)):
            self._s3.rm(keys)

    def check(self) -> None:
        self._s3.call_s3("head_bucket", Bucket=self._s3.split_path(self._root)[0])
