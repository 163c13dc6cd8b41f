"""What a check says of each quantity that it measures."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from .arrays import Doubles


class Averages(NamedTuple):
    """Area-weighted. The mean is signed for a scalar, and of the length for a vector."""

    mean: Doubles
    rms: Doubles


@dataclass(frozen=True)
class Place:
    """What a built-in limit may depend on."""

    variable: str | None
    level: float | None
    top: float | None
    band: str
    regime: str
    spacing: float  # m
    near_ground: bool  # within 150 hPa of the surface, where friction rules
    area: float = float("inf")  # m2, of the points that count in a mean snapshot
    min_latitude: float = 20
    knows_terrain: bool = True


@dataclass(frozen=True)
class Tolerance:
    """How far a forecast may exceed its reference: as a ratio, and by more than `floor`."""

    warn: float
    fail: float
    floor: float = 0.0
    """In the metric's units. Applies to sqrt(f^2 - r^2) for an RMS, and to |f - r| otherwise."""
    floor_scale: str | None = None
    """A term whose RMS multiplies |f - r| before it meets the floor."""
    two_sided: bool = False
    difference: bool = False
    """`warn` and `fail` are differences, as for an angle."""
    up_to_hpa: float = 0.0
    """Levels above it are reported, but not judged."""


@dataclass(frozen=True)
class Metric:
    description: str
    units: str | None
    """None for the units of the row's variable."""
    statistic: Literal["rms", "mean"] = "rms"
    formula: Callable[[Mapping[str, Averages]], Doubles] | None = None
    """Computes the metric from the moments of fields and parts. It must work on arrays."""
    tolerance: Tolerance | None = None
    limit: Callable[[Place], float | None] | None = None
    """The magnitude above which a row fails where no reference covers it; None for no limit."""
    kind: str = "imbalance"
    """Of the finding that a failure becomes, when no other cause explains it."""
    words: str = ""
    """The sentence of a departure, as a `Symptom` has it."""
    low_words: str = ""
    telling: int = 0
    large_scale: bool = False
    vouches: tuple[str, ...] = ()
    """The variables that it clears by passing."""
    also_reads: tuple[str, ...] = ()
    """Variables that it does not blame, but whose own faults explain it."""
    without_noise: Callable[[Mapping[str, Averages], float], Doubles] | None = None
    """The factor that would undo noise which adds so much to the mean square of `main`."""
    rescaled: Callable[[Mapping[str, Averages], float], Doubles] | None = None
    """The mean square of `main`, were the winds multiplied by a factor."""
