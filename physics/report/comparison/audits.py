"""What a comparison keeps of one audit, and the part of that which all the models share."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from math import log, sqrt
from statistics import fmean
from typing import NamedTuple

from ...core.report import Finding, Report, Row, Skill, Verdict
from ..season.model import RunExtremes
from ..season.pooling import extremes_of
from .samples import Sample, SampleKey
from .scope import Common, Scope

METRICS = ("main", "gain", "wet_share", "peak_wind")

Samples = dict[tuple[SampleKey, datetime | None], Sample]
"""By address and start. A start of None pools several."""
Errors = dict[datetime, dict[tuple[str, float | None, int], float]]
"""RMSE by start, and then by variable, level and the number of starts that it pools."""
Layers = Mapping[tuple[str, str, str | None], Collection[tuple[float | None, float | None]]]
"""For each check, metric and variable, the levels or layers at which it has rows."""


class Values(NamedTuple):
    """The numbers of one row."""

    value: float | None
    profile: float | None
    compared: float | None
    reference: float | None
    error: float | None

    @classmethod
    def of(cls, row: Row) -> "Values":
        """A row's numbers, with its interval as the standard error of a logarithm."""
        ends = row.ratio_interval
        error = log(ends[1] / ends[0]) / 4 if ends and ends[0] > 0 else None
        return cls(row.value, row.profile_value, row.compared_value, row.reference_value, error)

    def sample(self, yardsticks: Collection[str]) -> Sample | None:
        """The value, beside the first of these yardsticks that the row has."""
        if self.reference is not None and "reference" in yardsticks:
            both = self.reference, self.error
            return None if self.compared is None else Sample(self.compared, *both)
        profile = self.profile if "profile" in yardsticks else None
        return None if self.value is None else Sample(self.value, profile, None)


_shared_key = lru_cache(maxsize=2**16)(SampleKey)  # a season's runs then share their addresses


@dataclass(frozen=True)
class Audited:
    """One report, small enough that those of a season fit in memory."""

    id: str | None
    scope: Scope
    verdict: Verdict
    findings: list[Finding]
    skill: list[Skill]
    errors: Errors
    rows: dict[tuple[SampleKey, datetime | None], Values]
    units: dict[tuple[str, str, str | None], str]
    extremes: RunExtremes

    @classmethod
    def of(cls, report: Report, id: str | None = None) -> "Audited":
        """What is kept of a report. `id` is that of its audit in a service."""
        scope, rows, units = Scope.of(report), {}, {}
        only = next(iter(scope.leads)) if len(scope.leads) == 1 else None
        for row in report.results:
            if row.metric in METRICS and row.member is None:
                key = _shared_key(*(getattr(row, name) for name in SampleKey._fields))
                rows[key, row.start or only], units[key[:3]] = Values.of(row), row.units
        errors: Errors = defaultdict(dict)
        for score in report.skill_by_start:
            errors[score.start][score.variable, score.level_hpa, 1] = score.rmse
        if only and not report.skill_by_start:  # as reports were once stored
            pooled = (score for score in report.skill if score.lead_hours is None)
            errors[only] = {(score.variable, score.level_hpa, 1): score.rmse for score in pooled}
        kept = report.verdict, report.findings, report.skill, errors, rows, units
        return cls(id, scope, *kept, extremes_of(report))

    def samples(self, yardsticks: Collection[str] = ("reference", "profile")) -> Samples:
        """Each row's value with its yardstick."""
        found = ((at, values.sample(yardsticks)) for at, values in self.rows.items())
        return {at: sample for at, sample in found if sample}


def common_layers(audits: Iterable[Audited]) -> Layers:
    """The levels and layers that every audit has, among those that have the quantity."""
    common: dict[tuple[str, str, str | None], set[tuple[float, float | None]]] = {}
    for audit in audits:
        own = defaultdict(set)
        for key, _ in audit.rows:
            if key.level_hpa is not None:
                own[key[:3]].add((key.level_hpa, key.top_hpa))
        for quantity, layers in own.items():
            common[quantity] = common.get(quantity, layers) & layers
    return common


def _pooled_again(
    samples: Samples,
    pooled: Callable[[SampleKey], SampleKey],
    is_common: Callable[[SampleKey, datetime | None], bool],
) -> Iterator[tuple[tuple[SampleKey, datetime | None], Sample]]:
    """The rows at the common places along one axis, and their means in place of the pooled ones."""
    parts = defaultdict(list)
    for (key, start), sample in samples.items():
        if key != pooled(key) and is_common(key, start):
            parts[pooled(key), start].append(sample)
            yield (key, start), sample
    yield from ((at, Sample.mean(own)) for at, own in parts.items())


def _common_leads(scope: Scope, common: Common) -> dict[datetime | None, frozenset[float]]:
    """The leads to keep of each start, and of the rows that pool starts if any may be kept."""
    leads: dict[datetime | None, frozenset[float]] = {
        start: common.leads[start] for start in scope.leads if start in common.leads
    }
    if len(leads) == len(scope.leads):
        leads[None] = frozenset.intersection(*leads.values())
    return leads


def shared_samples(audit: Audited, common: Common, layers: Layers) -> Samples:
    """An audit's samples over the common times and levels, against the common yardsticks."""
    samples, scope = audit.samples(common.yardsticks), audit.scope
    if not common.is_relabelled:
        leads = _common_leads(scope, common)
        samples = {at: sample for at, sample in samples.items() if at[1] in leads}
        if not common.uneven_starts.isdisjoint(scope.leads):
            if len(hours := frozenset().union(*scope.leads.values())) == 1:  # so no row names it
                (only,) = hours
                samples = {(k._replace(lead_hours=only), at): s for (k, at), s in samples.items()}
            samples = dict(
                _pooled_again(
                    samples,
                    lambda key: key._replace(lead_hours=None),
                    lambda key, start: key.lead_hours in leads[start],
                )
            )
    if not common.has_uneven_levels:
        return samples
    on_levels = _pooled_again(
        samples,
        lambda key: key._replace(level_hpa=None, top_hpa=None),
        lambda key, _: (key.level_hpa, key.top_hpa) in layers[key[:3]],
    )
    return {at: s for at, s in samples.items() if at[0][:3] not in layers} | dict(on_levels)


def _shared_errors(audit: Audited, common: Common) -> Errors:
    starts = audit.scope.leads
    if "target" not in common.yardsticks:
        return {}
    errors = {
        start: own
        for start, own in audit.errors.items()
        if start in common.leads and start not in common.uneven_starts
    }
    leads = _common_leads(audit.scope, common).get(None)
    if not leads or common.uneven_starts.isdisjoint(starts):
        return errors
    squares = defaultdict(list)
    for score in (score for score in audit.skill if score.lead_hours in leads):
        squares[score.variable, score.level_hpa, len(starts)].append(score.rmse**2)
    # A report has no RMSE by both start and lead, so its starts here make one sample.
    return errors or {min(starts): {field: sqrt(fmean(own)) for field, own in squares.items()}}


def shared_part(audit: Audited, common: Common) -> Audited:
    """The audit with only the findings and errors that every model could have, judged by those."""
    findings, verdict = list(filter(common.counts, audit.findings)), audit.verdict
    if verdict != "inconclusive" and len(findings) < len(audit.findings):
        severities = {finding.severity for finding in findings}
        verdict = "fail" if "fail" in severities else "warn" if severities else "pass"
    return replace(audit, verdict=verdict, findings=findings, errors=_shared_errors(audit, common))
