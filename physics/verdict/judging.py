"""From sums to findings: flag each cell, group the flags by cause, and put the causes in words."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from wxaudit.physics.audit.plan import Plan
from wxaudit.physics.audit.scene import Scene, Tracks
from wxaudit.physics.audit.tally import Tally
from wxaudit.physics.checks.contract import all_checks
from wxaudit.physics.core.arrays import Mask
from wxaudit.physics.core.report import Finding, RegimeSummary
from wxaudit.physics.forecast.model import Moment
from wxaudit.physics.snapshot.health import over_time
from wxaudit.physics.statistics.estimates import Estimates
from wxaudit.physics.statistics.totals import TIME_AXES, Address
from wxaudit.physics.statistics.weather import weather_share
from wxaudit.physics.verdict import wording, yardsticks
from wxaudit.physics.verdict.broken import broken_data
from wxaudit.physics.verdict.causes import Unexplained, group, small_scale_effect
from wxaudit.physics.verdict.findings import Writer, in_order
from wxaudit.physics.verdict.flags import FAIL, WARN, Flag, Grades, Ledger
from wxaudit.physics.verdict.locating import blow_up_onset
from wxaudit.physics.verdict.missed import missed_regimes
from wxaudit.physics.verdict.texture import FALSE_WINDS, Texture, packing_step

SEA_LEVEL_HPA = 1013.0
SCALE_KINDS = ("noise", "over_smoothing")
FIRST_KINDS = ("bad_data", "instability", "missed_regime", "noise", "over_smoothing", "seam")


@dataclass(frozen=True)
class Judgement:
    findings: list[Finding]
    statuses: Mapping[Address, Grades]
    assumptions: list[str]


def judge(
    plan: Plan,
    tracks: Tracks,
    tally: Tally,
    estimates: Estimates,
    regimes: Sequence[RegimeSummary],
    declared: Sequence[Finding],
) -> Judgement:
    """`declared` are the findings that checks made for themselves."""
    tally = replace(tally, defects=over_time(tally.defects, len(plan.forecast.forecast.moments)))
    ledger = _open_ledger(plan, tally, estimates)
    texture = _flag_cells(plan, ledger)
    assumptions = _excuse(ledger, texture)

    left = Unexplained(ledger.flags)
    findings = broken_data(plan.forecast.forecast, "forecast", tally.defects)
    for finding in findings:
        _absorb(finding, left.take(partial(_spoils, finding)))
    intact = all(finding.severity == "warn" for finding in findings)
    if intact and (missed := missed_regimes(plan, tracks, regimes)):
        findings.append(missed)
        if "cyclone" in missed.regimes:  # without its storm, a field is smooth and out of place
            in_quiet = {flag.symptom for flag in left.flags if flag.regime == "quiet"}
            _absorb(missed, left.take(lambda flag: flag.symptom not in in_quiet))
    writer = Writer(plan, ledger, tally.skill, lambda m: Scene(plan, m, tracks), texture.packed)
    causes = group(left)
    for cause in causes:
        if (onset := blow_up_onset(ledger, cause)) is not None:
            others = Unexplained(f for other in causes if other is not cause for f in other.flags)
            cause.kind = "instability"
            cause.effects += others.take(partial(_follows, onset))
            causes = [cause, *group(others)]
            break
    findings += [writer.finding(cause) for cause in causes]
    findings = _merged(findings, declared, texture.noisy_reference | ledger.distrusted)
    if violation := writer.benchmark_violation(findings):
        findings.append(violation)
    for role, other in (
        ("reference", plan.reference and plan.reference.dataset),
        ("truth", plan.truth),
    ):
        findings += broken_data(other.forecast, role, tally.defects) if other else []
    return Judgement(findings, ledger.statuses, assumptions)


def _open_ledger(plan: Plan, tally: Tally, estimates: Estimates) -> Ledger:
    spacing = plan.forecast.grid.zone_spacing
    pools: dict[tuple[Any, ...], list[Moment]] = defaultdict(list)
    for moment in plan.forecast.forecast.moments:
        start, lead, member = moment
        for key in {
            (None, None, None),
            (lead, None, None),
            (None, start, None),
            (None, None, member),
        }:
            pools[key].append(moment)
    return Ledger(
        estimates,
        plan.regime_names,
        plan.zone_names,
        spacing=np.array([max(spacing), *spacing][: len(plan.zone_names)]),
        unlike=_unlike_zones(plan),
        surface_hpa=float(np.median(tally.ground or SEA_LEVEL_HPA)),
        min_latitude=plan.options.min_latitude,
        knows_terrain=plan.forecast.knows_terrain,
        snapshots={key: len(moments) for key, moments in pools.items()},
        weather={
            key: weather_share(moments, tally.weather_distance) for key, moments in pools.items()
        },
        distrusted={
            defect.variable
            for defect in tally.defects
            if defect.role == "reference" and defect.problem != "holes"
        },
    )


def _unlike_zones(plan: Plan) -> Mask:
    if plan.reference is None:
        return np.zeros(len(plan.zone_names), bool)
    side = plan.reference.overlap.sides[0]
    unlike = np.bincount(side.zone, side.cutoff > 0) > 0
    return np.append(unlike.any(), unlike)[: len(plan.zone_names)]


def _flag_cells(plan: Plan, ledger: Ledger) -> Texture:
    forecast = plan.forecast.forecast

    @cache
    def packing(variable: str, level: float | None) -> float:
        moments = [m for m in forecast.moments if forecast.has(variable, m, level)]
        stated = max(forecast.precision(variable, moment, level) for moment in moments)
        return stated or packing_step(forecast.read(variable, moments[-1], level))

    texture = Texture(ledger, plan.forecast.grid, lambda a: packing(a.variable or "", a.level))
    leaves = _leaves(plan, ledger.estimates.addresses)
    for address in leaves:
        yardsticks.judge_metric(ledger, address)
        match address.check, address.metric, address.band:
            case "noise", "main", _:
                texture.judge(address)
            case "noise", "seam_step", _:
                yardsticks.judge_seam_step(ledger, address)
            case "hydrostatic", "main", "all":
                yardsticks.judge_bias(ledger, address)
    columns = defaultdict(list)
    for address in leaves:
        if address[:4] == ("hydrostatic", "main", None, "all"):
            columns[address[6:]].append(address)
    for layers in columns.values():
        yardsticks.judge_bias_alone(ledger, layers, humid="specific_humidity" in forecast.variables)
    ledger.flags += [flag for noise in ledger.flags for flag in _false_wind(ledger, noise)]
    return texture


def _leaves(plan: Plan, addresses: Sequence[Address]) -> list[Address]:
    """Each level and band by itself: over all times, and along each time axis that varies."""
    on_levels = {address[:3] for address in addresses if address.level}
    times = {view & TIME_AXES for view in plan.views.judged}
    return [
        address
        for address in addresses
        if (address.level or address[:3] not in on_levels) and address.axes & TIME_AXES in times
    ]


def _false_wind(ledger: Ledger, noise: Flag) -> list[Flag]:
    """With no reference, the grid band of the ageostrophic wind fails where height is noisy."""
    if (noise.symptom, noise.yardstick, noise.address.variable) != (
        "noise",
        "built_in",
        "geopotential",
    ):
        return []
    address = noise.address._replace(check="geostrophic", variable=None, band="grid")
    own, limit = ledger.estimates.own(address), FALSE_WINDS[2 if noise.grade == FAIL else 1]
    if own is None or not (value := own.value.item(noise.cell)) > limit:
        return []
    return [replace(noise, address=address, symptom="excess", value=value, standard=limit)]


def _excuse(ledger: Ledger, texture: Texture) -> list[str]:
    """Drops the flags that are no fault of the model, and says so."""
    left, notes = Unexplained(ledger.flags), []
    rough = [flag for flag in ledger.flags if flag.symptom == "noise"]
    noisy = {flag.address.variable or "" for flag in rough}
    if packed := sorted(texture.packed.keys() - noisy):
        rounding = small_scale_effect(packed)
        left.take(
            lambda flag: (
                rounding(flag)
                and flag.yardstick == "reference"
                and flag.symptom != "smooth"
                and (
                    flag.address.metric not in ("gain", "angle") or not _is_widespread(ledger, flag)
                )
            )
        )
        notes.append(
            f"The grid-scale noise in {wording.listed(packed)} is no more than the file's packing "
            "explains, so it and what it adds to the residuals are not held against the model."
        )
    if rough and all(
        f.address.level in texture.packed.get(f.address.variable or "", ()) for f in rough
    ):
        # Packing this coarse spoils the file's balances, but that is no failure of the model.
        coarse = small_scale_effect(noisy)
        left.flags = [replace(f, grade=WARN) if coarse(f) else f for f in left.flags]
    if unfit := sorted(texture.noisy_reference):
        effect = small_scale_effect(unfit)
        left.take(lambda flag: effect(flag) and flag.symptom in ("deficit", "changed", "smooth"))
        notes.append(
            f"The reference has grid-scale noise in {wording.listed(unfit)}, so the forecast is "
            "not blamed for having less."
        )
    if shared := sorted(texture.noisy_in_both):
        notes.append(
            f"The noise in {wording.listed(shared)} is beyond the built-in limit, but the "
            "reference has it too, and is the yardstick. Audit the forecast alone to judge it."
        )
    ledger.flags = left.flags
    return notes


def _is_widespread(ledger: Ledger, flag: Flag) -> bool:
    """Whether the largest scales are out of balance too, which rounding cannot do."""
    return any(
        (other.address.check, other.address.band) == (flag.address.check, "synoptic")
        for other in ledger.flags
    )


def _spoils(finding: Finding, flag: Flag) -> bool:
    if finding.severity != "fail":
        return False
    if finding.kind == "instability":
        return _follows(finding.first_lead_hours or 0, flag)
    return _reads_any(flag.inputs, finding.variables)


def _follows(onset: float, flag: Flag) -> bool:
    """A check that differences in time meets a blow-up one step early."""
    address = flag.address
    return address.lead is None or address.lead >= onset or all_checks()[address.check].same_steps


def _reads_any(inputs: set[str], variables: Sequence[str]) -> bool:
    humid = "temperature" in inputs and "specific_humidity" in variables
    return humid or not (inputs and variables) or not inputs.isdisjoint(variables)


def _absorb(finding: Finding, flags: Sequence[Flag]) -> None:
    finding.checks = in_order([*finding.checks, *(f.address.check for f in flags)], all_checks())
    if any(flag.grade == FAIL for flag in flags):
        finding.severity = "fail"


def _merged(findings: list[Finding], declared: Sequence[Finding], unfit: set[str]) -> list[Finding]:
    """A check's own finding joins ours where ours already names its cause."""
    merged = list(findings)
    for finding in declared:
        inputs = {*finding.variables} or {v for c in finding.checks for v in all_checks()[c].inputs}
        if finding.yardstick == "reference" and finding.kind == "over_smoothing" and inputs & unfit:
            continue
        for cause in findings:
            same_kind = cause.kind == finding.kind and cause.kind in FIRST_KINDS
            spoiling = cause.kind in ("bad_data", "instability") and cause.severity == "fail"
            scale_effect = finding.kind in SCALE_KINDS and cause.kind in (*SCALE_KINDS, "imbalance")
            by_reference = finding.yardstick == "reference" and finding.kind == "bias"
            explained = by_reference and cause.severity == "fail" and cause.kind != "imbalance"
            if same_kind or (
                (spoiling or scale_effect or explained) and _reads_any(inputs, cause.variables)
            ):
                cause.checks = in_order([*cause.checks, *finding.checks], all_checks())
                cause.severity = min(cause.severity, finding.severity)  # "fail" sorts first
                break
        else:
            merged.append(finding)
    return merged


def worst_first(findings: Sequence[Finding]) -> list[Finding]:
    def rank(finding: Finding) -> tuple[bool, int]:
        kinds = (*FIRST_KINDS, finding.kind)
        return finding.severity != "fail", kinds.index(finding.kind)

    return sorted(findings, key=rank)
