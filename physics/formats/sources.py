"""From what the user named to the files and stores that it means."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from ..core.errors import InputError
from . import limits, remote
from .storage import Location
from .zarr_store import is_store

if TYPE_CHECKING:
    import xarray

Source: TypeAlias = "str | os.PathLike[str] | xarray.Dataset"
_WILDCARD = re.compile(r"[*?\[]")


class Found(NamedTuple):
    """A file or Zarr store that a source leads to."""

    location: Location
    is_store: bool = False
    was_named: bool = True  # as opposed to lying in a folder or matching a pattern


class InMemory(NamedTuple):
    """An xarray Dataset that was given as a source, and its name in messages."""

    dataset: "xarray.Dataset"
    name: str


def find(
    sources: Sequence[Source], names: Sequence[str] | None = None, anonymous: bool = False
) -> list[Found | InMemory]:
    """Every file, Zarr store and xarray Dataset, once each and under distinct names."""
    if not sources:
        raise InputError("no forecast file was given")
    found: list[Found | InMemory] = []
    seen = set()
    for number, (source, name) in enumerate(zip(sources, _names(sources, names), strict=True), 1):
        if isinstance(source, str | os.PathLike):
            for item in _expand(Location(_path(source), name, anonymous)):
                path = item.location.path
                identity = path if item.location.is_remote else os.path.realpath(path)
                if identity not in seen:
                    seen.add(identity)
                    found.append(item)
        elif hasattr(source, "data_vars"):
            found.append(InMemory(source, name or f"dataset {number}"))
        else:
            kind = type(source).__name__
            raise InputError(f"cannot read a {kind}; give a path or an xarray Dataset")
    return found


def _path(source: "str | os.PathLike[str]") -> str:
    path = os.fspath(source)
    if not path or "\0" in path:
        raise InputError(f"{remote.display(path)!r} is not a path")
    if not remote.is_uri(path):
        return os.path.abspath(os.path.expanduser(path))
    address, query = remote.split_query(path)
    return address.rstrip("/") + query


def _names(sources: Sequence[Source], given: Sequence[str] | None) -> list[str]:
    """Base names, with as many folders as it takes to tell them apart."""
    if given is not None:
        given = [remote.display(name) for name in given]
        counts = Counter(given)
        return [n if counts[n] == 1 else f"{n} ({i})" for i, n in enumerate(given, 1)]
    paths = [_path(s) if isinstance(s, str | os.PathLike) else "" for s in sources]
    local = {path for path in paths if path and not remote.is_uri(path)}
    distinct = len({os.path.basename(path) for path in local}) == len(local)
    root = "" if distinct else os.path.commonpath(list(local))

    def name(path: str) -> str:
        if path not in local:
            return remote.display(path)
        return os.path.relpath(path, root) if root else os.path.basename(path)

    return [name(path) for path in paths]


def _expand(location: Location) -> Iterator[Found]:
    if location.is_remote:
        remote.check(location.path)
    path = location.path
    searchable = remote.can_list(path) if location.is_remote else not os.path.lexists(path)
    if searchable and (wildcard := _WILDCARD.search(path)):
        root = path[: wildcard.start()].rpartition("/")[0]
        matches = (
            remote.matches(path, location.anonymous)
            if location.is_remote
            else sorted(glob.glob(path))
        )
        if not matches:
            raise InputError(f"{location.name}: no file matches this pattern. Check the path.")
        for match in matches:
            name = match if location.is_remote else os.path.relpath(match, root)
            item = Location(match, name, location.anonymous)
            _stay_within(item, root)
            yield from walk(item, root)
    elif location.size(probing=True) is not None:
        yield Found(location)
    else:
        found = list(walk(location, path))
        if not found:
            if location.is_remote:
                location.size()  # raises if it is forbidden, and not absent
            exists = not location.is_remote and os.path.exists(path)
            cause = "holds no files" if exists else "no such file or folder"
            raise InputError(f"{location.name}: {cause}. Check the path.")
        yield from found


def walk(location: Location, root: str) -> Iterator[Found]:
    """The files and stores at or under a location. Hidden files are passed over."""
    pending, visited, count = [location], set(), 0
    while pending:
        item = pending.pop()
        count += 1
        limits.check(location.name, "files", count, limits.FILES)
        if item.size(probing=True) is not None:
            yield Found(item, was_named=False)
        elif is_store(item):
            for file in [] if item.is_remote else store_files(item):
                _stay_within(file, root, only_links=True)
            yield Found(item, is_store=True)
        elif (real := item.path if item.is_remote else os.path.realpath(item.path)) not in visited:
            visited.add(real)
            for name in reversed(_children(item)):
                if not name.startswith((".", "__MACOSX")):
                    _stay_within(item.child(name), root)
                    pending.append(item.child(name))


def _children(folder: Location) -> list[str]:
    if folder.is_remote:
        return (
            remote.children(folder.path, folder.anonymous) if remote.can_list(folder.path) else []
        )
    try:
        return sorted(os.listdir(folder.path)) if os.path.isdir(folder.path) else []
    except OSError as error:
        raise InputError(
            f"{folder.name}: cannot be listed ({error.strerror}). Check its rights."
        ) from error


def store_files(store: Location) -> Iterator[Location]:
    """Every file of a local store, in a fixed order."""
    for folder, folders, files in os.walk(store.path):
        folders.sort()
        links = [name for name in folders if os.path.islink(os.path.join(folder, name))]
        if links:
            raise InputError(
                f"{store.name}: '{links[0]}' is a link to a folder, which is not followed. "
                "Copy the folder into the store."
            )
        prefix = folder[len(store.path) + 1 :]
        yield from (store.child(f"{prefix}/{name}".lstrip("/")) for name in sorted(files))


def _stay_within(item: Location, root: str, only_links: bool = False) -> None:
    if item.is_remote:
        remote.check(item.path)
    elif only_links and not os.path.islink(item.path):
        return
    elif not Path(os.path.realpath(item.path)).is_relative_to(os.path.realpath(root or "/")):
        raise InputError(
            f"{item.name}: is a link that leads out of its folder, and is not followed. "
            "Name the file itself."
        )
