"""What a check says of each quantity that it measures."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from .arrays import Doubles
from .limits import Tolerance


class Averages(NamedTuple):
    """A field's area-weighted mean and RMS. A vector's mean is that of its length."""

    mean: Doubles
    rms: Doubles


Terms = Mapping[str, Averages]
"""The averages of each field that a check summed, by the field's name."""


@dataclass(frozen=True)
class Metric:
    """One number that a check reports for each regime, zone, level, band and time."""

    description: str
    units: str | None
    """None for the units of the row's variable."""
    statistic: Literal["rms", "mean"] = "rms"
    """Which average of the field of the same name it is, if it has no formula."""
    formula: Callable[[Terms], Doubles] | None = None
    """Computes it from the averages of the check's fields. It must work on arrays."""
    tolerance: Tolerance | None = None
    """Short for the commonest rule: it may be so many times the reference's or the profile's."""
    kind: str = "imbalance"
    """What a departure is a symptom of, unless a rule says otherwise."""
    also_reads: tuple[str, ...] = ()
    """Variables that it does not accuse, but whose own faults would explain it."""
    without_noise: Callable[[Terms, float], Doubles] | None = None
    """For a metric that noise lowers: the factor that undoes noise of a given mean square."""
