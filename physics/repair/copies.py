"""A copy of the input, in its own layout, whose arrays can be changed in place."""

import shutil
import tempfile
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..core.arrays import Field
from ..core.errors import InputError
from ..formats.in_memory import NETCDF_LOCK
from ..formats.labelled import Index, slices
from .conversion import convert

NETCDF_MARKS = (b"CDF", b"\x89HDF")
ZARR_MARKS = ("zarr.json", ".zgroup")


class Copy(ABC):
    """An editable copy of one input file, store or dataset."""

    @abstractmethod
    def array(self, name: str) -> tuple[Any, dict[str, Any]] | None:
        """A variable's stored numbers and its attributes; None if there is no such variable."""

    @abstractmethod
    def note(self, line: str) -> None:
        """Adds a line to the history."""

    def add(self, name: str, index: Index, change: Field) -> None:
        """Adds a change in the file's units. Gaps stay missing, and packed values stay in range."""
        found = self.array(name)
        assert found is not None
        array, attrs = found
        stored = np.array(array[slices(index)])
        marks = [
            attrs[key] for key in ("_FillValue", "missing_value") if attrs.get(key) is not None
        ]
        fills = [mark for mark in np.ravel(marks).tolist() if not isinstance(mark, str)]
        moved = stored + change / np.asarray(attrs.get("scale_factor", 1.0), float)
        if stored.dtype.kind in "iu":
            limits = np.iinfo(stored.dtype)
            moved = np.clip(np.rint(moved), limits.min, limits.max)
        moved = np.clip(moved, *_valid_range(attrs, stored))
        kept = (change == 0) | np.isin(stored, fills) | np.isin(moved, fills)
        array[slices(index)] = np.where(kept, stored, moved.astype(stored.dtype))


def _valid_range(attrs: dict[str, Any], stored: Any) -> tuple[Any, Any]:
    """The limits within which readers take a value to be there, where it lay within them."""
    ends = attrs.get("valid_min", -np.inf), attrs.get("valid_max", np.inf)
    low, high = np.ravel(attrs.get("valid_range", ends))[[0, -1]].astype(float)
    is_valid = (stored >= low) & (stored <= high)
    return np.where(is_valid, low, -np.inf), np.where(is_valid, high, np.inf)


def _after(history: object, line: str) -> str:
    return f"{history}\n{line}" if history else line


class Group(Copy):
    """The arrays of one group of a copy."""

    def __init__(self, whole: Copy, path: str) -> None:
        """`path` may begin with folders that are no groups: those of the archive around a store."""
        parts = path.strip("/").split("/")
        self._whole = whole
        self._paths = ["/".join(parts[first:]) for first in range(len(parts) + 1)]

    def _full_name(self, name: str) -> str:
        names = (f"{path}/{name}".lstrip("/") for path in self._paths)
        return next((each for each in names if self._whole.array(each) is not None), name)

    def array(self, name: str) -> tuple[Any, dict[str, Any]] | None:
        return self._whole.array(self._full_name(name))

    def add(self, name: str, index: Index, change: Field) -> None:
        self._whole.add(self._full_name(name), index, change)

    def note(self, line: str) -> None:
        self._whole.note(line)


def copy_containing(copies: Mapping[str, Copy], file: str) -> Copy:
    """The copy, or the group in one, that the readers call `file`: such as "run.nc/winds"."""
    name = max((each for each in copies if file.startswith(each)), key=len, default=None)
    return Group(copies[name or next(iter(copies))], file.removeprefix(name or ""))


class MemoryCopy(Copy):
    """A copy of an xarray Dataset, which duplicates each array when it is first asked for."""

    def __init__(self, source: xr.Dataset) -> None:
        self.dataset, self._owned = source.copy(), set[str]()

    def array(self, name: str) -> tuple[Any, dict[str, Any]] | None:
        if name not in self.dataset.variables:
            return None
        if name not in self._owned:
            self.dataset[name] = self.dataset[name].copy(data=np.array(self.dataset[name].values))
            self._owned.add(name)
        return self.dataset[name].values, dict(self.dataset[name].attrs)

    def note(self, line: str) -> None:
        self.dataset.attrs["history"] = _after(self.dataset.attrs.get("history"), line)


