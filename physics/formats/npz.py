"""NumPy archives. Arrays of objects, which NumPy would unpickle, are refused."""

import math
import zipfile
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from ..core.errors import InputError
from . import limits
from .damage import parsing, truncated
from .labelled import Array, Index, LabelledDataset, slices, unnamed_dims
from .storage import Location


class _MemberArray(Array):
    def __init__(self, location: Location, member: str, header: IO[bytes]) -> None:
        self.location, self.member = location, member
        old = npy.read_magic(header) == (1, 0)
        read_header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
        self.shape, _, self.dtype = read_header(header)

    def read(self, index: Index) -> NDArray[Any]:
        with (
            self.location.open() as file,
            parsing(self.location.name, f"'{self.member}'"),
            zipfile.ZipFile(file) as archive,
            archive.open(self.member) as member,
        ):
            return np.array(npy.read_array(member, allow_pickle=False)[slices(index)])


def open_npz(location: Location) -> LabelledDataset:
    """Opens a NumPy archive, with dimensions named by their lengths."""
    dataset = LabelledDataset(location.name, {}, format="npz")
    with (
        location.open() as file,
        parsing(location.name, "the NumPy archive"),
        zipfile.ZipFile(file) as archive,
    ):
        limits.check(location.name, "variables", len(archive.infolist()), limits.VARIABLES)
        for entry in archive.infolist():
            name = entry.filename.removesuffix(".npy")
            with archive.open(entry) as member:
                array = _MemberArray(location, entry.filename, member)
            if array.dtype.hasobject:
                raise InputError(
                    f"{location.name}: '{name}' holds pickled objects, which could run code. "
                    "Save it as numbers or text."
                )
            size = math.prod(array.shape) * array.dtype.itemsize
            limits.check(location.name, f"bytes in '{name}'", size, limits.CHUNK_BYTES)
            if size > entry.file_size:
                raise truncated(f"{location.name}/{name}", entry.file_size, size)
            dataset.add(name, unnamed_dims(array.shape), array)
    return dataset
