"""Makes a comparison from each model's audits: each whole, and all on what they share."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from math import exp, sqrt
from statistics import fmean

from ...core.report import Finding, Skill
from ...core.words import listed
from ..season.model import Season
from ..season.pooling import pool_extremes
from .audits import Audited, common_layers, shared_part, shared_samples
from .choosing import choose, error_ratios, is_told_apart
from .differences import differences, distance
from .model import ComparedModel, Comparison, Difference, Pooled, RefusedModel
from .runs import Runs
from .samples import Sample, mean_and_half_width
from .scope import Common


def _pooled(runs: Runs) -> Iterator[Pooled]:
    for address, samples in runs.pooled.items():
        mean, interval = Sample.mean(samples), None
        starts = runs.by_start[address]
        days = 1 + (max(starts) - min(starts)).total_seconds() / 86400 if starts else 0
        if (independent := min(len(starts), days)) >= 2:
            half_width = mean_and_half_width(
                [sample.value for sample in starts.values()], independent
            )[1]
            interval = mean.value - half_width, mean.value + half_width
        yield Pooled(
            **address._asdict(),
            value=mean.value,
            units=runs.units[address[:3]],
            interval=interval,
            yardstick=mean.yardstick,
            starts=len(starts) or len(runs.starts),
        )


def _inconsistency(models: Sequence[Runs]) -> list[float | None]:
    """Each model's mean factor from its yardsticks, with each shared check counted once."""
    by_check: dict[str, list[list[float]]] = defaultdict(list)
    for address in models[0].pooled:
        pooled = address[3:] == ("all", "all", "all", None, None, None)
        if pooled and all(address in runs.pooled for runs in models):
            found = [distance(Sample.mean(runs.pooled[address]), address) for runs in models]
            if None not in found:
                by_check[address.check].append([gap or 0 for gap in found])
    return [
        exp(fmean(fmean(gaps[n] for gaps in each) for each in by_check.values()))
        if by_check
        else None
        for n in range(len(models))
    ]


def _errors(models: Sequence[Runs]) -> list[float | None]:
    ratios = [error_ratios(runs, models[0]) for runs in models]
    best = min((fmean(own) for own in ratios if own), default=0)
    return [exp(fmean(own) - best) if own else None for own in ratios]


def _skill(scores: Sequence[Skill]) -> Iterator[Skill]:
    groups = defaultdict(list)
    for score in scores:
        groups[score.variable, score.level_hpa, score.lead_hours, score.against].append(score)
    for group in groups.values():
        reference_squares = [
            score.reference_rmse**2 for score in group if score.reference_rmse is not None
        ]
        yield group[0].model_copy(
            update={
                "rmse": sqrt(fmean(score.rmse**2 for score in group)),
                "bias": fmean(score.bias for score in group),
                "reference_rmse": sqrt(fmean(reference_squares))
                if len(reference_squares) == len(group)
                else None,
            }
        )


def _distinct(findings: Sequence[Finding]) -> list[Finding]:
    """The findings with those of one kind, variables and zones given once, by the worst."""
    first: dict[tuple[str, ...], Finding] = {}
    for finding in sorted(findings, key=lambda finding: finding.severity != "fail"):
        first.setdefault((finding.kind, *finding.variables, *finding.zones), finding)
    return list(first.values())


def _notes(whole: Sequence[Runs], shared: Sequence[Runs]) -> Iterator[str]:
    for own, part in zip(whole, shared, strict=True):
        if part.verdicts and own.verdict != part.verdict:
            yield (
                f"The verdict of {own.name} is {own.verdict}, but {part.verdict} on what all the "
                "models have."
            )
    if len({frozenset(runs.grids) for runs in whole}) > 1:
        yield (
            "The models' grids differ, and residuals depend on the grid. Read which is closer to "
            "its yardstick, and not the ratio."
        )
    samples = (s for runs in shared for each in runs.pooled.values() for s in each)
    if shared[1:] and all(sample.yardstick is None for sample in samples):
        yield "With no reference, truth or profile in common, nothing says which model is closer."