class NetCdf(Copy):
    """A NetCDF file that is open for editing."""

    def __init__(self, file: Any) -> None:
        self._file = file
        file.set_auto_maskandscale(False)

    def array(self, name: str) -> tuple[Any, dict[str, Any]] | None:
        try:
            variable = self._file[name]  # a path, for one in a group
        except (IndexError, KeyError):
            return None
        return variable, {key: variable.getncattr(key) for key in variable.ncattrs()}

    def add(self, name: str, index: Index, change: Field) -> None:
        with NETCDF_LOCK:
            super().add(name, index, change)

    def note(self, line: str) -> None:
        self._file.history = _after(getattr(self._file, "history", None), line)


class Zarr(Copy):
    """A Zarr store that is open for editing."""

    def __init__(self, group: Any) -> None:
        self._group = group

    def array(self, name: str) -> tuple[Any, dict[str, Any]] | None:
        if name not in self._group:
            return None
        array = self._group[name]
        fill = {"_FillValue": array.fill_value} if array.metadata.zarr_format == 2 else {}
        return array, dict(array.attrs) | fill

    def note(self, line: str) -> None:
        self._group.attrs["history"] = _after(self._group.attrs.get("history"), line)


def is_store(path: Path) -> bool:
    """Whether a path is a Zarr store."""
    return any((path / mark).is_file() for mark in ZARR_MARKS)


def is_netcdf(path: Path) -> bool:
    """Whether a path is a NetCDF file, by its first bytes."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4).startswith(NETCDF_MARKS)


@contextmanager
def _unzipped(source: Path) -> Iterator[Path]:
    if source.is_dir() or not zipfile.is_zipfile(source):
        yield source
        return
    with (
        tempfile.TemporaryDirectory(prefix="wxaudit-") as folder,
        zipfile.ZipFile(source) as packed,
    ):
        packed.extractall(folder)
        yield next(filter(is_store, (Path(folder), *Path(folder).iterdir())), source)


def require_copyable(source: Path) -> None:
    """Raises InputError unless the source is a NetCDF file or a Zarr store, zipped or not."""
    is_zipped_store = source.is_file() and zipfile.is_zipfile(source)
    if is_zipped_store:
        with zipfile.ZipFile(source) as packed:
            is_zipped_store = any(Path(name).name in ZARR_MARKS for name in packed.namelist())
    if not (is_store(source) or is_zipped_store or is_netcdf(source)):
        raise InputError(
            f"{source}: repair writes a copy in the input's own layout, so it needs a local NetCDF "
            "file or Zarr store. Convert GRIB first, for example with `grib_to_netcdf`"
        )


def duplicate(source: Path, target: Path) -> None:
    """Copies a file or store byte for byte, or converts it if the target names the other format."""
    with _unzipped(source) as whole:
        from_store = is_store(whole)
        if from_store != (target.suffix == ".zarr" or (from_store and target.suffix != ".nc")):
            convert(whole, target)
        elif from_store:
            shutil.copytree(whole, target, copy_function=shutil.copyfile)
        else:
            shutil.copyfile(whole, target)


@contextmanager
def editing(target: Path) -> Iterator[Copy]:
    """Opens a NetCDF file or Zarr store to be changed in place."""
    if target.is_dir():
        import zarr

        consolidated = zarr.open_group(target, mode="r").metadata.consolidated_metadata
        yield Zarr(zarr.open_group(target, mode="r+", use_consolidated=False))
        if consolidated is not None:
            zarr.consolidate_metadata(target)
    else:
        import netCDF4

        with netCDF4.Dataset(target, "r+") as file:
            yield NetCdf(file)
