"""Two models at one address: their ratio, its interval, and which is closer to the yardstick.

Closer is better, not smaller: a blurred model has the smallest residuals of all.
"""

from collections.abc import Iterator, Mapping
from math import exp, hypot, log
from typing import Any, Literal, NamedTuple

from .model import Difference
from .runs import Runs
from .samples import Sample, SampleKey, mean_and_half_width

FEWEST_PAIRS = 3
HOURS_A_SAMPLE = 24  # times that are nearer together share their weather
MATERIAL = 0.1  # as a log ratio; sound models differ by this much
SHARE_OFFSET = 0.01  # of the area, added to a share so that none at all has a logarithm


class Pairs(NamedTuple):
    """Two models' samples paired by start or by lead, and how many are independent."""

    by: Literal["start", "lead"]
    samples: list[tuple[Sample, Sample]]
    independent: float


def distance(sample: Sample, address: SampleKey) -> float | None:
    """A value's distance from its yardstick, as |log ratio|; None for a signed drift."""
    if sample.yardstick is None or address.check in ("dry_mass", "water", "energy"):
        return None
    slack = SHARE_OFFSET * (address.check == "bounds")
    value, yardstick = sample.value + slack, sample.yardstick + slack
    return abs(log(value / yardstick)) if value * yardstick > 0 else None


def _pairs(
    by: Literal["start", "lead"], a: Mapping[Any, Sample], b: Mapping[Any, Sample]
) -> Pairs | None:
    shared = sorted(a.keys() & b.keys())
    if len(shared) < FEWEST_PAIRS:
        return None
    span = shared[-1] - shared[0]
    hours = span if by == "lead" else span.total_seconds() / 3600
    independent = min(len(shared), 1 + hours / HOURS_A_SAMPLE)
    return Pairs(by, [(a[at], b[at]) for at in shared], independent) if independent >= 2 else None


def _half_width(a: Sample, b: Sample, pairs: Pairs | None) -> float | None:
    """Half of the 95% interval of the log ratio."""
    if pairs and all(x.value * y.value > 0 for x, y in pairs.samples):
        ratios = [log(x.value / y.value) for x, y in pairs.samples]
        return mean_and_half_width(ratios, pairs.independent)[1]
    return None if a.error is None or b.error is None else 2 * hypot(a.error, b.error)


def _advantage(a: Sample, b: Sample, pairs: Pairs | None, address: SampleKey) -> float:
    """How much closer `a` is, where that is both material and beyond chance; or else 0."""
    ours, theirs = distance(a, address), distance(b, address)
    if ours is None or theirs is None or abs(theirs - ours) < MATERIAL:
        return 0
    gaps = [
        far - near
        for x, y in (pairs.samples if pairs else ())
        if (near := distance(x, address)) is not None and (far := distance(y, address)) is not None
    ]
    half_width = _half_width(a, b, None)
    if pairs and len(gaps) == len(pairs.samples):
        half_width = mean_and_half_width(gaps, pairs.independent)[1]
    return theirs - ours if half_width is not None and abs(theirs - ours) > half_width else 0


def differences(first: Runs, second: Runs) -> Iterator[Difference]:
    """The two models' ratio, and which is closer, at each address that both have."""
    by_lead = first.by_lead(), second.by_lead()
    for address in (address for address in first.pooled if address in second.pooled):
        starts = first.by_start[address], second.by_start[address]
        if shared := starts[0].keys() & starts[1].keys():  # like weather with like
            a, b = (Sample.mean([side[start] for start in shared]) for side in starts)
        else:
            a, b = (Sample.mean(side.pooled[address]) for side in (first, second))
        pairs = _pairs("start", *starts) or _pairs("lead", by_lead[0][address], by_lead[1][address])
        ratio = a.value / b.value if a.value * b.value > 0 else 1.0 if a == b else None
        half_width, advantage = _half_width(a, b, pairs), _advantage(a, b, pairs, address)
        interval = None
        if ratio is not None and half_width is not None and half_width < 50:
            interval = ratio / exp(half_width), ratio * exp(half_width)
        yield Difference(
            **address._asdict(),
            a=first.name,
            b=second.name,
            a_value=a.value,
            b_value=b.value,
            yardstick=a.yardstick,
            units=first.units[address[:3]],
            ratio=ratio,
            ratio_interval=interval,
            paired_by=(pairs.by if pairs else "area") if interval else None,
            closer=first.name if advantage > 0 else second.name if advantage < 0 else None,
        )
