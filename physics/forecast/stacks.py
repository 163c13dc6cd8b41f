"""What every format is read into: stacks of labelled 2-D fields, read on demand."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Doubles, Field, Mask, rows_of
from ..core.errors import InputError
from ..core.read_options import ReadOptions
from ..formats import limits
from .meshes import Mesh
from .quantities import Meaning
from .repeated_points import RepeatedPoints
from .times import to_seconds
from .vertical import Coefficients

LABELS = np.dtype(
    [
        ("slab", "i8"),  # its number in the stack's Slabs
        ("level", "f8"),  # hPa, or a model level's number; 0 for a single level
        ("start", "f8"),  # times are seconds since 1970; NaN where the file does not say
        ("valid", "f8"),
        ("since", "f8"),  # the beginning of an accumulation or mean
        ("member", "f8"),
    ]
)
Labels = NDArray[np.void]


class Slabs(ABC):
    """The stored 2-D fields (slabs) of one variable in one file, by number."""

    @abstractmethod
    def read(self, slab: int) -> Field:
        """A new flat array in the order of the mesh and in the file's units."""

    def read_many(self, slabs: Sequence[int]) -> Field:
        """Several such arrays, a row each."""
        return rows_of([self.read(slab) for slab in slabs])

    @abstractmethod
    def precision(self, slab: int) -> float:
        """The step of the packing, in the file's units."""

    def known_gaps(self, slab: int) -> Mask | None:
        """The points that the file itself declares to have no value."""
        return None


@dataclass(eq=False)
class Stack:
    """One variable in one file: its fields, their levels, times and members, and its meaning."""

    file: str
    name: str
    meaning: Meaning
    units: str  # as labelled
    vertical: str  # "pressure", "model" or "single"
    slabs: Slabs
    labels: Labels
    mesh: Mesh | None  # None until another file supplies the coordinates
    shape: tuple[int, ...]  # of one field
    producer: str = ""
    calendar: str = ""
    is_undated: bool = False  # its times are leads from a start that it does not give
    coefficients: Coefficients = field(default_factory=dict)
    repeated: RepeatedPoints | None = None  # columns that are stored twice and read once

    @property
    def quantity(self) -> str:
        return self.meaning.quantity


def selected(labels: Labels, options: ReadOptions) -> Labels:
    """The labels within the option `period`, picked early so that a long archive costs little."""
    if options.period:
        first, last = map(to_seconds, options.period)
        labels = labels[~((labels["valid"] < first) | (labels["valid"] > last))]
    return labels


def check_field_count(file: str, count: int) -> None:
    """Raises InputError if there are more fields than an audit reads."""
    if count > limits.FIELDS:
        raise InputError(
            f"{file}: declares {count:,} fields, over the limit of {limits.FIELDS:,}. "
            "Choose fewer with the option starts or period."
        )


def make_labels(count: int, **columns: Doubles | float) -> Labels:
    """Labels for `count` fields, with NaN for the times and members that are not given."""
    labels = np.zeros(count, LABELS)
    labels["slab"] = np.arange(count)
    for name in ("start", "valid", "since", "member"):
        labels[name] = np.nan
    for name, values in columns.items():
        labels[name] = values
    return labels
