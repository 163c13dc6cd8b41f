"""Checksums of the inputs, for a report's provenance."""

import os
from collections.abc import Sequence
from concurrent.futures import CancelledError
from threading import Event

import numpy as np
import xxhash

from wxaudit.physics.formats import remote
from wxaudit.physics.formats.in_memory import from_xarray
from wxaudit.physics.formats.sources import InMemory, Source, find, store_files
from wxaudit.physics.formats.storage import Location
from wxaudit.physics.formats.zarr_store import MARKERS

BLOCK = 2**18  # stays in the processor's cache between the read and the hash


def checksums(
    sources: Sequence[Source], names: Sequence[str] | None = None, abandoned: Event | None = None
) -> dict[str, str]:
    """`algorithm:hex` by name. A remote object is known by its size and entity tag."""
    sums, abandoned = {}, abandoned or Event()
    for item in find(sources, names):
        _carry_on(abandoned)
        digest = xxhash.xxh3_128()
        algorithm = "xxh3-128"
        if isinstance(item, InMemory):
            name = item.name
            _add_dataset(digest, item)
        elif item.location.is_remote:
            name, algorithm = item.location.name, "size-etag"
            keys = [item.location.child(key) for key in MARKERS]
            for file in keys if item.is_store else [item.location]:
                digest.update(_version(file).encode())
        elif item.is_store:
            name = item.location.name
            for file in store_files(item.location):
                digest.update(f"{file.name[len(name) :]} {file.size()}".encode())
                _add_file(digest, file, abandoned)
        else:
            name = item.location.name
            _add_file(digest, item.location, abandoned)
        while name in sums:
            name += "'"
        sums[name] = f"{algorithm}:{digest.hexdigest()}"
    return sums


def _carry_on(abandoned: Event) -> None:
    if abandoned.is_set():
        raise CancelledError


def _add_file(digest: xxhash.xxh3_128, location: Location, abandoned: Event) -> None:
    if not os.path.isfile(location.path):
        return
    block = memoryview(bytearray(BLOCK))
    with location.open() as file:
        while count := file.readinto(block):  # type: ignore[attr-defined]
            _carry_on(abandoned)
            digest.update(block[:count])


def _version(location: Location) -> str:
    details = {key.lower(): value for key, value in (remote.details(location.path) or {}).items()}
    return f"{details.get('size')} {details.get('etag')}"


def _add_dataset(digest: xxhash.xxh3_128, item: InMemory) -> None:
    for name, variable in sorted(from_xarray(item.dataset, item.name).variables.items()):
        shape = variable.array.shape
        digest.update(f"{name} {variable.dims} {shape} {variable.text('units')}".encode())
        for leading in np.ndindex(shape[:-2]):
            values = variable.array.read((*leading, *(None for _ in shape[-2:])))
            plain = values.astype(str) if values.dtype == object else values
            digest.update(np.ravel(plain).view(np.uint8).data)