def _recommendation(
    whole: Sequence[Runs], shared: Sequence[Runs], common: Common, rows: Sequence[Difference]
) -> tuple[str | None, str]:
    if common.obstacle:
        return None, f"No model can be recommended: {common.obstacle}."
    name, reason = choose(shared)
    is_partial, scope = any(common.left_out()), " That is on what all the models have."
    if name is None:
        return None, reason + scope * is_partial
    index = [runs.name for runs in shared].index(name)
    others = (runs for runs in shared if runs.name != name and is_partial)
    if alike := [runs.name for runs in others if not is_told_apart(shared[index], runs, rows)]:
        return None, (
            f"{name} has a better verdict than {listed(alike)}, but no better values where both "
            "were audited. Audit them with the same times, checks and yardsticks."
        )
    if whole[index].verdict == "fail":
        return None, f"{name} does best on what all the models have, but it fails outside that."
    return name, reason + scope * is_partial


def _season(audits: Sequence[Audited]) -> Season:
    return pool_extremes([(audit.id, audit.extremes) for audit in audits])


def _shared(models: Mapping[str, Sequence[Audited]], common: Common) -> list[Runs]:
    layers = common_layers(audit for audits in models.values() for audit in audits)
    found = [Runs(name) for name in models]
    for runs in found:
        audits = [audit for audit in models[runs.name] if common.covers(audit.scope)]
        for audit in audits:
            runs.add(shared_part(audit, common), shared_samples(audit, common, layers))
        runs.add_pooled(list(filter(common.counts, _season(audits).pooled_findings)))
    return found


def _whole(name: str, audits: Sequence[Audited]) -> tuple[Runs, Season]:
    runs, season = Runs(name), _season(audits)
    for audit in audits:
        runs.add(audit, audit.samples())
    runs.add_pooled(season.pooled_findings)
    return runs, season


def compare_audits(
    models: Mapping[str, Sequence[Audited]],
    notes: Sequence[str] = (),
    refused: Sequence[RefusedModel] = (),
) -> Comparison:
    """Compares models by their audits. One model alone gives the pooled view of its season."""
    notes = [*(f"{each.name} could not be audited. {each.reason}" for each in refused), *notes]
    said = {"notes": notes, "refused": list(refused)}
    if not models:
        none = {"recommended": None, "reason": "No model could be audited."}
        return Comparison.model_validate(none | said | {"models": [], "differences": []})
    whole, seasons = zip(*(_whole(*each) for each in models.items()), strict=True)
    shared, rows = list(whole), []
    if len(models) > 1:
        common = Common({name: [audit.scope for audit in own] for name, own in models.items()})
        shared = _shared(models, common)
        rows = [row for pair in combinations(shared, 2) for row in differences(*pair)]
        recommended, reason = _recommendation(whole, shared, common, rows)
        notes += [*common.left_out(), *_notes(whole, shared)]
    elif refused:
        recommended, reason = None, f"Only {whole[0].name} could be audited."
    else:
        recommended, reason = choose(whole)
    measures = zip(whole, shared, seasons, _errors(shared), _inconsistency(shared), strict=True)
    compared = [
        ComparedModel(
            **dict(season),
            name=runs.name,
            verdict=runs.verdict,
            common_verdict=part.verdict if part.verdicts and part.verdict != runs.verdict else None,
            findings=_distinct(runs.findings) if runs.verdicts[1:] else runs.findings,
            skill=list(_skill(runs.skill)),
            starts=len(runs.starts),
            error=error,
            inconsistency=inconsistency,
            results=list(_pooled(runs)),
        )
        for runs, part, season, error, inconsistency in measures
    ]
    chosen = {"recommended": recommended, "reason": reason}
    return Comparison.model_validate(chosen | said | {"models": compared, "differences": rows})
