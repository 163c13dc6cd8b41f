"""The two ways to say what a value may be: fixed limits, and a tolerance around another value."""

from dataclasses import dataclass, replace
from math import log
from typing import NamedTuple

import numpy as np

from .arrays import Doubles, Mask

STEP_SHARE = 0.25

Numbers = Doubles | float
"""An array by regime and zone, or one number for all of them."""


class WarnFail(NamedTuple):
    """The value at which something warns, and the value at which it fails."""

    warn: Numbers = np.inf
    fail: Numbers = np.inf

    @property
    def step(self) -> Numbers:
        """The distance from `warn` to `fail`; where that is 0 or infinite, a share of `warn`."""
        step = np.abs(self.fail - self.warn)
        return np.where((step > 0) & (step < np.inf), step, STEP_SHARE * np.abs(self.warn))

    def only(self, where: Mask | bool) -> "WarnFail":
        """These values where a condition is true, and infinity elsewhere."""
        return WarnFail(*(np.where(where, value, np.inf) for value in self))

    def times(self, factor: Numbers) -> "WarnFail":
        """Both values, multiplied."""
        return WarnFail(self.warn * factor, self.fail * factor)


NEVER = WarnFail()


class Limits(NamedTuple):
    """A value departs above the first pair or below the second. NaN leaves it unjudged."""

    above: WarnFail = NEVER
    below: WarnFail = NEVER.times(-1)

    def are_left_by(self, value: Numbers) -> Mask:
        """True where a value departs."""
        return np.asarray((value > self.above.warn) | (value < self.below.warn))


def at_most(warn: Numbers, fail: Numbers = np.inf) -> Limits:
    """Upper limits. With no `fail`, a value can only warn."""
    return Limits(above=WarnFail(warn, fail))


def at_least(warn: Numbers, fail: Numbers = -np.inf) -> Limits:
    """Lower limits. With no `fail`, a value can only warn."""
    return Limits(below=WarnFail(warn, fail))


def either_sign(warn: Numbers, fail: Numbers = np.inf) -> Limits:
    """Limits on the absolute value."""
    return Limits(WarnFail(warn, fail), WarnFail(-warn, -fail))


@dataclass(frozen=True)
class Tolerance:
    """How far a value may lie above a sound one: a reference's, a profile's or the start's.

    `warn` and `fail` are ratios, unless `difference` is set.
    """

    warn: Numbers = np.inf
    fail: Numbers = np.inf
    floor: Numbers = 0.0
    """In the metric's units. A smaller difference is never a departure."""
    below: WarnFail = NEVER
    """How far below it may lie. As a ratio, 2 is half."""
    difference: bool = False
    """Whether the sizes are differences in the metric's units, and not ratios."""
    in_quadrature: bool = False
    """Whether `floor` applies to sqrt(ours^2 - theirs^2), the RMS that would have to be added."""
    scatter: Numbers | None = None
    """How much two weather systems differ; by default the failing size."""
    gross: Numbers | None = None
    """The size from which 95% confidence is enough; by default 1.5 failing sizes."""
    sampling_matters: bool = True
    """Whether a departure must exceed the error of sampling places and days."""
    needs_climate: bool = False
    """Whether the value follows the weather, so that only a long archive knows what is normal."""

    @property
    def above(self) -> WarnFail:
        """How many times more it may be."""
        return WarnFail(self.warn, self.fail)

    @property
    def is_two_sided(self) -> bool:
        """Whether too little is a departure too."""
        return bool(np.isfinite(self.below.warn).any())

    @property
    def system_error(self) -> float:
        """The standard error of one weather system: `scatter`, or its logarithm for a ratio."""
        scatter = float(self.fail if self.scatter is None else self.scatter)
        return scatter if self.difference else log(scatter)

    def both_ways(self) -> "Tolerance":
        """The same tolerance, for too little as well as too much."""
        return replace(self, below=self.above)

    def with_sizes(self, above: WarnFail, below: WarnFail) -> "Tolerance":
        """The same tolerance with other sizes."""
        return replace(self, warn=above.warn, fail=above.fail, below=below)
