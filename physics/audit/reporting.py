"""From merged sums to the report."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import numpy as np

from ..checks.contract import Measured, Summary, all_checks
from ..checks.storms.check import STORM_STRUCTURE
from ..core import profile as stored
from ..core.arrays import Doubles
from ..core.errors import Unavailable
from ..core.report import (
    Event,
    Finding,
    NotAssessed,
    Provenance,
    RegimeSummary,
    Report,
    Row,
    Yardstick,
)
from ..core.variables import IMPLIED_REGIMES
from ..core.words import listed
from ..features.storms.structure import Structure
from ..regimes.custom import chosen_regimes
from ..verdict.coverage import examined
from ..verdict.findings import Blame, Judgement, worst_first
from ..verdict.norms import Norms, built_in_norms
from ..verdict.policy import PolicyYardstick, waiver_words
from ..verdict.profile import ProfileYardstick
from ..verdict.scoring import (
    is_unearned,
    scorecard,
    unjudged,
    unjudged_regimes,
    verdict_of,
    withhold_passes,
)
from .describing import summarise
from .events import Storms, describe_events, storm_statuses
from .extremes import Sightings, extremes, graded, stress_curves
from .judging import gather_evidence, has_broken_yardstick, judged
from .layers import layer_scores
from .plan import Plan
from .rows import grade_rows, quoted_rows, result_rows
from .scene import Tracks
from .skill import rms, skill_rows, start_rows
from .tally import FORECAST, OWN, REFERENCE, Tally


@np.errstate(all="ignore")
def build_report(
    plan: Plan,
    tracks: Tracks,
    tally: Tally,
    provenance: Provenance,
    profile: stored.Profile | None = None,
    norms: Norms | None = None,
) -> tuple[Report, list[Blame]]:
    """The report of an audit, and where each finding saw its fault."""
    regimes = _regimes(plan, tally.areas)
    found = [regime.name for regime in regimes if regime.status == "found"]
    summary = summaries(plan, tally)
    evidence = gather_evidence(plan, tally)
    rows = [*result_rows(plan, evidence, found), *summary.rows]
    not_assessed = [*plan.not_assessed, *summary.not_assessed]
    not_assessed += _without_values(plan, rows, not_assessed)
    absent = {regime.name for regime in regimes if regime.status == "absent"}
    policy = PolicyYardstick(plan.options.policy, rows, absent)
    archive = ProfileYardstick(profile, evidence) if profile else None
    if archive:
        archive.annotate(rows)
    sightings = Sightings(tally)
    evidence.extremes = list(extremes(evidence, rows, sightings))
    judgement = judged(
        plan,
        tracks,
        tally,
        evidence,
        regimes,
        summary.readings,
        policy,
        archive,
        norms or built_in_norms(),
    )
    summary.assumptions += archive.notes() if archive else ()
    grade_rows(plan, evidence, rows, judgement)
    coverage = examined(plan.forecast.forecast.variables, judgement.results)
    is_compared = any(row.reference_value is not None for row in rows) or any(
        "reference" in each.yardsticks for each in coverage
    )
    unused = _unused_yardsticks(plan, is_compared, archive, judgement.findings)
    findings = worst_first([*judgement.findings, *unused])
    unapplied = policy.unapplied
    withheld = withhold_passes(findings, rows, plan.views.broken)
    not_run = [entry.check for entry in not_assessed if entry.check]
    card = scorecard([*plan.checks, *not_run], found, rows, judgement.statuses, plan.regime_names)
    incomplete = bool(unapplied) or not set(plan.options.policy.require).isdisjoint(not_run)
    incomplete |= bool(unused) or has_broken_yardstick(plan, tally)
    incomplete |= is_unearned(coverage) and not plan.options.checks  # a choice of checks is obeyed
    report = Report(
        verdict=verdict_of(findings, card, incomplete=incomplete),
        findings=findings,
        scorecard=card,
        extremes=(table := graded(evidence.extremes, rows, findings)),
        stress_curves=list(stress_curves(table, sightings)),
        layers=layer_scores(rows, evidence.surface_hpa),
        results=[*rows, *quoted_rows(evidence, judgement.quoted, rows)],
        not_assessed=[*not_assessed, *unapplied],
        unjudged=[
            *unjudged(card, not_run, withheld, has_reference=plan.reference is not None),
            *unjudged_regimes(found, judgement.results),
        ],
        waivers=[waiver_words(waiver) for waiver in plan.options.policy.waivers],
        examined=coverage,
        regimes=regimes,
        events=_events(plan, tracks, tally, judgement) if "cyclone" in plan.regimes else [],
        skill=skill_rows(tally.skill, has_truth=plan.truth is not None),
        skill_by_start=start_rows(tally.skill_by_start),
        curves=summary.curves,
        forecast=summarise(
            plan.forecast, [*summary.assumptions, *judgement.assumptions, *_left_out(plan)]
        ),
        reference=plan.reference and summarise(plan.reference.dataset, _comparison_notes(plan)),
        truth=plan.truth and summarise(plan.truth, []),
        profile=profile.summary if profile else None,
        provenance=provenance,
    )
    return report, judgement.blamed


def _unused_yardsticks(
    plan: Plan, is_compared: bool, profile: ProfileYardstick | None, findings: Sequence[Finding]
) -> list[Finding]:
    """A finding for a reference or a profile that was given, but that nothing was held against."""
    if any(finding.kind == "bad_data" and finding.severity == "fail" for finding in findings):
        return []
    cures: dict[Yardstick, str] = {}
    if plan.reference and not is_compared:
        cures["reference"] = "Send one that has the checked variables over more of the area."
    if profile and not profile.covered:
        cures["profile"] = "Calibrate with the same checks, variables and levels."
    return [
        Finding(
            severity="warn",
            kind="bad_data",
            message=f"Nothing could be held against the {name}, so this is no pass. {cure}",
            yardstick=name,
        )
        for name, cure in cures.items()
    ]


def _left_out(plan: Plan) -> list[str]:
    fields = [f"{name} at {level:g} hPa" for name, level in sorted(plan.views.broken)]
    if not fields:
        return []
    return [f"What is computed from {listed(fields)} is left out of the rows that pool levels."]


def summaries(plan: Plan, tally: Tally) -> Summary:
    """What the checks make of their measurements that are no fields."""
    merged = Summary()
    for check in (all_checks()[name] for name in plan.checks):
        if check.summarise is None:
            continue
        own, ours, theirs = (
            tally.measurements.get((check.name, r), []) for r in (OWN, FORECAST, REFERENCE)
        )
        try:
            summary = check.summarise(
                Measured(
                    plan.forecast.forecast,
                    plan.forecast.grid,
                    plan.options,
                    own,
                    ours,
                    theirs,
                    tally.weather_distance,
                    bool(plan.reference and plan.reference.overlap.identical),
                )
            )
        except Unavailable as reason:
            merged.not_assessed.append(NotAssessed(check=check.name, reason=str(reason)))
            continue
        for name, entries in vars(summary).items():
            getattr(merged, name).extend(entries)
    return merged


def _without_values(
    plan: Plan, rows: Sequence[Row], explained: Sequence[NotAssessed]
) -> list[NotAssessed]:
    done = {row.check for row in rows if row.value is not None} | {e.check for e in explained}
    reason = (
        "no point is left once missing values, points below ground and the rim of the grid are "
        "masked; send a larger area, or levels further from the ground"
    )
    return [NotAssessed(check=name, reason=reason) for name in plan.checks if name not in done]


def _regimes(plan: Plan, areas: Mapping[str, Doubles]) -> list[RegimeSummary]:
    found = []
    for name, definition in (IMPLIED_REGIMES | dict(plan.regimes)).items():
        used, forecast, reference = (area / whole if whole else None for area, whole in areas[name])
        if name == "all" and plan.reference:
            forecast = reference = 1
        found.append(
            RegimeSummary(
                name=name,
                status="not_assessed" if used is None else "found" if used else "absent",
                definition=definition,
                area_fraction=used,
                forecast_area_fraction=forecast,
                reference_area_fraction=reference,
            )
        )
    return found + [
        RegimeSummary(name=name, status="not_assessed", definition=regime.description)
        for name, regime in chosen_regimes(plan.options).items()
        if name not in plan.regimes
    ]


def _events(plan: Plan, tracks: Tracks, tally: Tally, judgement: Judgement) -> list[Event]:
    def residuals(sums: Mapping[tuple[int, str], Doubles]) -> dict[int, dict[str, float]]:
        by_storm: dict[int, dict[str, float]] = {}
        for name in plan.checks:
            for (number, check), moments in sums.items():
                if check == name and (value := rms(moments)) is not None:
                    by_storm.setdefault(number, {})[check] = value
        return by_storm

    def structures(role: str) -> dict[tuple[int, datetime], Structure]:
        series = tally.measurements.get((STORM_STRUCTURE.name, role), ())
        return {(found.value.track, moment.valid): found.value for moment, found in series}

    ours, theirs = map(residuals, tally.storms)
    statuses = storm_statuses(plan.forecast, tracks.forecast, judgement)
    reference = plan.reference.dataset if plan.reference else None
    return describe_events(
        Storms(plan.forecast, tracks.forecast, ours, structures(OWN), statuses),
        Storms(reference, tracks.reference, theirs, structures(REFERENCE)) if reference else None,
    )


def _comparison_notes(plan: Plan) -> list[str]:
    if plan.reference is None:
        return []
    notes, moments = [], plan.forecast.forecast.moments
    pairs = [(moment, other) for moment in moments if (other := plan.reference_moment(moment))]
    if len(pairs) < len(moments):
        notes.append(f"It covers {len(pairs)} of the forecast's {len(moments)} snapshots.")
    if any(len(plan.reference.dataset.timeline.valid_at(ours.valid)) > 1 for ours, _ in pairs):
        notes.append(
            "Of its snapshots for one valid time, the one with the forecast's start and member was "
            "used, or else the shortest lead and the first member."
        )
    if cutoffs := [f"{cutoff / 1e3:.0f} km" for cutoff in plan.reference.overlap.cutoffs if cutoff]:
        notes.append(
            "Where the two grids differ in resolution, they are compared at wavelengths over "
            f"{_either(cutoffs)}; finer scales are judged by the built-in limits."
        )
    if uncompared := [name for name in plan.checks if name not in plan.reference.checks]:
        notes.append(f"It lacks what is needed to compare {', '.join(uncompared)}.")
    return notes


def _either(words: Sequence[str]) -> str:
    return " or ".join(words) + (", by zone" if len(words) > 1 else "")
