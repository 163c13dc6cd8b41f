"""Ratios over events, with intervals in which each event is one sample, however many its points."""

from collections.abc import Sequence
from math import exp, sqrt
from typing import NamedTuple

import numpy as np

PRIOR_EVENTS = 3  # what the usual scatter between events counts for, beside the observed one


class Squares(NamedTuple):
    """One event's weight, and the weighted sums of squares of a value and of its yardstick."""

    weight: float
    ours: float
    theirs: float


def total(parts: Sequence[Squares]) -> Squares:
    """The sums over several times or events."""
    return Squares(*map(sum, zip(*parts, strict=True)))


def log_ratio_reach(events: Sequence[Squares], scatter: float) -> float:
    """Half the width of the 95% interval of the log ratio of the two RMS values.

    A few events cannot show how much events differ, so `scatter`, the usual standard deviation of
    one event's log ratio, is pooled with what they show. One event then has an interval too.
    """
    from scipy.special import stdtrit

    weight, ours, theirs = np.array(events or [Squares(1, 1, 1)], np.float64).T
    count = weight.sum() ** 2 / (weight @ weight)
    influence = (ours / ours.sum() - theirs / theirs.sum()) / 2
    freedom = PRIOR_EVENTS + count - 1
    variance = (PRIOR_EVENTS * scatter**2 / count + count * influence @ influence) / freedom
    return float(stdtrit(freedom, 0.975)) * sqrt(variance)


def interval(ratio: float, reach: float) -> tuple[float, float]:
    """The interval of a ratio, from half the width of that of its logarithm."""
    return ratio * exp(-reach), ratio * exp(reach)
