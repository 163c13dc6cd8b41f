"""Opens each file by what its bytes are, whatever its extension."""

import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import InputError
from . import limits
from .archives import Unpacker
from .damage import parsing
from .grib_index import GribFile, index_grib
from .in_memory import from_xarray
from .labelled import LabelledDataset
from .netcdf3 import open_netcdf3
from .npz import open_npz
from .sources import Found, InMemory, Source, find, walk
from .storage import Location
from .zarr_store import open_zarr

HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
SIGNATURES = {
    b"CDF\x01": "netcdf3",
    b"CDF\x02": "netcdf3",
    b"CDF\x05": "netcdf3",
    HDF5_SIGNATURE: "hdf5",
    b"PK\x03\x04": "zip",
    b"PK\x05\x06": "zip",
    b"\x1f\x8b": "gzip",
    b"BZh": "bzip2",
    b"\xfd7zXZ\0": "xz",
}
# Unrecognised files in a folder are passed over only if their names say that they hold no data.
COMPANION = re.compile(
    r"(\.(idx|index|txt|md|rst|json|ya?ml|toml|xml|html?|csv|log|out|err|cfg|ini|py|sh|ipynb|png"
    r"|jpe?g|gif|svg|pdf|md5|sha\d*|done|ok|ctl)|(^|/)(readme|licen[cs]e|_success|done|namelist)"
    r"[^/]*)$",
    re.IGNORECASE,
)


@dataclass
class Contents:
    """The datasets and GRIB files that were opened, and the names of the files passed over."""

    containers: list[LabelledDataset | GribFile] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)


def open_containers(
    sources: Sequence[Source], names: Sequence[str] | None, scratch: Path, anonymous: bool = False
) -> Contents:
    """Opens every file that the sources name. Archives are unpacked under `scratch`."""
    contents, unpacker = Contents(), Unpacker(scratch)
    found = find(sources, names, anonymous)
    for item in found:
        if isinstance(item, InMemory):
            contents.files.append(item.name)
            contents.containers.append(from_xarray(item.dataset, item.name))
        else:
            # A shell pattern also names the index files that lie beside GRIB files.
            is_index = len(found) > 1 and item.location.name.endswith((".idx", ".index"))
            _open(item._replace(was_named=item.was_named and not is_index), contents, unpacker, 0)
    if not contents.containers:
        holder = contents.passed_over[0] if contents.passed_over else _first_name(found)
        raise InputError(f"{holder}: no NetCDF, GRIB, Zarr or npz data was found. Check the path.")
    return contents


def _first_name(found: list[Found | InMemory]) -> str:
    return next((item.location.name for item in found if isinstance(item, Found)), "the input")


def _open(item: Found, contents: Contents, unpacker: Unpacker, depth: int) -> None:
    location = item.location
    if not item.was_named and not item.is_store and COMPANION.search(location.name):
        kind = kind_of(location)
        if kind in (None, "empty") or location.name.endswith(".idx"):
            contents.passed_over.append(location.name)
            return
    kind = "zarr" if item.is_store else kind_of(location)
    if kind in ("zip", "tar", "gzip", "bzip2", "xz"):
        limits.check(location.name, "archives within archives", depth + 1, limits.ARCHIVE_DEPTH)
        unpacked = unpacker.unpack(location, kind)
        for member in walk(unpacked, unpacked.path):
            _open(member, contents, unpacker, depth + 1)
        return
    contents.files.append(location.name)
    contents.containers += _read(location, kind)


def _read(location: Location, kind: str | None) -> Sequence[LabelledDataset | GribFile]:
    match kind:
        case "zarr":
            return open_zarr(location)
        case "netcdf3":
            return [open_netcdf3(location)]
        case "hdf5":
            from .hdf5 import open_hdf5

            return open_hdf5(location)
        case "npz":
            return [open_npz(location)]
        case "grib":
            return [index_grib(location)]
        case "empty":
            raise InputError(f"{location.name}: the file is empty. Copy or write it again.")
    raise InputError(
        f"{location.name}: not recognised as NetCDF, GRIB, Zarr, npz, zip or tar. "
        "Check that it is the forecast itself and was copied whole."
    )


def kind_of(location: Location) -> str | None:
    """A file's format by its first bytes, such as `grib`, `hdf5` or `empty`; None if unknown."""
    with location.open() as file:
        head = file.read(4096)
        if not head:
            return "empty"
        kind = next((kind for mark, kind in SIGNATURES.items() if head.startswith(mark)), None)
        if kind == "zip":
            with parsing(location.name, "the zip archive"), zipfile.ZipFile(file) as archive:
                members = archive.namelist()
            return "npz" if members and all(name.endswith(".npy") for name in members) else "zip"
    if kind is None and head[257:262] == b"ustar":
        return "tar"
    if kind is None and any(head.startswith(HDF5_SIGNATURE, at) for at in (512, 1024, 2048)):
        return "hdf5"
    if kind is None and re.search(rb"GRIB...[\x01\x02]", head, re.DOTALL):
        return "grib"
    return kind
