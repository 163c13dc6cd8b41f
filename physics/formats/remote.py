"""Objects behind s3://, gs:// and https://, through fsspec."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from urllib.parse import unquote

from wxaudit.physics.core.errors import InputError

SCHEMES = ("s3", "gs", "https")
_URI = re.compile(r"([A-Za-z][\w+.:-]+)://")


def is_uri(path: str) -> bool:
    return _URI.match(path) is not None


def display(uri: str) -> str:
    """Without the password or signature that an address may carry."""
    if not uri.startswith("http"):
        return uri
    return re.sub(r"//[^/]*@", "//", uri.partition("?")[0])


def check(uri: str) -> None:
    if uri.partition("://")[0] not in SCHEMES or "::" in uri.partition("]")[2] + uri.split("[")[0]:
        raise InputError(f"{display(uri)}: only plain s3://, gs:// and https:// addresses are read")
    if ".." in unquote(uri).split("/"):
        raise InputError(f"{display(uri)}: an address may not contain '..'; write it in full")


def can_list(uri: str) -> bool:
    """Links on a web page may lead anywhere, so only object stores are listed."""
    return not uri.startswith("https")


def details(uri: str) -> dict[str, Any] | None:
    """Size and entity tag of an object; None for a folder or for nothing."""
    with _reaching(uri):
        try:
            found: dict[str, Any] = _filesystem(uri).info(uri)
        except FileNotFoundError as error:
            cause = error.__cause__
            if can_list(uri) or cause is None or getattr(cause, "status", None) == 404:
                return None
            raise cause from None  # fsspec reports every HTTP failure as a missing file
    return found if found["type"] == "file" and found["size"] is not None else None


def fetch(uri: str, offset: int, count: int) -> bytes:
    if count == 0:
        return b""
    with _reaching(uri):
        content: bytes = _filesystem(uri).cat_file(uri, start=offset, end=offset + count)
    if len(content) > count:
        raise InputError(f"{display(uri)}: the server ignores byte ranges. Download the file.")
    return content


def children(uri: str) -> list[str]:
    """Names directly under a prefix."""
    with _reaching(uri):
        try:
            keys = _filesystem(uri).ls(uri, detail=False)
        except FileNotFoundError:
            return []
    prefix = uri.partition("://")[2] + "/"
    names = {key.removeprefix(prefix).strip("/") for key in keys if key.startswith(prefix)}
    return sorted(names - {"", ".", ".."})


def matches(pattern: str) -> list[str]:
    with _reaching(pattern):
        keys = _filesystem(pattern).glob(pattern)
    return sorted(f"{pattern.partition('://')[0]}://{key}" for key in keys)


@contextmanager
def _reaching(uri: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = str(getattr(error, "message", None) or error).replace(uri, display(uri))[:200]
        raise InputError(
            f"{display(uri)}: cannot be fetched ({cause or type(error).__name__}). "
            "Check the address and the credentials."
        ) from error


def _filesystem(uri: str) -> Any:
    return _connect(uri.partition("://")[0], os.getpid())


@cache
def _connect(scheme: str, process: int) -> Any:
    """One for each process, since an event loop does not survive a fork."""
    import fsspec

    settings: dict[str, Any] = {"use_listings_cache": False, "skip_instance_cache": True}
    if scheme == "https":
        settings |= {"allow_redirects": False, "client_kwargs": {"raise_for_status": _accept}}
    return fsspec.filesystem(scheme, **settings)


async def _accept(response: Any) -> None:
    if 300 <= response.status < 400:
        raise InputError(
            f"{display(str(response.url))}: redirects elsewhere, which is not followed. "
            "Give the final address."
        )
