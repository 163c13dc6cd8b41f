"""The one type of rule, and a reading: a measured value with the rule that applies to it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from ..core.arrays import Mask
from ..core.limits import Limits, Numbers, Tolerance
from ..core.registry import declared
from ..core.report import Row, Yardstick
from ..statistics.totals import Address

EVERYWHERE = "all", "all"
"""The regime and the zone that hold every point."""
Surroundings = Literal["sound", "alike", "unknown"]
WHOLE = 0
"""The position of the regime `all`, and of the zone `all`, in an array by regime and zone."""
REGIME_ALL = ..., slice(WHOLE, WHOLE + 1), slice(None)
"""Indexes the regime `all` of such an array, at any times, in a shape that broadcasts to it."""


@dataclass(frozen=True)
class Symptom:
    """What a departure is a sign of, and how to say it."""

    name: str
    """Its name in the table of causes, and in stored profiles."""
    words: str = ""
    """A sentence with blanks, which `verdict/wording.py` lists; by default `plain_words`."""
    priority: int = 0
    """A finding quotes its symptom of highest priority."""
    aspect: Literal["mean", "pattern"] = "pattern"
    """Whether a mean or a pattern is off. Only a rule of the same aspect can clear a variable."""
    large_scale: bool = False
    """Whether it lies at scales that noise and blur cannot explain."""
    advice: str = ""
    """In place of its cause's. It may have words for each side, as `words` may."""
    located_by: str = ""
    """For a `main` metric: another term that shows better in which regime the fault lies."""


@dataclass(frozen=True)
class Rule:
    """What a value may be, where that holds, and what it means if the value is not so."""

    symptom: Symptom
    limits: Limits | None = None
    """The built-in limits."""
    holds: Mask | bool = True
    """The regimes and zones in which the relation holds. Elsewhere nothing is judged."""
    reads: str = ""
    """What is judged: by default the metric; `mean` for its signed mean; or another term."""
    from_reference: Tolerance | None = None
    comparable: Mask | bool | None = None
    """Where it is held against a reference, if that is not where it `holds`."""
    from_start: Tolerance | None = None
    from_profile: Tolerance | None = None
    is_law: bool = False
    """Whether air cannot go beyond the limits. If not, they are a norm: see `verdict/norms.py`."""
    always_applies: bool = False
    """Whether the limits apply even where a reference covers."""
    limits_from: Yardstick = "built_in"
    """What the report calls the limits."""
    accuses: tuple[str, ...] | None = None
    """The variables that could be at fault; by default the row's, or else the check's inputs."""
    relates: tuple[str, ...] = ()
    """The variables that it holds against each other, if they are more than it accuses."""
    clears: tuple[str, ...] = ()
    """The variables that it shows to be sound by passing."""
    is_undecided: bool = False
    """Whether agreeing with a third variable clears none of those that it accuses."""
    low_symptom: Symptom | None = None
    """For a value that is too low, if that is a sign of something else."""
    excuse: tuple[Numbers, Symptom] | None = None
    """A value up to which an excess is this other symptom, such as the file's rounding."""
    undo: Callable[[tuple[int, int], float, float], tuple[str, float] | None] | None = None
    """Given a cell, its value and the reference's value, says how to undo the fault, and gives
    the mean square of the `main` residual after that."""


@dataclass(frozen=True)
class Pair:
    """The forecast's value and its reference's, over the same places, times and scales."""

    ours: Numbers
    theirs: Numbers
    judged: Mask | bool = True
    covers: Mask | bool = True
    """Where the reference has enough of the area to take the place of the built-in limits."""
    error: Numbers = 0.0
    """The standard error of the log ratio, or of the difference."""
    sigmas: tuple[Numbers, Numbers] = (0.0, 0.0)
    """How many standard errors chance may reach: in an ordinary test, and for a gross effect."""
    weather: Numbers = 0.0
    """The further error from being in other weather, in units of the tolerance's scatter."""


@dataclass(frozen=True, eq=False)
class Reading:
    """A measured value with its rule: an array by regime and zone, or one number at `cell`.

    That of a time series has its times as a further axis in front.
    """

    address: Address
    value: Numbers
    """NaN where the rule does not hold."""
    rule: Rule
    pair: Pair | None = None
    cell: tuple[str, str] | None = None
    """The regime and zone of a single number."""
    units: str | None = None
    """By default its metric's."""
    notes: Mapping[str, str] | None = None
    """Words for further blanks in the symptom's sentence."""
    by_lead: Mapping[float, float] | None = None
    """Its value at each lead, where the sums do not hold that."""
    first_lead: float | None = None
    """From which it departs, in hours, if that is before the lead of its address."""
    position: tuple[float, float] | None = None
    """The latitude and longitude of the one event that it is of."""
    track: int | None = None
    """The number of the storm that it is of."""
    surroundings: Surroundings | None = None
    """For a reading of an event: whether the weather around it departs too."""
    row: Row | None = None
    """The one row that takes its grade; by default, all that pool its address."""

    @property
    def variables(self) -> tuple[str, ...]:
        """The variables that a departure accuses."""
        return inputs_of(self.address) if self.rule.accuses is None else self.rule.accuses


def inputs_of(address: Address) -> tuple[str, ...]:
    """The variables that the value at an address is computed from."""
    return (address.variable,) if address.variable else declared("checks")[address.check].inputs


def plain_words(address: Address) -> str:
    """A sentence for a symptom that has none of its own."""
    check = declared("checks")[address.check]
    if address.metric == "main":
        subject = check.title + " ($variable)" * bool(address.variable)
        return f"{subject}$cell is too ${{low|high}}: it is $measure."
    return (
        f"The metric {address.metric} of {address.check} is too ${{low|high}}$cell: it is $measure."
    )
