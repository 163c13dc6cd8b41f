"""Sends stored files to the caller, at constant memory, and compressed where that pays."""

import re
import zlib
from collections.abc import Iterator
from typing import BinaryIO
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from .receiving import BLOCK_BYTES

TEXTS = ("application/json", "text/csv", "text/html")
GZIP_WINDOW = 16 + zlib.MAX_WBITS
QUICK_LEVEL = 3
LONGEST_STEM, ID_ENDING = 60, 6
DATA_ENDINGS = re.compile(r"(\.(nc4?|cdf|grib?[12]?|grb2?|zarr|zip|json|gz|tar))+(?= |$)", re.I)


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


def named(subject: str, id: str, output: str) -> dict[str, str]:
    """The header that names a download, as in `bris_2025010100-3fa9c1-results.csv`."""
    base = DATA_ENDINGS.sub("", subject.rstrip("/").rpartition("://")[2])
    stem = re.sub(r"[^\w-]+", "_", base)[-LONGEST_STEM:].strip("_-")
    name = "-".join(filter(None, (stem, id[-ID_ENDING:], output)))
    plain = re.sub(r"[^ -~]", "_", name)
    how = "inline" if output.endswith((".html", ".json")) else "attachment"
    return {"content-disposition": f"{how}; filename=\"{plain}\"; filename*=UTF-8''{quote(name)}"}


def send_blocks(
    request: Request, blocks: Iterator[bytes], kind: str, headers: dict[str, str]
) -> Response:
    """A response that streams blocks. Text is gzipped if the caller accepts that."""
    headers = headers | {"vary": "Accept-Encoding"}
    if kind in TEXTS and _accepts_gzip(request):
        blocks, headers["content-encoding"] = _compressed(blocks), "gzip"
        headers.pop("content-length", None)
    return StreamingResponse(blocks, media_type=kind, headers=headers)


def send_file(request: Request, file: BinaryIO, kind: str, headers: dict[str, str]) -> Response:
    """A response that streams a file and closes it."""
    length = {"content-length": str(file.seek(0, 2))}
    file.seek(0)
    return send_blocks(request, _blocks(file), kind, headers | length)
