"""Objects behind s3://, gs:// and https://, through fsspec."""

import os
import re
from collections.abc import Callable
from functools import cache
from typing import Any
from urllib.parse import unquote, urlsplit

from ..core.errors import InputError, Unreachable
from ..core.public_sources import access_settings
from ..core.redaction import redact
from . import limits

SCHEMES = ("s3", "gs", "https")
PARTIAL, FORBIDDEN, NO_SUCH_RANGE = 206, 403, 416
BUSY = (408, 429, 500, 502, 503, 504)
ATTEMPTS, FIRST_WAIT_SECONDS = 6, 0.5  # each wait is twice the last
_URI = re.compile(r"([A-Za-z][\w+.:-]+)://")


def is_uri(path: str) -> bool:
    """Whether a path begins with a scheme, such as `s3://`."""
    return _URI.match(path) is not None


class RangesIgnored(InputError):
    """The server answers a request for a part of an object with all of it."""


def split_query(path: str) -> tuple[str, str]:
    """A web address up to its `?`, and the rest, which may hold a signature."""
    base, mark, query = path.partition("?") if path.startswith("https://") else (path, "", "")
    return base, mark + query


def display(uri: str) -> str:
    """An address as messages and reports may show it."""
    return str(redact(split_query(uri)[0]))  # in running text, a space would end the query


def check(uri: str) -> None:
    """Raises InputError unless the address is a plain s3://, gs:// or https:// one."""
    if uri.partition("://")[0] not in SCHEMES or "::" in uri.partition("]")[2] + uri.split("[")[0]:
        raise InputError(f"{display(uri)}: only plain s3://, gs:// and https:// addresses are read")
    if can_list(uri) and "@" in uri.split("/")[2]:
        raise InputError(
            f"{uri.partition(':')[0]}://{uri.rpartition('@')[2]}: credentials are not taken from "
            "this kind of address. Put them in the environment or in fsspec's settings."
        )
    if ".." in unquote(uri).split("/"):
        raise InputError(f"{display(uri)}: an address may not contain '..'; write it in full")


def can_list(uri: str) -> bool:
    """Whether an address is on an object store. Web pages may link anywhere, so are not listed."""
    return not uri.startswith("https")


def details(uri: str, anonymous: bool = False, *, probing: bool = False) -> dict[str, Any] | None:
    """Size and entity tag of an object; None for a folder or for what the server says is absent.

    A web server that hides its listing answers 403 for a missing key too. That counts as absent
    only when `probing` for a name that may well not exist, and never where values could be lost.
    """

    def ask(system: Any) -> Any:
        try:
            found = system.info(uri)
        except FileNotFoundError as error:
            cause = error.__cause__
            status = getattr(cause, "status", None)
            is_absent = status == 404 or (status == FORBIDDEN and probing)
            if can_list(uri) or cause is None or is_absent or isinstance(cause, _Folder):
                return None
            raise cause from None  # fsspec reports every HTTP failure as a missing file
        if found["type"] != "file":
            return None
        if probing and found.get("mimetype") == "text/html":
            is_listing = found["size"] is None or split_query(uri)[0].endswith(".zarr")
            if is_listing:
                return None
        if not found["size"] and not can_list(uri):
            from fsspec.asyn import sync

            found["size"] = sync(system.loop, _measure, system, uri)
        return found

    found: dict[str, Any] | None = _request(uri, anonymous, ask)
    return found


async def _measure(system: Any, uri: str) -> int:
    """The size of an object whose server states no length: from a range, or else by counting."""
    session = await system.set_session()
    settings = dict(system.kwargs)
    settings["headers"] = settings.get("headers", {}) | {"Range": "bytes=0-0"}
    async with session.get(system.encode_url(uri), **settings) as response:
        stated = response.headers.get("Content-Range", "").rpartition("/")[2]
        if response.status in (PARTIAL, NO_SUCH_RANGE) and stated.isdigit():
            return int(stated)
        response.raise_for_status()
        is_whole = response.status != PARTIAL
        size = await _count(response) if is_whole else 0
    if not is_whole:
        del settings["headers"]["Range"]
        async with session.get(system.encode_url(uri), **settings) as response:
            response.raise_for_status()
            size = await _count(response)
    return size


async def _count(response: Any) -> int:
    size = 0
    async for block in response.content.iter_any():
        size += len(block)
        if size > limits.CHUNK_BYTES:
            raise InputError(
                f"{display(str(response.url))}: the server states no length for this large file. "
                "Download the file."
            )
    return size


def fetch(uri: str, offset: int, count: int, anonymous: bool = False) -> bytes:
    """`count` bytes, or fewer only where the object ends before them."""

    def ask(system: Any) -> bytes:
        content: bytes = system.cat_file(uri, start=offset, end=offset + count)
        if len(content) > count:
            raise RangesIgnored(
                f"{display(uri)}: the server ignores byte ranges. Download the file."
            )
        if len(content) < count and system.info(uri)["size"] != offset + len(content):
            raise ConnectionError(f"the answer held {len(content):,} of {count:,} bytes")
        return content

    return bytes(_request(uri, anonymous, ask)) if count else b""


