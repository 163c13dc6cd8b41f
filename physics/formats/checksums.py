"""Checksums of the inputs, for a report's provenance."""

import math
import os
from collections.abc import Sequence
from concurrent.futures import CancelledError
from threading import Event

import numpy as np
import xxhash

from . import remote
from .in_memory import from_xarray
from .labelled import Array, MemoryArray
from .sources import InMemory, Source, find, store_files
from .storage import Location
from .zarr_store import MARKERS, open_zarr

BLOCK = 2**18  # stays in the processor's cache between the read and the hash
LAYOUT = "xxh3-128-layout"
MOST_FIELDS = 20_000  # of one variable; more is an archive, of which an audit reads a sliver


def checksums(
    sources: Sequence[Source],
    names: Sequence[str] | None = None,
    abandoned: Event | None = None,
    anonymous: bool = False,
) -> dict[str, str]:
    """Each input's checksum as `algorithm:hex`, by name. Setting `abandoned` cancels the work.

    A remote object is known by its size and entity tag. An archive too long to read whole is known
    by its layout: its metadata and shapes.
    """
    sums, abandoned = {}, abandoned or Event()
    for item in find(sources, names, anonymous):
        _raise_if_abandoned(abandoned)
        digest = xxhash.xxh3_128()
        algorithm = "xxh3-128"
        if isinstance(item, InMemory):
            name = item.name
            algorithm = algorithm if _add_dataset(digest, item) else LAYOUT
        elif item.location.is_remote:
            name, algorithm = item.location.name, "size-etag"
            keys = [item.location.child(key) for key in MARKERS]
            for file in keys if item.is_store else [item.location]:
                digest.update(_version(file).encode())
        elif item.is_store:
            name = item.location.name
            arrays = [v.array for part in open_zarr(item.location) for v in part.variables.values()]
            files = store_files(item.location)
            if any(_is_long(array) for array in arrays):
                algorithm, files = LAYOUT, map(item.location.child, MARKERS)
                digest.update(str([array.shape for array in arrays]).encode())
            for file in files:
                digest.update(f"{file.name[len(name) :]} {file.size()}".encode())
                _add_file(digest, file, abandoned)
        else:
            name = item.location.name
            _add_file(digest, item.location, abandoned)
        while name in sums:
            name += "'"
        sums[name] = f"{algorithm}:{digest.hexdigest()}"
    return sums


def _raise_if_abandoned(abandoned: Event) -> None:
    if abandoned.is_set():
        raise CancelledError


def _add_file(digest: xxhash.xxh3_128, location: Location, abandoned: Event) -> None:
    if not os.path.isfile(location.path):
        return
    block = memoryview(bytearray(BLOCK))
    with location.open() as file:
        while count := file.readinto(block):  # type: ignore[attr-defined]
            _raise_if_abandoned(abandoned)
            digest.update(block[:count])


def _version(location: Location) -> str:
    found = remote.details(location.path, location.anonymous, probing=True) or {}
    details = {key.lower(): value for key, value in found.items()}
    return f"{details.get('size')} {details.get('etag')}"


def _is_long(array: Array) -> bool:
    return not isinstance(array, MemoryArray) and math.prod(array.shape[:-2]) > MOST_FIELDS


def _add_dataset(digest: xxhash.xxh3_128, item: InMemory) -> bool:
    """Hashes a dataset in memory, and returns whether every value went in."""
    variables = from_xarray(item.dataset, item.name).variables
    is_whole = not any(_is_long(variable.array) for variable in variables.values())
    for name, variable in sorted(variables.items()):
        shape = variable.array.shape
        digest.update(f"{name} {variable.dims} {shape} {variable.text('units')}".encode())
        for leading in np.ndindex(shape[:-2]) if is_whole or len(shape) < 2 else ():
            values = variable.array.read((*leading, *(None for _ in shape[-2:])))
            plain = values.astype(str) if values.dtype == object else values
            digest.update(np.ravel(plain).view(np.uint8).data)
    return is_whole
