"""Sends files by tus 1.0, resuming where an earlier attempt or an earlier process stopped."""

import base64
import hashlib
import os
import platform
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO

from wxaudit.connection import Connection, ServiceError, TransientError
from wxaudit.physics.audit.request import Progress
from wxaudit.physics.core.errors import InputError
from wxaudit.physics.formats.containers import COMPANION
from wxaudit.physics.formats.sources import Found, find, store_files

TUS = {"Tus-Resumable": "1.0.0"}
CHUNK_BYTES = 32 * 2**20
BLOCK_BYTES = 2**20


def _version(file: BinaryIO) -> tuple[int, ...]:
    """What changes when a file is written.

    A copy can keep its size and mtime, but not its ctime.
    """
    status = os.fstat(file.fileno())
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _digest(identity: object) -> str:
    return hashlib.sha256(ascii(identity).encode()).hexdigest()


def _offset(connection: Connection, id: str) -> int:
    return int(connection.once("HEAD", f"/v1/uploads/{id}", headers=TUS).headers["upload-offset"])


def _begin(
    connection: Connection, file: BinaryIO, name: str, size: int, dataset_digest: str
) -> tuple[str, int]:
    """The upload's id and offset. The service remembers it by a key made from the file."""
    encoded = base64.b64encode(os.fsencode(name)).decode()
    headers = TUS | {"Upload-Length": str(size), "Upload-Metadata": f"filename {encoded}"}
    identity = platform.node(), os.path.realpath(file.name), name, _version(file), dataset_digest
    keyed = headers | {"Idempotency-Key": _digest(identity)}
    id = connection.json("POST", "/v1/uploads", headers=keyed)["id"]
    try:
        offset = connection.persist(partial(_offset, connection, id))
        if offset == size:
            connection.request("GET", f"/v1/datasets/{id}")
    except ServiceError as error:
        if error.status != 404:
            raise
        # The earlier upload has expired, or its dataset was deleted.
        return connection.json("POST", "/v1/uploads", headers=headers)["id"], 0
    return id, offset


def _send(
    connection: Connection,
    file: BinaryIO,
    name: str,
    dataset_digest: str,
    sent: Callable[[int], None],
) -> str:
    """Uploads one file and gives its id. `dataset_digest` stands for the dataset that it is in."""
    version = _version(file)
    size = version[1]
    if not size:
        raise InputError(f"{name}: the file is empty. Copy or write it again.")
    id, offset = _begin(connection, file, os.path.basename(name), size, dataset_digest)
    is_sure = True

    def blocks(start: int, end: int) -> Iterator[bytes]:
        for position in range(start, end, BLOCK_BYTES):
            file.seek(position)
            block = file.read(min(BLOCK_BYTES, end - position))
            if _version(file) != version:
                raise InputError(f"{name}: changed while it was sent. Submit it once it is whole.")
            yield block
            sent(position + len(block))

    def advance() -> int:
        nonlocal is_sure
        if not is_sure and (held := _offset(connection, id)) != offset:
            is_sure = True
            return held
        is_sure, end = False, min(offset + CHUNK_BYTES, size)
        headers = TUS | {
            "Content-Type": "application/offset+octet-stream",
            "Content-Length": str(end - offset),
            "Upload-Offset": str(offset),
        }
        try:
            connection.once(
                "PATCH", f"/v1/uploads/{id}", headers=headers, content=blocks(offset, end)
            )
        except ServiceError as error:
            if error.status == 409:  # another process is sending the same file
                raise TransientError(str(error), error.code, error.status) from None
            raise
        is_sure = True
        return end

    while offset < size:
        offset = connection.persist(advance)
    sent(size)
    return id


def _pack(items: Sequence[Found], path: Path) -> None:
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
        for item in items:
            for file in store_files(item.location) if item.is_store else [item.location]:
                archive.write(file.path, file.name)


def _files(paths: Sequence[str], scratch: Path) -> dict[str, str]:
    """What to send, by name. Zarr stores travel in an archive."""
    found = [item for item in find(paths) if isinstance(item, Found)]
    # In an archive, as in a folder, the service passes over notes and index files.
    packed = [
        item
        for item in found
        if item.is_store or (not item.was_named and COMPANION.search(item.location.name))
    ]
    files = {item.location.name: item.location.path for item in found if item not in packed}
    if packed:
        _pack(packed, archive := scratch / "packed.zip")
        files[f"{os.path.basename(packed[0].location.name)}.zip"] = str(archive)
    return files


def _send_all(connection: Connection, files: dict[str, str], progress: Progress) -> str:
    sizes = [os.path.getsize(path) for path in files.values()]
    total, dataset_digest, ids = sum(sizes), _digest(list(files)), []

    def report(name: str, before: int, sent: int) -> None:
        progress(f"uploading {name}", (before + sent) / total)

    for (name, path), before in zip(files.items(), accumulate(sizes, initial=0), strict=False):
        with open(path, "rb") as file:
            ids.append(_send(connection, file, name, dataset_digest, partial(report, name, before)))
    if len(ids) == 1:
        return ids[0]
    whole = str(connection.json("POST", "/v1/datasets", json={"parts": ids})["id"])
    for part in ids:
        with suppress(ServiceError):  # retention removes what is left
            connection.once("DELETE", f"/v1/datasets/{part}")
    return whole


def upload(connection: Connection, paths: Sequence[str], progress: Progress) -> str:
    """The id of the dataset that the files, folders and patterns make together."""
    with tempfile.TemporaryDirectory(prefix="wxaudit-") as scratch:
        try:
            files = _files(paths, Path(scratch))
            try:
                return _send_all(connection, files, progress)
            except ServiceError as error:
                if error.code != "not_found":
                    raise
                # Another process sent the same files, joined them and removed the parts.
                return _send_all(connection, files, progress)
        except (PermissionError, FileNotFoundError) as error:
            raise InputError(f"{error.filename}: cannot be read ({error.strerror}).") from None
