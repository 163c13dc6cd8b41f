"""Refuses, before any work, an output that could not be written or would destroy another file."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..formats.containers import COMPANION, kind_of
from ..formats.remote import is_uri
from ..formats.sources import Found, find

PathLike = str | os.PathLike[str]


def files_read(sources: Iterable[Any]) -> Iterator[Path]:
    """The local files and stores behind paths, folders, patterns and lazily opened datasets."""
    for source in sources:
        if hasattr(source, "data_vars"):
            parts = (source, *source.variables.values())
            opened = {part.encoding.get("source") for part in parts}
            yield from (Path(path) for path in opened if isinstance(path, str))
        elif isinstance(source, str | os.PathLike) and not is_uri(os.fspath(source)):
            with suppress(InputError):  # the reader refuses it later, with the cause
                for item in find([source]):
                    if isinstance(item, Found) and _is_read(item):
                        yield Path(item.location.path)


def _is_read(item: Found) -> bool:
    """Whether a file is an input, and not a report or note that merely lies in an input folder."""
    is_companion = not (item.was_named or item.is_store) and COMPANION.search(item.location.name)
    return not is_companion or kind_of(item.location) not in (None, "empty")


def _identity(path: Path) -> object:
    """A key that is equal for two names of one file, hard links and other spellings included."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def _lineage(path: Path) -> list[object]:
    """The identities of a path and of every folder above it."""
    real = Path(os.path.realpath(path))
    return [_identity(each) for each in (real, *real.parents)]


def check_outputs(
    sources: Iterable[Any],
    files: Mapping[str, PathLike | None],
    folders: Mapping[str, PathLike | None] | None = None,
) -> None:
    """Raises InputError unless every output is writable, and apart from the inputs and the rest.

    Args:
        sources: Everything that will be read, as the user gave it.
        files: The files to write, by the name of the option that asks for each.
        folders: Likewise the folders to write into, which are made if need be.
    """
    folders = folders or {}
    outputs = {option: Path(path) for option, path in {**files, **folders}.items() if path}
    inputs = {_identity(path): path for path in files_read(sources)} if outputs else {}
    taken: dict[object, str] = {}
    for option, path in outputs.items():
        lineage = _lineage(path)
        if source := next(filter(None, map(inputs.get, lineage)), None):
            place = "an input" if lineage[0] in inputs else f"inside the input {source.name}"
            raise InputError(
                f"{option} {path} is {place}, and wxaudit never overwrites one; choose another name"
            )
        if other := next(filter(None, map(taken.get, lineage)), None):
            raise InputError(f"{option} {path} is also the output of {other}; choose another name")
        if option in folders:
            _require_writable_folder(option, path)
        else:
            _require_writable_file(option, path)
            taken[lineage[0]] = option


def _require_writable_file(option: str, path: Path) -> None:
    is_writable = os.access(path if path.exists() else path.parent, os.W_OK)
    if path.is_dir() or not path.parent.is_dir() or not is_writable:
        raise InputError(f"{option} {path} cannot be written; name a file in a writable folder")


def _require_writable_folder(option: str, path: Path) -> None:
    nearest = next(each for each in (path.resolve(), *path.resolve().parents) if each.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"{option} {path} cannot be written; name a writable folder")
