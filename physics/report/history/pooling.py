"""Many runs as one summary. The run is the sample, so intervals need no spatial assumptions."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from pydantic import Field

from ...core.report import Part, Verdict
from .summary import Headline, RunSummary

Interval = tuple[float, float]


class Outline(NamedTuple):
    """The part of a run's summary that `pool` needs."""

    verdict: Verdict
    findings: Sequence[str]
    values: Sequence[Headline]


class PooledValue(Part):
    """One check's headline value in one regime, over many runs."""

    check: str
    regime: str
    variable: str | None
    units: str
    runs: int
    mean: float
    interval: Interval | None = Field(description="95%, of the mean over runs; null for one run.")
    minimum: float
    maximum: float
    failed_runs: int
    ratio: float | None = Field(description="Geometric mean of the ratios to the reference.")
    ratio_interval: Interval | None


class PooledSummary(Part):
    """The verdicts, findings and headline values of many runs together."""

    runs: int
    verdicts: dict[Verdict, int]
    findings: dict[str, int] = Field(description="How many runs have a finding of each kind.")
    results: list[PooledValue]


def _mean_interval(samples: Sequence[float]) -> Interval | None:
    """The mean's 95% interval by Student's t, since a bootstrap is too narrow for few runs."""
    if len(samples) < 2:
        return None
    from scipy.special import stdtrit

    count, mean = len(samples), fmean(samples)
    error = math.hypot(*sorted(x - mean for x in samples)) / math.sqrt(count * (count - 1))
    half = float(stdtrit(count - 1, 0.975)) * error
    return mean - half, mean + half


def _pooled(values: Sequence[Headline]) -> PooledValue:
    samples = [value.value for value in values]
    log_ratios = [math.log(value.ratio) for value in values if value.ratio and value.ratio > 0]
    spread = _mean_interval(log_ratios)
    return PooledValue(
        **values[0].model_dump(include={"check", "regime", "variable", "units"}),
        runs=len(values),
        mean=fmean(samples),
        interval=_mean_interval(samples),
        minimum=min(samples),
        maximum=max(samples),
        failed_runs=sum(value.status == "fail" for value in values),
        ratio=math.exp(fmean(log_ratios)) if log_ratios else None,
        ratio_interval=spread and (math.exp(spread[0]), math.exp(min(spread[1], 700))),
    )


def pool(runs: Iterable[RunSummary | Outline]) -> PooledSummary:
    """Summarises many runs as one, with each run as a sample."""
    verdicts: Counter[Verdict] = Counter()
    findings: Counter[str] = Counter()
    series: dict[tuple[str, ...], list[Headline]] = defaultdict(list)
    for run in runs:
        verdicts[run.verdict] += 1
        findings.update(set(run.findings))
        for value in run.values:
            if value.is_headline:
                series[value.check, value.regime, value.variable or "", value.units].append(value)
    return PooledSummary(
        runs=verdicts.total(),
        verdicts=verdicts,
        findings=findings,
        results=[_pooled(series[key]) for key in sorted(series)],
    )
