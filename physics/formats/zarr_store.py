"""Zarr stores, versions 2 and 3.

Metadata is only ever treated as data: no codec is built unless it is on the allowed list, and no
name can lead out of the store.
"""

import base64
import json
import math
import os
import struct
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError
from . import limits, remote
from .chunked import ByteRange, ChunkedArray, Position
from .compression import ALLOWED, Codec, check_codecs, decode
from .damage import damaged, parsing
from .labelled import Index, LabelledDataset, unnamed_dims
from .storage import Location

MARKERS = ("zarr.json", ".zgroup", ".zmetadata")
RAW_LZMA = 3
EMPTY_SHARD_ENTRY = 2**64 - 1
Metadata = dict[str, Any]


class ZarrArray(ChunkedArray):
    """A Zarr array whose chunks or shards are found and decoded here."""

    codecs: list[Codec]
    prefix = ""
    separator = "."
    shard: tuple[int, ...] | None = None  # chunks in a shard, along each axis
    index_codecs: tuple[Codec, ...] = ()
    index_at_end = True

    def locate(self, position: Position) -> ByteRange | None:
        shard = self.shard or (1,) * len(position)
        outer = [str(at // count) for at, count in zip(position, shard, strict=True)]
        key = self.separator.join([self.prefix, *outer] if self.prefix else outer) or "0"
        file = self.location.child(f"{self.name}/{key}")
        size = _size(file, self.token)
        if size is None:
            return None
        limits.check(file.name, "bytes", size // math.prod(shard), 2 * limits.CHUNK_BYTES)
        if self.shard is None:
            return ByteRange(file, 0, size, self.codecs)
        length = 16 * math.prod(shard)
        stored = length + 4 * len(self.index_codecs)
        extent = ByteRange(file, max(size - stored, 0) if self.index_at_end else 0, stored, ())
        with parsing(file.name, "the shard's index"):
            index = decode(extent.fetch(0, stored), self.index_codecs, length)
        inner = tuple(at % count for at, count in zip(position, shard, strict=True))
        offset, count = index.view("<u8").reshape(*shard, 2)[inner].tolist()
        return None if offset == EMPTY_SHARD_ENTRY else ByteRange(file, offset, count, self.codecs)

    def absent_share(self, index: Index) -> float:
        return 0.0 if self.location.is_remote else super().absent_share(index)


class LibraryArray(ZarrArray):
    """A Zarr array that the zarr library decodes. Its `chunks` are the stored files."""

    metadata: Metadata

    def read(self, index: Index) -> NDArray[Any]:
        from .zarr_library import read_array  # zarr is slow to import

        with parsing(self.location.name, f"'{self.name}'"):
            return read_array(self.location.child(self.name), self.metadata, index)

    def locate(self, position: Position) -> ByteRange | None:
        is_regular = self.metadata.get("chunk_grid", {}).get("name", "regular") == "regular"
        return super().locate(position) if is_regular else ByteRange(self.location, 0, 0, ())


def _size(file: Location, token: str) -> int | None:
    return _remote_size(file, token) if file.is_remote else file.size()


@lru_cache(maxsize=256)
def _remote_size(file: Location, token: str) -> int | None:
    return file.size()


def is_store(folder: Location) -> bool:
    """Whether a folder holds the metadata of a Zarr group or array."""
    return any(folder.child(marker).size(probing=True) is not None for marker in MARKERS)


def file_count(store: Location) -> int:
    """How many chunk files a store has when all are written."""
    count = 0
    for array in (v.array for part in open_zarr(store) for v in part.variables.values()):
        if isinstance(array, ZarrArray):
            chunks = (-(-n // step) for n, step in zip(array.shape, array.chunks, strict=True))
            count += -(-math.prod(chunks) // math.prod(array.shard or ()))
    return count


def open_zarr(
    store: Location, depth: int = 0, inherited: Metadata | None = None
) -> list[LabelledDataset]:
    """One dataset for the store, and one for each group within it.

    `inherited` is a group's part of the consolidated metadata of the store that holds it.
    """
    with parsing(store.name, "its Zarr metadata"):
        root = _json(store, "zarr.json")
        if root is not None and root["node_type"] == "array":
            raise InputError(f"{store.name}: is one bare Zarr array. Give the store that holds it.")
        summary = inherited or _consolidated(store, root)
        is_unlisted = store.is_remote and not remote.can_list(store.path)
        if is_unlisted and not summary and depth == 0:
            raise InputError(
                f"{store.name}: has no consolidated metadata that can be fetched, and a web server "
                "cannot be listed. Check its rights, or run zarr.consolidate_metadata on the store."
            )
        listed = _consolidated_names(store, summary, root)

        def described(key: str) -> Metadata | None:
            """The summary may be stale, but it spares a remote store two requests for each key."""
            known = summary.get(key.removesuffix("/zarr.json")) if store.is_remote else None
            return dict(known) if known is not None else _json(store, key)

        attrs = (described(".zattrs") if root is None else root.get("attributes")) or {}
        datasets = [LabelledDataset(store.name, {}, dict(attrs), "Zarr")]
        for name in sorted(listed | _folders(store)):
            metadata = described(f"{name}/{'.zarray' if root is None else 'zarr.json'}")
            if metadata is not None and root is None:
                labels = described(f"{name}/.zattrs") or {}
                _add_version_2(datasets[0], store, name, metadata, labels)
            elif metadata is not None and metadata["node_type"] == "array":
                _add_version_3(datasets[0], store, name, metadata)
            elif is_store(store.child(name)):
                limits.check(store.name, "levels of groups", depth, 8)
                inner = {
                    key.removeprefix(f"{name}/"): value
                    for key, value in summary.items()
                    if is_unlisted and key.startswith(f"{name}/")
                }
                datasets += open_zarr(store.child(name), depth + 1, inner)
            elif name in listed or store.child(f"{name}/.zattrs").size() is not None:
                raise damaged(store.name, f"the array '{name}' or its metadata is missing")
    return datasets


def _json(store: Location, key: str) -> Metadata | None:
    """A metadata file's content; None if it is absent, or forbidden as absent keys may be."""
    file = store.child(key)
    size = file.size(probing=True)
    if size is None:
        return None
    limits.check(file.name, "bytes of metadata", size, limits.METADATA_BYTES)
    with parsing(file.name, "its JSON"):
        return dict(json.loads(file.read(0, size).tobytes()))


def _folders(store: Location) -> set[str]:
    if not store.is_remote:
        return {entry.name for entry in os.scandir(store.path) if entry.is_dir()}
    names = remote.children(store.path, store.anonymous) if remote.can_list(store.path) else []
    return {name for name in names if not name.startswith(".") and name != "zarr.json"}


def _consolidated(store: Location, root: Metadata | None) -> Metadata:
    summary = _json(store, ".zmetadata") if root is None else root.get("consolidated_metadata")
    return dict((summary or {}).get("metadata", {}))


def _consolidated_names(store: Location, keys: Metadata, root: Metadata | None) -> set[str]:
    names = {key.partition("/")[0] for key in keys if root is not None or "/" in key}
    limits.check(store.name, "variables", len(names), limits.VARIABLES)
    for name in names:
        if name in ("", ".", "..") or set(name) & set("\\%?#:\0"):
            raise InputError(f"{store.name}: the array name {name!r} is not allowed. Rename it.")
    return names


def _add_version_2(
    dataset: LabelledDataset, store: Location, name: str, metadata: Metadata, attrs: Metadata
) -> None:
    codecs = [*(metadata.get("filters") or []), *filter(None, [metadata.get("compressor")])]
    check_codecs(store.name, name, codecs)
    is_text = [codec["id"] for codec in codecs[:1]] == ["vlen-utf8"]
    if not isinstance(metadata["dtype"], str):
        return
    dtype = np.dtype(metadata["dtype"])
    if dtype.kind in "OV" and not is_text:
        return
    fill = _fill(metadata.get("fill_value"), dtype)
    shape, chunks = _integers(metadata["shape"]), _integers(metadata["chunks"])
    array = _array(store, name, shape, dtype, chunks, fill, metadata, _are_usual(codecs))
    array.codecs = codecs
    array.separator = _separator(metadata.get("dimension_separator") or ".")
    if metadata.get("order") == "F":
        array.axis_order = array.axis_order[::-1]
    # xarray keeps _FillValue here. Zero is only the library's default, and a real value.
    if dtype.kind in "iuf" and fill != 0:
        attrs.setdefault("_FillValue", fill)
    _add(dataset, array, attrs.get("_ARRAY_DIMENSIONS"), attrs)


def _add_version_3(
    dataset: LabelledDataset, store: Location, name: str, metadata: Metadata
) -> None:
    shape, grid = _integers(metadata["shape"]), _codec(metadata["chunk_grid"])
    is_regular = grid["id"] == "regular"
    chunks = outer = _integers(grid["chunk_shape"]) if is_regular else (1,) * len(shape)
    steps, sharding = [_codec(step) for step in metadata["codecs"]], None
    check_codecs(store.name, name, _nested(steps))
    if [step["id"] for step in steps] == ["sharding_indexed"]:
        sharding = steps[0]
        steps = [_codec(step) for step in sharding["codecs"]]
    codecs = [step for step in steps if step["id"] not in ("bytes", "transpose")]
    index = [_codec(step) for step in (sharding or {}).get("index_codecs", [])]
    is_plain_index = all(s["id"] in ("bytes", "crc32c") and s.get("endian") != "big" for s in index)
    is_usual = is_regular and is_plain_index and _are_usual(codecs)
    if sharding and is_usual:
        chunks = _integers(sharding["chunk_shape"])
    dtype = _data_type(metadata["data_type"])
    if dtype is None:
        return
    if any(step.get("endian") == "big" for step in steps):
        dtype = dtype.newbyteorder(">")
    fill = _fill(metadata.get("fill_value"), dtype)
    array = _array(store, name, shape, dtype, chunks, fill, metadata, is_usual)
    array.codecs = codecs
    for step in steps:
        if step["id"] == "transpose":
            array.axis_order = tuple(array.axis_order[axis] for axis in step["order"])
    keys = _codec(metadata["chunk_key_encoding"])
    array.prefix = "c" if keys["id"] == "default" else ""
    array.separator = _separator(keys.get("separator", "/" if array.prefix else "."))
    if sharding and is_usual:
        array.shard = tuple(whole // part for whole, part in zip(outer, chunks, strict=True))
        limits.check(store.name, "chunks in a shard", math.prod(array.shard), limits.FILES)
        checked = any(_codec(step)["id"] == "crc32c" for step in sharding["index_codecs"])
        array.index_codecs = ({"id": "crc32c"},) if checked else ()
        array.index_at_end = sharding.get("index_location", "end") == "end"
    attrs = dict(metadata.get("attributes") or {})
    if isinstance(attrs.get("_FillValue"), str) and dtype.kind == "f":  # as xarray encodes it
        attrs["_FillValue"] = struct.unpack("<d", base64.b64decode(attrs["_FillValue"]))[0]
    _add(dataset, array, metadata.get("dimension_names") or attrs.get("_ARRAY_DIMENSIONS"), attrs)


def _nested(steps: list[Codec]) -> list[Codec]:
    """The codecs together with every one that a shard holds, at any depth."""
    inner = [
        _codec(s) for step in steps for key in ("codecs", "index_codecs") for s in step.get(key, [])
    ]
    return steps + _nested(inner) if inner else steps


def _are_usual(codecs: list[Codec]) -> bool:
    # LZMA's raw format has no header, so it needs the filters that the metadata lists.
    return all(codec["id"] in ALLOWED and codec.get("format") != RAW_LZMA for codec in codecs)


def _array(
    store: Location,
    name: str,
    shape: Position,
    dtype: np.dtype[Any],
    chunks: Position,
    fill: Any,
    metadata: Metadata,
    is_usual: bool,
) -> ZarrArray:
    array = (ZarrArray if is_usual else LibraryArray)(store, name, shape, dtype, chunks, fill)
    if isinstance(array, LibraryArray):
        array.metadata = metadata
    return array


def _add(
    dataset: LabelledDataset, array: ZarrArray, dims: list[str] | None, attrs: Metadata
) -> None:
    names = dims or unnamed_dims(array.shape)
    if len(names) != len(array.shape):
        raise damaged(dataset.name, f"the dimensions of '{array.name}' do not match its shape")
    dataset.add(array.name, tuple(map(str, names)), array, **attrs)


def _codec(step: Metadata | str) -> Codec:
    if isinstance(step, str):
        return {"id": step}
    return {**step.get("configuration", {}), "id": step["name"].removeprefix("numcodecs.")}


def _data_type(declared: Metadata | str) -> np.dtype[Any] | None:
    kind = _codec(declared)
    if kind["id"] in ("numpy.datetime64", "numpy.timedelta64"):
        return np.dtype(f"{kind['id'][6:]}[{kind['scale_factor']}{kind['unit']}]")
    if kind["id"].rstrip("0123456789") in ("bool", "int", "uint", "float"):
        return np.dtype(str(kind["id"]))
    if kind["id"] == "fixed_length_utf32":
        return np.dtype(f"<U{kind['length_bytes'] // 4}")
    return np.dtype(object) if kind["id"] == "string" else None


def _fill(value: Any, dtype: np.dtype[Any]) -> Any:
    if dtype.kind == "f":
        if isinstance(value, str) and value.startswith("0x"):
            return np.frombuffer(bytes.fromhex(value[2:]), dtype.newbyteorder(">"))[0]
        return dtype.type(math.nan if value is None else float(value))
    if dtype.kind in "iubMm" and value is not None:
        return np.array(value).astype(dtype)[()]
    return np.zeros((), dtype)[()]


def _integers(values: list[Any]) -> tuple[int, ...]:
    return tuple(int(value) for value in values)


def _separator(declared: str) -> str:
    if declared not in (".", "/"):
        raise ValueError(f"chunk names cannot be separated by {declared!r}")
    return declared
