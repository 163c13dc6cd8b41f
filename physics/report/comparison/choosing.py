"""The model to ship: the one with the lowest error among those with the best verdict."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from math import exp, log, sqrt
from statistics import fmean

from ...core.report import Finding, Skill, Verdict
from ...core.words import listed
from .differences import differences, distance
from .model import ComparedModel, Comparison, Pooled
from .samples import Runs, Sample, mean_and_half_width

BEST_FIRST: tuple[Verdict, ...] = ("pass", "warn", "inconclusive", "fail")
CHANCE_WARNINGS = 0.1  # of a season's audits, which a sound model may draw
MANY_STARTS = 5  # from which their own scatter says what chance is
BETWEEN_MEMBERS = 0.3  # the scatter of the log ratio of two sound members' RMSE, in one storm
SIGMAS, TAIL = 2.5, 0.005
LEAST_GAIN = 0.02  # in RMSE
NEAR_EXACT = 1e-3  # of the other's RMSE; a model may be the truth itself


def verdict_of(runs: Runs) -> Verdict:
    """A model's worst verdict over its runs. One failure counts, but a rare warning does not."""
    rare = runs.verdicts.count("warn") <= CHANCE_WARNINGS * len(runs.verdicts)
    counted = (verdict for verdict in runs.verdicts if not (rare and verdict == "warn"))
    return max(counted, key=BEST_FIRST.index)


def error_ratios(a: Runs, b: Runs) -> list[float]:
    """For each start that both have: the log of a's RMSE over b's, as a mean over their fields."""
    ratios = []
    for start in sorted(a.rmse.keys() & b.rmse.keys()):
        both = [
            (x, y) for key, x in a.rmse[start].items() if (y := b.rmse[start].get(key)) is not None
        ]
        # Each field votes with its share of the two errors, so that no one field decides.
        share = fmean([x / (x + y) for x, y in both if x + y] or [0.5])
        share = min(max(share, NEAR_EXACT), 1 - NEAR_EXACT)
        ratios += [log(share / (1 - share))] if both else []
    return ratios


def _beats(a: Runs, b: Runs) -> bool:
    if not (ratios := error_ratios(a, b)):
        return False
    half_width = SIGMAS * BETWEEN_MEMBERS / sqrt(len(ratios))
    if len(ratios) >= MANY_STARTS:
        shared = a.rmse.keys() & b.rmse.keys()
        days = 1 + (max(shared) - min(shared)).total_seconds() / 86400
        if (independent := min(len(ratios), days)) >= MANY_STARTS:
            half_width = mean_and_half_width(ratios, independent, TAIL)[1]
    return -fmean(ratios) > max(half_width, LEAST_GAIN)


def _choose(models: Sequence[Runs]) -> tuple[str | None, str]:
    best = min(map(verdict_of, models), key=BEST_FIRST.index)
    if best in ("fail", "inconclusive"):
        return None, "No model can be recommended: " + (
            "all fail." if best == "fail" else "none could be judged sound."
        )
    leaders = [runs for runs in models if verdict_of(runs) == best]
    names, did = listed(runs.name for runs in leaders), {"pass": "pass", "warn": "only warn"}[best]
    if len(leaders) == 1:
        return leaders[0].name, f"{names} alone has the best verdict, {best}."
    for runs in leaders:
        if all(_beats(runs, other) for other in leaders if other is not runs):
            return runs.name, f"{names} {did}, and {runs.name} has clearly the lowest error."
    if not all(error_ratios(*pair) for pair in combinations(leaders, 2)):
        return None, f"{names} {did}. To choose, give a truth or a reference, and the same starts."
    return None, f"{names} {did}, and their errors differ by no more than chance. Try more starts."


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
            units=runs.units[address],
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


def _notes(models: Sequence[Runs]) -> Iterator[str]:
    if len({frozenset(runs.starts) for runs in models}) > 1:
        yield "The models' starts differ. Differences use the shared ones, where there are any."
    if len({frozenset(runs.grids) for runs in models}) > 1:
        yield (
            "The models' grids or levels differ, and residuals depend on both. Read `closer`, "
            "which holds each against its own yardstick, and not the ratio."
        )
    samples = (s for runs in models for each in runs.pooled.values() for s in each)
    if all(sample.yardstick is None for sample in samples):
        yield "With no reference, truth or profile, nothing says which model is closer."


def compare_runs(models: Sequence[Runs], notes: Sequence[str] = ()) -> Comparison:
    """One model alone gives the pooled view of its season."""
    recommended, reason = _choose(models)
    return Comparison(
        recommended=recommended,
        reason=reason,
        models=[
            ComparedModel(
                name=runs.name,
                verdict=verdict_of(runs),
                findings=_distinct(runs.findings) if runs.verdicts[1:] else runs.findings,
                skill=list(_skill(runs.skill)),
                starts=len(runs.starts),
                error=error,
                inconsistency=inconsistency,
                results=list(_pooled(runs)),
            )
            for runs, error, inconsistency in zip(
                models, _errors(models), _inconsistency(models), strict=True
            )
        ],
        differences=[row for pair in combinations(models, 2) for row in differences(*pair)],
        notes=[*notes, *_notes(models)],
    )
