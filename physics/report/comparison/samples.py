"""What one model's reports hold at each address: its value, and the samples behind that."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from math import log, sqrt
from statistics import fmean, stdev
from typing import NamedTuple

from ...core.report import Finding, Report, Row, Skill, Verdict

METRICS = ("main", "gain", "wet_share", "peak_wind")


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
    def of(cls, row: Row) -> "Sample | None":
        """The sample in a row; None if the row has no value."""
        value, yardstick, error = row.value, row.profile_value, None
        if row.reference_value is not None:
            value, yardstick = row.compared_value, row.reference_value
        if row.ratio_interval and row.ratio_interval[0] > 0:
            error = log(row.ratio_interval[1] / row.ratio_interval[0]) / 4
        return None if value is None else cls(value, yardstick, error)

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


@dataclass
class Runs:
    """What is kept of one model's reports, added one by one so that a season fits in memory."""

    name: str
    verdicts: list[Verdict] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    skill: list[Skill] = field(default_factory=list)
    starts: set[datetime] = field(default_factory=set)
    grids: set[tuple[int, tuple[float, ...]]] = field(default_factory=set)
    units: dict[SampleKey, str] = field(default_factory=dict)
    pooled: dict[SampleKey, list[Sample]] = field(default_factory=lambda: defaultdict(list))
    by_start: dict[SampleKey, dict[datetime, Sample]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    rmse: dict[datetime, dict[tuple[str, float | None], float]] = field(
        default_factory=lambda: defaultdict(dict)
    )

    @classmethod
    def of(cls, name: str, reports: Iterable[Report]) -> "Runs":
        """The runs of the model `name`, from its reports."""
        runs = cls(name)
        for report in reports:
            runs.add(report)
        return runs

    def add(self, report: Report) -> None:
        """Adds one report's verdict, findings, skill and results."""
        starts = report.forecast.starts or report.forecast.times[:1]
        self.verdicts.append(report.verdict)
        self.findings += report.findings
        self.skill += report.skill
        self.starts.update(starts)
        self.grids.add((report.forecast.grid.points, tuple(report.forecast.levels_hpa)))
        for score in report.skill_by_start:
            self.rmse[score.start][score.variable, score.level_hpa] = score.rmse
        if len(starts) == 1 and not report.skill_by_start:  # as reports were once stored
            pooled = (score for score in report.skill if score.lead_hours is None)
            self.rmse[starts[0]] |= {(s.variable, s.level_hpa): s.rmse for s in pooled}
        for row in report.results:
            if row.metric in METRICS and row.member is None and (sample := Sample.of(row)):
                address = SampleKey(*(getattr(row, name) for name in SampleKey._fields))
                self.units[address] = row.units
                if row.start is None:
                    self.pooled[address].append(sample)
                if start := row.start or (starts[0] if len(starts) == 1 else None):
                    self.by_start[address][start] = sample

    def by_lead(self) -> dict[SampleKey, dict[float, Sample]]:
        """For each address with lead pooled, the mean sample at each lead in hours."""
        by_address: dict[SampleKey, dict[float, Sample]] = defaultdict(dict)
        for address, samples in self.pooled.items():
            if address.lead_hours is not None:
                by_address[address._replace(lead_hours=None)][address.lead_hours] = Sample.mean(
                    samples
                )
        return by_address
