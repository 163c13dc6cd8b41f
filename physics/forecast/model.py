"""What every reader produces and every check consumes."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from ..core.arrays import Field, Mask, rows_of
from ..core.geometry import Geometry


class Moment(NamedTuple):
    """The address of one snapshot. Times are UTC, without a time zone.

    Either all the moments of a forecast have a member, or none has.
    """

    start: datetime
    lead_hours: float
    member: int | None = None

    @property
    def valid(self) -> datetime:
        """The valid time: the start plus the lead."""
        return self.start + timedelta(hours=self.lead_hours)


@dataclass(frozen=True)
class Damage:
    """A defect that a reader noticed and could read around. It becomes a `bad_data` finding."""

    message: str  # names the file and the cause
    variables: tuple[str, ...] = ()


class Forecast(ABC):
    """A dataset that reads one field at a time. It pickles small and is safe across threads."""

    geometry: Geometry
    moments: tuple[Moment, ...]
    """Sorted by start, then lead, then member."""
    variables: Mapping[str, tuple[float, ...]]
    """Canonical names, each with its levels in hPa from the ground up; () for a single level."""
    files: tuple[str, ...] = ()
    """The names of its files, for messages."""
    assumptions: tuple[str, ...] = ()
    damage: tuple[Damage, ...] = ()
    has_start: bool = True
    """False where the files give none, so that leads only count from the earliest time."""
    derived: frozenset[str] = frozenset()
    """Variables computed from others. Geopotential is here only if integrated hydrostatically."""

    @abstractmethod
    def read(self, variable: str, moment: Moment, level: float | None = None) -> Field:
        """A field in SI units at a level in hPa, as a new array. Raises InputError if damaged."""

    def read_many(
        self, variable: str, moments: Sequence[Moment], level: float | None = None
    ) -> Field:
        """A new array with a row for each moment. They must all have the field, or all lack it."""
        return rows_of([self.read(variable, moment, level) for moment in moments])

    def has(self, variable: str, moment: Moment, level: float | None = None) -> bool:
        """Whether a field is there.

        It may rightly be absent at one moment, as rain is at step 0.
        """
        levels = self.variables.get(variable)
        return levels is not None and (level is None or level in levels)

    def precision(self, variable: str, moment: Moment, level: float | None = None) -> float:
        """The step between the values that the file's packing can hold, in SI; 0 for floats."""
        return 0.0

    def known_gaps(self, variable: str, moment: Moment, level: float | None = None) -> Mask | None:
        """Points that are NaN for a reason other than damage. It may read the field again."""
        return None

    def accumulation_hours(self, variable: str, moment: Moment) -> float | None:
        """The hours up to `moment` over which `read` gives the total; None if it is no total."""
        return None
