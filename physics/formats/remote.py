"""Objects behind s3://, gs:// and https://, through fsspec."""

import os
import re
from collections.abc import Callable
from functools import cache
from typing import Any
from urllib.parse import unquote, urlsplit

from wxaudit.physics.core.errors import InputError, Unreachable
from wxaudit.physics.core.public_sources import access_settings

SCHEMES = ("s3", "gs", "https")
BUSY = (408, 429, 500, 502, 503, 504)
ATTEMPTS, FIRST_WAIT_SECONDS = 6, 0.5  # each wait is twice the last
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


def details(uri: str, anonymous: bool = False, *, strict: bool = False) -> dict[str, Any] | None:
    """Size and entity tag of an object; None for a folder or for nothing.

    A web server that hides its listing answers 403 for a missing key, so only `strict` reports it.
    """

    def ask(system: Any) -> Any:
        try:
            return system.info(uri)
        except FileNotFoundError as error:
            cause = error.__cause__
            status = getattr(cause, "status", None)
            is_absent = status == 404 or (status == 403 and not strict)
            if can_list(uri) or cause is None or is_absent or isinstance(cause, _Folder):
                return None
            raise cause from None  # fsspec reports every HTTP failure as a missing file

    found: dict[str, Any] | None = _request(uri, anonymous, ask)
    if found is None or found["type"] != "file" or found["size"] is None:
        return None
    is_listing = found.get("mimetype") == "text/html" and uri.endswith(".zarr")
    return None if is_listing else found


def fetch(uri: str, offset: int, count: int, anonymous: bool = False) -> bytes:
    if count == 0:
        return b""
    content: bytes = _request(
        uri, anonymous, lambda system: system.cat_file(uri, start=offset, end=offset + count)
    )
    if len(content) > count:
        raise InputError(f"{display(uri)}: the server ignores byte ranges. Download the file.")
    return content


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
    keys = _request(pattern, anonymous, lambda system: system.glob(pattern))
    return sorted(f"{pattern.partition('://')[0]}://{key}" for key in keys)


def _request(uri: str, anonymous: bool, ask: Callable[[Any], Any]) -> Any:
    import tenacity

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_may_pass),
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
        cause = str(getattr(error, "message", None) or error).replace(uri, display(uri))[:200]
        failure = f"{display(uri)}: cannot be fetched ({cause or type(error).__name__})"
        if _may_pass(error):
            raise Unreachable(f"{failure} in {ATTEMPTS} attempts; try again later") from error
        public = "; for a public bucket set the option anonymous" if can_list(uri) else ""
        raise InputError(f"{failure}. Check the address and the credentials{public}.") from error


def _may_pass(error: BaseException | None) -> bool:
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
    return status in BUSY or isinstance(error, dropped + cut) or _may_pass(error.__cause__)


@cache
def _connect(scheme: str, process: int, **access: Any) -> Any:
    """One for each process, since an event loop does not survive a fork."""
    import fsspec

    kind = fsspec.get_filesystem_class(scheme)
    settings: dict[str, Any] = {"use_listings_cache": False, "skip_instance_cache": True}
    if scheme == "https":
        own = fsspec.config.apply_config(kind, {}).get("client_kwargs", {})
        settings |= {"allow_redirects": False, "client_kwargs": own | {"raise_for_status": _accept}}
    return kind(**settings, **access)


class _Folder(Exception):
    """The server redirects to the same address with a trailing slash."""


async def _accept(response: Any) -> None:
    if 300 <= response.status < 400:
        if urlsplit(response.headers.get("Location", "")).path == f"{response.url.raw_path}/":
            raise _Folder
        raise InputError(
            f"{display(str(response.url))}: redirects elsewhere, which is not followed. "
            "Give the final address."
        )