def fetch_if_present(uri: str, most: int, anonymous: bool = False) -> bytes:
    """The first bytes of a file that an audit can do without; none if they cannot be had."""
    try:
        return bytes(
            _request(uri, anonymous, lambda system: system.cat_file(uri, start=0, end=most))
        )
    except (InputError, Unreachable):
        return b""


def objects(uri: str, anonymous: bool = False) -> dict[str, dict[str, Any]]:
    """The details of every object under a prefix of an object store, by key."""
    return dict(_request(uri, anonymous, lambda system: system.find(uri, detail=True)))


def children(uri: str, anonymous: bool = False) -> list[str]:
    """Names directly under a prefix."""

    def ask(system: Any) -> Any:
        try:
            return system.ls(uri, detail=False)
        except FileNotFoundError:
            return []

    keys, prefix = _request(uri, anonymous, ask), uri.partition("://")[2] + "/"
    names = {key.removeprefix(prefix).strip("/") for key in keys if key.startswith(prefix)}
    return sorted(names - {"", ".", ".."})


def matches(pattern: str, anonymous: bool = False) -> list[str]:
    """The addresses that match a pattern with wildcards, in order."""
    keys = _request(pattern, anonymous, lambda system: system.glob(pattern))
    return sorted(f"{pattern.partition('://')[0]}://{key}" for key in keys)


def _request(uri: str, anonymous: bool, ask: Callable[[Any], Any]) -> Any:
    import tenacity

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_is_transient),
        wait=tenacity.wait_exponential(FIRST_WAIT_SECONDS),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        reraise=True,
    )
    try:
        access = access_settings(uri, anonymous)
        return retrying(ask, _connect(uri.partition("://")[0], os.getpid(), **access))
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = str(getattr(error, "message", None) or error).replace(uri, display(uri))
        cause = redact(cause)[:200]
        failure = f"{display(uri)}: cannot be fetched ({cause or type(error).__name__})"
        if _is_transient(error):
            raise Unreachable(f"{failure} in {ATTEMPTS} attempts; try again later") from error
        cure = "Check the address and the credentials"
        if can_list(uri):
            cure += "; for a public bucket set the option anonymous"
        elif getattr(error, "status", None) == FORBIDDEN:
            cure += "; if the server also forbids what it lacks, use s3://, gs:// or a local copy"
        raise InputError(f"{failure}. {cure}.") from error


def _is_transient(error: BaseException | None) -> bool:
    """Whether the server or the line failed, and not the request. Clients wrap such errors."""
    import aiohttp
    from botocore import exceptions as s3

    if error is None or isinstance(error, InputError | aiohttp.ClientSSLError | s3.SSLError):
        return False
    status = None
    if isinstance(error, s3.ClientError):
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    elif isinstance(error, aiohttp.ClientResponseError):
        status = error.status
    elif type(error).__module__.startswith("gcsfs"):
        status = getattr(error, "code", None)
    dropped = ConnectionError, TimeoutError, s3.ConnectionError, s3.HTTPClientError
    cut = aiohttp.ClientConnectionError, aiohttp.ClientPayloadError, s3.IncompleteReadError
    return status in BUSY or isinstance(error, dropped + cut) or _is_transient(error.__cause__)


@cache
def _connect(scheme: str, process: int, **access: Any) -> Any:
    """The fsspec client of this process, since an event loop does not survive a fork."""
    import fsspec

    kind = fsspec.get_filesystem_class(scheme)
    settings: dict[str, Any] = {"use_listings_cache": False, "skip_instance_cache": True}
    if scheme == "https":
        own = fsspec.config.apply_config(kind, {}).get("client_kwargs", {})
        # A range of a compressed answer is no range of the file.
        headers = dict(own.get("headers") or {}) | {"Accept-Encoding": "identity"}
        client = own | {"raise_for_status": _accept, "headers": headers}
        settings |= {"allow_redirects": False, "client_kwargs": client}
    return kind(**settings, **access)


class _Folder(Exception):
    """The server redirects to the same address with a trailing slash."""


async def _accept(response: Any) -> None:
    """Refuses redirects, and answers that hold another part of the file than was asked for."""
    asked = re.match(r"bytes=(\d+)-", response.request_info.headers.get("Range", ""))
    given = re.match(r"bytes (\d+)-", response.headers.get("Content-Range", ""))
    if asked and response.status < 300:
        first = int(given[1]) if given else None if response.status == PARTIAL else 0
        if first not in (None, int(asked[1])):
            raise RangesIgnored(
                f"{display(str(response.url))}: the server ignores byte ranges. Download the file."
            )
    if 300 <= response.status < 400:
        if urlsplit(response.headers.get("Location", "")).path == f"{response.url.raw_path}/":
            raise _Folder
        raise InputError(
            f"{display(str(response.url))}: redirects elsewhere, which is not followed. "
            "Give the final address."
        )
