"""Marks that change whenever an input is written again, and that cost no reading of its values."""

import os
from collections.abc import Sequence
from typing import Any

from ..core.errors import InputError
from . import remote
from .sources import Found, Source, find, store_files
from .storage import Location
from .zarr_store import file_count

MOST_FILES = 200_000  # in a store; listing more would take longer than most audits
REMOTE_MARKS = ("etag", "last-modified", "lastmodified", "generation", "content-md5", "digest")


def versions(sources: Sequence[Source], anonymous: bool = False) -> list[str] | None:
    """A line for each file, and for each chunk of a store. None where a change could go unseen."""
    if not all(isinstance(source, str | os.PathLike) for source in sources):
        return None
    lines: list[str | None] = []
    try:
        for item in find(sources, None, anonymous) if sources else ():
            assert isinstance(item, Found)
            lines += _of_store(item.location) if item.is_store else [_of_file(item.location)]
    except (InputError, OSError):  # a store that may be read need not be one that may be listed
        return None
    return None if None in lines else list(map(str, lines))


def _of_store(store: Location) -> list[str | None]:
    is_unlisted = store.is_remote and not remote.can_list(store.path)
    if is_unlisted or file_count(store) > MOST_FILES:
        return [None]
    if not store.is_remote:
        return [_of_file(file) for file in store_files(store)]
    objects = remote.objects(store.path, store.anonymous)
    return [_of_object(key, objects[key]) for key in sorted(objects)] or [None]


def _of_file(file: Location) -> str | None:
    if file.is_remote:
        return _of_object(file.name, remote.details(file.path, file.anonymous) or {})
    status = os.stat(file.path)
    # A copy can set the time of modification back, but not that of the last change of status.
    return f"{file.name} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _of_object(name: str, details: dict[str, Any]) -> str | None:
    known = {key.lower(): value for key, value in details.items()}
    marks = [str(known[key]) for key in REMOTE_MARKS if known.get(key)]
    return f"{name} {details['size']} {marks}" if marks else None
