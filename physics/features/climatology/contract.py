"""What heat waves and cold spells ask of a climatology."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import datetime

from ...core.arrays import Field
from ...core.geometry import Geometry


class Climatology(ABC):
    """One percentile of one daily statistic. `times` are the valid times of one day."""

    geometry: Geometry
    description: str
    """The climatology in words, to follow "above" or "below" in a definition."""

    @abstractmethod
    def require(self, times: Sequence[datetime]) -> None:
        """Raises Unavailable if that day is not covered. Reads no field."""

    @abstractmethod
    def limit(self, times: Sequence[datetime]) -> Field:
        """The percentile for that day, in K, on `geometry`."""


def middle(times: Sequence[datetime]) -> datetime:
    """The time halfway between the first and the last."""
    return times[0] + (times[-1] - times[0]) / 2


def ordinal(percentile: float) -> str:
    """A percentile in words, such as "90th percentile"."""
    last_digit = None if 11 <= percentile <= 13 else percentile % 10
    suffixes: dict[float | None, str] = {1: "st", 2: "nd", 3: "rd"}
    return f"{percentile:g}{suffixes.get(last_digit, 'th')} percentile"
