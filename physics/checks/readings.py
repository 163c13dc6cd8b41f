"""What a check hands to the verdict: its measurements, each with what would make it a fault."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ..core.arrays import Doubles, Mask
from ..core.registry import declared
from ..core.report import Row, Yardstick
from ..statistics.totals import Address

CONTRADICTIONS = ("bias", "imbalance", "inconsistency")
"""The symptoms in which variables disagree, so that any of them may be at fault."""

Numbers = Doubles | float
"""By regime and zone, or one for all."""


class WarnFail(NamedTuple):
    warn: Numbers = np.inf
    fail: Numbers = np.inf

    def only(self, where: Mask | bool) -> "WarnFail":
        """Out of reach elsewhere: a fault must show its other signs too."""
        return WarnFail(*(np.where(where, step, np.inf) for step in self))

    def times(self, factor: Numbers) -> "WarnFail":
        return WarnFail(self.warn * factor, self.fail * factor)


NEVER, NO_FLOOR = WarnFail(), WarnFail(-np.inf, -np.inf)


class Limits(NamedTuple):
    """The values at which a reading warns and fails. Nothing is judged where one is NaN."""

    above: WarnFail = NEVER
    below: WarnFail = NO_FLOOR


@dataclass(frozen=True)
class Allowance:
    """How far a sound value may lie from another sound one."""

    above: WarnFail = NEVER
    below: WarnFail = NEVER
    """Both positive: a ratio of 2 below is half."""
    ratios: bool = True
    """Otherwise differences."""
    floor: Numbers = 0.0
    """A smaller difference is never a departure."""
    in_quadrature: bool = False
    """The floor is the RMS of what would have to be added."""
    scatter: Numbers | None = None
    """How much two weather systems differ; by default a failing departure."""
    gross: Numbers | None = None
    """From here on 95% confidence is enough; by default 1.5 failing departures."""
    of_climate: bool = False
    """It follows the weather itself, so only a long archive can say what is normal."""


@dataclass(frozen=True)
class Pair:
    """The forecast and its reference over the same places, times and scales."""

    ours: Numbers
    theirs: Numbers
    judged: Mask | bool = True
    covers: Mask | bool = True
    """Where it reaches enough of the area to take the place of the built-in limit."""
    error: Numbers = 0.0
    """The standard error of the log ratio, or of the difference."""
    spans: tuple[Numbers, Numbers] = (0.0, 0.0)
    """How many standard errors chance may reach: in an ordinary test, and for a gross effect."""
    weather: Numbers = 0.0
    """The further error from being in other weather, in units of the allowance's scatter."""


@dataclass(frozen=True)
class Symptom:
    name: str
    """What the table of causes knows it by."""
    words: str = ""
    """$names and $where speak of the whole finding; $variable, $at, $cell, $measure of one cell."""
    aspect: Literal["mean", "pattern"] = "pattern"
    """Only relations of one aspect are witnesses to each other."""
    telling: int = 0
    """A finding quotes its most telling symptom."""
    large_scale: bool = False
    """Noise and blur cannot cause it."""

    @property
    def is_contradiction(self) -> bool:
        return self.name in CONTRADICTIONS


@dataclass(frozen=True, eq=False)
class Reading:
    """One measurement: arrays by regime and zone, or one number at `cell`."""

    address: Address
    value: Numbers
    """NaN where there are too few points to judge."""
    high: Symptom
    low: Symptom | None = None
    """By default the same."""
    limits: Limits | None = None
    pair: Pair | None = None
    from_reference: Allowance | None = None
    from_start: Allowance | None = None
    from_profile: Allowance | None = None
    """By default `from_start`, or its metric's tolerance."""
    firm: bool = False
    """The limits hold even where a reference covers."""
    basis: Yardstick = "built_in"
    """What the limits are called."""
    cell: tuple[str, str] | None = None
    row: Row | None = None
    """The one row that takes its grade; by default, all that pool its address."""
    units: str | None = None
    """By default its metric's."""
    suspects: tuple[str, ...] | None = None
    """The variables that could be at fault; by default the address's, or the check's inputs."""
    held: tuple[str, ...] = ()
    """The variables that it holds against each other, where that is more than `suspects`."""
    vouches: tuple[str, ...] = ()
    """Those that it clears by passing."""
    excuse: tuple[Numbers, Symptom] | None = None
    """A value up to which a departure is this other symptom."""
    notes: Mapping[str, str] | None = None
    """More words for its sentence."""
    course: Mapping[float, float] | None = None
    """Its value at each lead, where the sums do not hold that."""
    undo: Callable[[tuple[int, int], float, float], tuple[str, float] | None] | None = None
    """From a cell, its value and the reference's: a cure, and the mean square that it leaves."""

    @property
    def variables(self) -> tuple[str, ...]:
        return inputs_of(self.address) if self.suspects is None else self.suspects


def inputs_of(address: Address) -> tuple[str, ...]:
    return (address.variable,) if address.variable else declared("checks")[address.check].inputs
