"""Which paths and URIs the service may read, and which files they name at present."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from typing import Any, NamedTuple
from urllib.parse import unquote

from wxaudit.physics.core.public_sources import access_settings

from .problems import Refusal

REMOTE = re.compile(r"(s3|gs|https)://([^/@?#\\\s]+)(/[^\\]*)?")
ZARR_MARKS = (".zmetadata", "zarr.json", ".zgroup")

UNASSIGNED = (
    "The service has several teams, so its operator must say whose that root in "
    "WXAUDIT_SOURCE_ROOTS is: write it as team:NAME:ROOT or shared:ROOT, or with {team} in it."
)


class Root(NamedTuple):
    """One entry of WXAUDIT_SOURCE_ROOTS."""

    prefix: str
    team: str | None
    """The only team that may read there, if it names one."""
    is_assigned: bool
    """Whether it says which teams may read there."""


def parse_root(entry: str) -> Root:
    """Reads `PREFIX`, `shared:PREFIX` or `team:NAME:PREFIX`. Raises ValueError if malformed."""
    kind, _, rest = entry.partition(":")
    if kind not in ("shared", "team"):
        return Root(entry, None, "{team}" in entry)
    team, _, prefix = rest.partition(":") if kind == "team" else (None, "", rest)
    if team == "" or not prefix or prefix.startswith("//"):
        raise ValueError(f"{entry!r}: write shared:ROOT or team:NAME:ROOT")
    return Root(prefix, team, True)


class _Place(NamedTuple):
    """A host (empty for this machine) and the steps of a path on it."""

    host: str
    steps: tuple[str, ...]

    def is_under(self, root: "_Place") -> bool:
        return self.host == root.host and self.steps[: len(root.steps)] == root.steps


def _place(uri: str) -> _Place | None:
    """A path's or URI's host and steps; None if it could reach further than it seems to."""
    # fsspec reads "::" as a chain of file systems.
    if "::" in uri or not uri.isprintable():
        return None
    if remote := REMOTE.fullmatch(uri):
        host, path = f"{remote[1]}://{remote[2].lower()}", remote[3] or ""
        if host.startswith("http"):
            path = re.split("[?#]", path)[0]
        if ".." in re.split(r"[/\\;]", unquote(unquote(path))):
            return None
    elif uri.startswith("/") and ".." not in uri.split("/"):
        host, path = "", os.path.realpath(uri)
    else:
        return None
    return _Place(host, tuple(step for step in path.split("/") if step))


def _places(roots: Iterable[str]) -> list[_Place]:
    given = (root if "://" in root else os.path.realpath(root) for root in roots)
    return [place for root in given if (place := _place(root))]


@dataclass(frozen=True, order=True)
class Listed:
    """A file that a path or pattern names, with its size in bytes."""

    uri: str
    size: int
    changed: float | None
    """When it last changed, in seconds since 1970; None if the file system does not tell."""


class SourceRoots:
    """The prefixes under which a team may read. `private`, our own storage, is never allowed.

    Nor are the `unassigned` roots, which are given only so that a refusal can say why.
    """

    def __init__(
        self, roots: Sequence[str], private: Sequence[str], unassigned: Sequence[str] = ()
    ) -> None:
        self._unassigned = _places(unassigned)
        self._roots = _places(roots)
        self._private = _places(private)

    def _allows(self, uri: str) -> bool:
        place = _place(uri)
        if place is None or any(map(place.is_under, self._private)):
            return False
        if place.host:
            # An object store has no links, so a name alone shows all that it can reach.
            plain = tuple(takewhile(lambda step: not glob.has_magic(step), place.steps))
            if any(private.is_under(_Place(place.host, plain)) for private in self._private):
                return False
        return any(map(place.is_under, self._roots))

    def require(self, uris: Iterable[str]) -> None:
        """Refuses what is out of bounds, by name alone, without listing or contacting anything."""
        for uri in uris:
            if not self._allows(uri):
                cure = (
                    "Give an absolute path or a URI, without '..', under a prefix in "
                    "WXAUDIT_SOURCE_ROOTS, or upload the file."
                )
                if (place := _place(uri)) and any(map(place.is_under, self._unassigned)):
                    cure = UNASSIGNED
                raise Refusal("forbidden", f"The service may not read {uri!r}. {cure}")

    def files(self, uri: str) -> list[Listed]:
        """The files that a path, folder or glob names now. Refuses if any leads out of bounds."""
        self.require([uri])
        return sorted(_list_remote(uri) if REMOTE.fullmatch(uri) else self._list_local(uri))

    def top_files(self, uri: str) -> list[Listed]:
        """As `files`, but of a remote Zarr store only the top: it may have millions of chunks."""
        self.require([uri])
        if REMOTE.fullmatch(uri) and "?" not in uri:
            for name in ZARR_MARKS:
                if found := sorted(_list_remote(f"{uri.rstrip('/')}/{name}")):
                    return found
        return self.files(uri)

    def require_every_file(self, uri: str) -> None:
        """Refuses a local link, wildcard or folder that reaches a file out of bounds."""
        self.require([uri])
        if not REMOTE.fullmatch(uri):
            try:
                self.files(uri)
            except OSError as error:
                raise Refusal("forbidden", f"{uri} cannot be listed: {error.strerror}.") from None

    def _list_local(self, pattern: str) -> Iterator[Listed]:
        waiting = [pattern, *glob.glob(pattern)]
        seen = set()
        while waiting:
            path = waiting.pop()
            if not self._allows(path):
                raise Refusal(
                    "forbidden",
                    f"{pattern!r} leads, by a link or a wildcard, to a file that the service may "
                    "not read. Name only files under a prefix in WXAUDIT_SOURCE_ROOTS.",
                )
            if (real := os.path.realpath(path)) in seen:
                continue
            seen.add(real)
            try:
                if os.path.isdir(real):
                    waiting.extend(os.path.join(path, name) for name in os.listdir(real))
                else:
                    status = os.stat(real)
                    # Copying tools set mtime to the original's; they cannot set ctime.
                    yield Listed(path, status.st_size, status.st_ctime)
            except (FileNotFoundError, NotADirectoryError):
                continue


def _list_remote(pattern: str) -> Iterator[Listed]:
    import fsspec

    scheme, path = pattern.split("://", 1)
    system = fsspec.filesystem(scheme, use_listings_cache=False, **access_settings(pattern))
    found: dict[str, dict[str, Any]] = {}
    try:
        if scheme == "https":
            found[path] = system.info(pattern, allow_redirects=False)
        else:
            for match in system.glob(path) if glob.has_magic(path) else [path]:
                found |= system.find(match, detail=True)
    except FileNotFoundError:
        return
    for name, details in found.items():
        changed = details.get("LastModified") or details.get("mtime")
        seconds = changed.timestamp() if isinstance(changed, datetime) else None
        yield Listed(f"{scheme}://{name}", details.get("size") or 0, seconds)
