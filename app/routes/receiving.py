"""Writes request bodies to disk, at constant memory and off the event loop."""

import asyncio
import re
import shutil
import unicodedata
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, TypeVar

import xxhash
from fastapi import Request
from pydantic import BaseModel, ValidationError
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.concurrency import run_in_threadpool

from wxaudit.physics.core import options_file

from .. import errors
from ..bodies import MOST_FILES
from ..gate import JSON_LIMIT_BYTES
from ..problems import DISK_FULL, Refusal
from ..settings import ServiceSettings
from ..store import datasets, garbage
from ..store.folders import work_folder
from ..store.tables import StoredDataset, new_id
from .common import Caller

Body = TypeVar("Body", bound=BaseModel)

BLOCK_BYTES = 2**20
STALL_SECONDS = 30
LONGEST_NAME_BYTES = 200
BINARY = {"type": "string", "format": "binary"}
FILES = {"type": "array", "items": BINARY}


def safe_name(given: str | None) -> str:
    """A base name that is no path, glob, option or hidden file, and keeps its extension."""
    base = re.split(r"[/\\]", unicodedata.normalize("NFC", given or ""))[-1]
    plain = re.sub(r"[^\w.+=,@() -]", "_", base)
    ending = plain.encode()[-LONGEST_NAME_BYTES:].decode(errors="ignore")
    return ending.lstrip(".- ").rstrip() or "upload"


def media_type(request: Request) -> str:
    """The request's content type, in lower case and without its parameters."""
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def refuse_repeated_keys(request: Request) -> None:
    """Refuses a JSON body that gives a key twice."""
    if media_type(request).endswith("json"):
        try:
            options_file.parse_json(await request.body())
        except options_file.RepeatedKey as error:
            raise Refusal("invalid_request", f"body: {error}") from None
        except (ValueError, RecursionError):
            return  # the route says what is wrong with it


def parse_json(model: type[Body], text: bytes | str) -> Body:
    """A JSON body as a model. Raises Refusal if it is not valid."""
    try:
        return model.model_validate_json(text)
    except ValidationError as error:
        raise errors.invalid(error.errors()) from None


def require_space(settings: ServiceSettings, size: int) -> None:
    """Refuses an upload that is over the limit, or that would take the last of the disk."""
    if size > settings.max_upload_bytes:
        raise Refusal(
            "too_large",
            f"An upload may have {settings.max_upload_bytes} bytes (WXAUDIT_MAX_UPLOAD_BYTES). "
            "Name a larger dataset by path or URI.",
        )
    if shutil.disk_usage(settings.spool_dir).free - size < settings.min_free_bytes:
        raise Refusal("resource_limit", DISK_FULL)


def declared_size(request: Request) -> int:
    """The body's Content-Length in bytes; 0 if it states none."""
    return int(request.headers.get("content-length", 0))


async def receive_body(
    request: Request, settings: ServiceSettings, write: Callable[[bytes], object]
) -> None:
    """Passes the body to `write` in blocks: all that arrived, even if the connection breaks."""

    def write_block(block: bytes) -> None:
        require_space(settings, len(block))
        write(block)

    chunks, held = request.stream(), bytearray()
    try:
        while True:
            async with asyncio.timeout(STALL_SECONDS):
                chunk = await anext(chunks, b"")
            if not chunk:
                return
            held += chunk
            if len(held) >= BLOCK_BYTES:
                block, held = bytes(held), bytearray()
                await run_in_threadpool(write_block, block)
    except TimeoutError:
        raise Refusal("stalled", f"Nothing arrived for {STALL_SECONDS} seconds.") from None
    finally:
        if held:
            await run_in_threadpool(write_block, bytes(held))


@dataclass
class SpooledFile:
    """One received file: its safe name, where it lies for now, and its size in bytes."""

    name: str
    path: Path
    size: int = 0


