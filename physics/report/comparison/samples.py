"""A value at one address of a report, and the mean and interval of several."""

from collections.abc import Sequence
from math import sqrt
from statistics import fmean, stdev
from typing import NamedTuple


class SampleKey(NamedTuple):
    """The address of a result row, with starts and members pooled."""

    check: str
    metric: str
    variable: str | None
    regime: str
    zone: str
    band: str
    level_hpa: float | None
    top_hpa: float | None
    lead_hours: float | None


class Sample(NamedTuple):
    """One row's value, and that of the reference or profile that it is compared with."""

    value: float
    yardstick: float | None
    error: float | None
    """The standard error of the value's logarithm, from the audit's bootstrap over the area."""

    @classmethod
    def mean(cls, samples: Sequence["Sample"]) -> "Sample":
        """The mean of samples. It has a yardstick or an error only if every sample does."""
        yardsticks = [s.yardstick for s in samples if s.yardstick is not None]
        errors = [s.error for s in samples if s.error is not None]
        return cls(
            fmean(sample.value for sample in samples),
            fmean(yardsticks) if len(yardsticks) == len(samples) else None,
            fmean(errors) / sqrt(len(errors)) if len(errors) == len(samples) else None,
        )


def mean_and_half_width(
    values: Sequence[float], independent: float, tail: float = 0.025
) -> tuple[float, float]:
    """The mean and half of Student's interval, for values worth `independent` samples."""
    from scipy.special import stdtrit

    half_width = float(stdtrit(independent - 1, 1 - tail)) * stdev(values) / sqrt(independent)
    return fmean(values), half_width
