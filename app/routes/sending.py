"""Sends stored files to the caller, at constant memory, and compressed where that pays."""

import re
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from .receiving import BLOCK_BYTES

TEXTS = ("application/json", "text/csv", "text/html")
GZIP_WINDOW = 16 + zlib.MAX_WBITS
QUICK_LEVEL = 3


def _accepts_gzip(request: Request) -> bool:
    offers = request.headers.get("accept-encoding", "").lower().replace(" ", "").split(",")
    weights = dict(offer.partition(";")[::2] for offer in offers)
    return not re.fullmatch(r"q=0(\.0*)?", weights.get("gzip", weights.get("*", "q=0")))


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while block := file.read(BLOCK_BYTES):
            yield block


def _compressed(blocks: Iterator[bytes]) -> Iterator[bytes]:
    packer = zlib.compressobj(QUICK_LEVEL, wbits=GZIP_WINDOW)
    yield from map(packer.compress, blocks)
    yield packer.flush()


def send_file(request: Request, file: BinaryIO, kind: str, headers: dict[str, str]) -> Response:
    """A response that streams a file and closes it. Text is gzipped if the caller accepts that."""
    blocks, headers = _blocks(file), headers | {"vary": "Accept-Encoding"}
    if kind in TEXTS and _accepts_gzip(request):
        blocks, headers["content-encoding"] = _compressed(blocks), "gzip"
    else:
        headers["content-length"] = str(file.seek(0, 2))
        file.seek(0)
    return StreamingResponse(blocks, media_type=kind, headers=headers)