@dataclass
class Spool:
    """The files and text fields of one request."""

    folder: Path
    files: list[SpooledFile] = field(default_factory=list)
    fields: dict[str, bytearray] = field(default_factory=dict)
    _hash: xxhash.xxh3_128 = field(default_factory=xxhash.xxh3_128)
    _open: BinaryIO | None = None

    def begin_file(self, name: str | None) -> None:
        """Closes the current file and starts the next."""
        self.close()
        if len(self.files) == MOST_FILES:
            raise Refusal("too_large", f"Send at most {MOST_FILES} files, or one archive of them.")
        self.files.append(SpooledFile(safe_name(name), self.folder / str(len(self.files))))
        self._open = self.files[-1].path.open("wb")

    def write(self, block: bytes) -> None:
        """Appends bytes to the current file."""
        assert self._open
        self._open.write(block)
        self._hash.update(block)
        self.files[-1].size += len(block)

    def close(self) -> None:
        """Closes the current file, if there is one."""
        file, self._open = self._open, None
        if file:
            file.close()

    @property
    def fingerprint(self) -> object:
        """The files' hash, names and sizes, by which a repeated request is known."""
        return [self._hash.hexdigest(), [(file.name, file.size) for file in self.files]]


class _Parts:
    """Sends each part of a multipart body to the spool as it is parsed."""

    def __init__(self, spool: Spool, content_type: str) -> None:
        self.spool = spool
        self.is_complete = False
        self._header = bytearray()
        self._value = bytearray()
        self._disposition: dict[bytes, bytes] = {}
        self._field: bytearray | None = None
        self._text_bytes = 0
        boundary = parse_options_header(content_type)[1].get(b"boundary")
        if not boundary:
            raise Refusal("bad_request", "The multipart Content-Type names no boundary.")
        self.parser = MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: self._header.extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._value.extend(data[start:end]),
                "on_header_end": self._end_header,
                "on_headers_finished": self._begin_part,
                "on_part_data": lambda data, start, end: self._write(data[start:end]),
                "on_end": self._end,
            },
        )

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = parse_options_header(bytes(self._value))[1]
        self._header.clear()
        self._value.clear()

    def _begin_part(self) -> None:
        given = {key: value.decode(errors="replace") for key, value in self._disposition.items()}
        name, self._disposition, self._field = given.get(b"name", ""), {}, None
        if name == "file":
            self.spool.begin_file(given.get(b"filename"))
        elif name in self.spool.fields or len(self.spool.fields) > 20:
            raise Refusal("invalid_request", f"Unexpected part {name!r}; name each file 'file'.")
        else:
            self._field = self.spool.fields[name] = bytearray()

    def _write(self, block: bytes) -> None:
        if self._field is None:
            self.spool.write(block)
            return
        self._text_bytes += len(block)
        if self._text_bytes > JSON_LIMIT_BYTES:
            raise Refusal("too_large", "A text part is too large; name each file's part 'file'.")
        self._field.extend(block)

    def _end(self) -> None:
        self.is_complete = True


async def _receive_parts(request: Request, settings: ServiceSettings, spool: Spool) -> None:
    try:
        parts = _Parts(spool, request.headers["content-type"])
        await receive_body(request, settings, parts.parser.write)
    except FormParserError as error:
        raise Refusal("bad_request", f"The multipart body is malformed: {error}") from None
    if not parts.is_complete:
        raise Refusal("bad_request", "The multipart body ends before its closing boundary.")
    if not spool.files:
        raise Refusal("invalid_request", "Send each file as a part named 'file'.")


@asynccontextmanager
async def spooled(
    request: Request, settings: ServiceSettings, name: str | None
) -> AsyncIterator[Spool]:
    """Receives a multipart body, or a raw one as the file `name`, into a temporary folder."""
    require_space(settings, declared_size(request))
    request.state.body_limit = settings.max_upload_bytes
    spool = Spool(work_folder(settings.spool_dir, new_id()))
    spool.folder.mkdir()
    try:
        if media_type(request) == "multipart/form-data":
            await _receive_parts(request, settings, spool)
        else:
            spool.begin_file(name)
            await receive_body(request, settings, spool.write)
        spool.close()
        yield spool
    finally:
        await run_in_threadpool(shutil.rmtree, spool.folder, ignore_errors=True)
        spool.close()


@contextmanager
def stored(
    caller: Caller, groups: Sequence[Sequence[SpooledFile]]
) -> Iterator[list[StoredDataset]]:
    """A dataset for each group of files. Those that the caller does not add are removed again."""
    made = [
        datasets.of_files(caller.team, [{"name": file.name, "size": file.size} for file in group])
        for group in groups
    ]
    with garbage.provisional(caller.service, [dataset.prefix for dataset in made]):
        for dataset, group in zip(made, groups, strict=True):
            for index, file in enumerate(group):
                caller.service.storage.put(file.path, dataset.key(index))
        yield made
