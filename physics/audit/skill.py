"""Plain errors against the truth, or else against the reference."""

from collections.abc import Iterator
from datetime import datetime

import numpy as np

from ..checks.contract import LevelBarrier
from ..core.arrays import Doubles, Field
from ..core.report import Finding, Skill, StartSkill
from ..core.variables import UNITS, UPPER_AIR
from ..statistics.partition import SQUARES, SUM, WEIGHT, Partition
from ..statistics.totals import add_into
from .scene import Scene, field_lookup

SCORED = (*UPPER_AIR, "mslp", "surface_pressure", "t2m", "u10", "v10")

SkillSums = dict[tuple[str, float | None, float | None], Doubles]
"""By variable, level and lead: the sums of the forecast's error, then of both datasets' errors at
the points that both have."""
StartSums = dict[tuple[str, float | None, datetime], Doubles]


def score(
    scene: Scene, partition: Partition, sums: SkillSums, *, has_truth: bool
) -> Iterator[LevelBarrier]:
    """Adds one moment's errors to `sums`, from the ground up, and yields after each field."""
    snapshot = scene.forecast
    reference = field_lookup(scene.reference, snapshot.grid) if scene.reference else None
    target = snapshot.truth if has_truth else reference
    if target is None:
        return
    fields = [
        (name, level)
        for name in SCORED
        if snapshot.has(name)
        for level in (snapshot.levels(name) if name in UPPER_AIR else [None])
    ]

    def pooled(error: Field, where: Field) -> Doubles:
        total: Doubles = partition.sums((error,), where)[0].sum(axis=0)
        return total

    for name, level in sorted(fields, key=lambda field: -(field[1] or np.inf)):
        if (true_values := target(name, level)) is None:
            continue
        error = snapshot.field(name, level) - true_values
        found = np.zeros((3, 5))
        found[0] = pooled(error, error)
        if has_truth and reference and (reference_side := reference(name, level)) is not None:
            reference_error = reference_side - true_values
            found[1:] = pooled(error, reference_error), pooled(reference_error, error)
        for lead in (None, snapshot.moment.lead_hours):
            add_into(sums, (name, level, lead), found)
        yield LevelBarrier(level or np.inf)


def weather_distance(scene: Scene) -> float:
    """How far the two datasets are in different weather: 0 if alike, near 1.4 if unrelated.

    It is the spread of their difference over the spread of the field, in mass or in wind,
    whichever is less: a fault spoils one of the two, and other weather changes both.
    """
    ours, theirs = scene.shared
    lookup, found = field_lookup(theirs, ours.grid), []
    for aloft, surface in (("geopotential", "mslp"), ("v", "v10")):
        level = min(ours.levels(aloft), key=lambda level: abs(level - 500), default=None)
        name = aloft if level else surface
        if ours.has(name) and (other := lookup(name, level)) is not None:
            pair = np.stack(
                [ours.grid.sampled(field) for field in (ours.field(name, level), other)]
            )
            known = np.isfinite(pair).all(axis=0)
            if known.sum() > 1:
                weight = ours.grid.sampled(ours.grid.area)[known]
                (a, both), (_, b) = np.cov(pair[:, known], aweights=weight, ddof=0)
                found.append(np.sqrt(max(a + b - 2 * both, 0) / b))
    return float(np.nan_to_num(min(found, default=0), posinf=0))


def rms(sums: Doubles) -> float | None:
    """The root mean square from weighted sums; None if they are empty."""
    return float(np.sqrt(sums[SQUARES] / sums[WEIGHT])) if sums[WEIGHT] > 0 else None


def offsets(sums: SkillSums) -> dict[tuple[str, float | None], float]:
    """The mean error of each field, over all leads."""
    return {
        (name, level): float(error[SUM] / error[WEIGHT])
        for (name, level, lead), (error, *_) in sums.items()
        if lead is None and error[WEIGHT] > 0
    }


def rmse_ratio(sums: SkillSums, finding: Finding) -> float | None:
    """The forecast's RMSE over the reference's, for a finding's variables and levels."""
    ratios = [
        ours / theirs
        for (name, level, lead), errors in sums.items()
        if name in finding.variables and lead is None
        if level is None or not finding.levels_hpa or level in finding.levels_hpa
        if (ours := rms(errors[1])) is not None and (theirs := rms(errors[2]))
    ]
    return float(np.sqrt(np.mean(np.square(ratios)))) if ratios else None


def skill_rows(sums: SkillSums, *, has_truth: bool) -> list[Skill]:
    """The report's RMSE and bias by variable and level: over all leads, then lead by lead."""

    def order(key: tuple[str, float | None, float | None]) -> tuple[bool, int, float, float]:
        return key[2] is not None, SCORED.index(key[0]), -(key[1] or 0), key[2] or 0

    return [
        Skill(
            variable=name,
            level_hpa=level,
            lead_hours=lead,
            against="truth" if has_truth else "reference",
            units=UNITS[name],
            rmse=rmse,
            bias=error[SUM] / error[WEIGHT],
            reference_rmse=rms(reference_side),
        )
        for name, level, lead in sorted(sums, key=order)
        for error, _, reference_side in [sums[name, level, lead]]
        if (rmse := rms(error)) is not None
    ]


def start_rows(sums: StartSums) -> list[StartSkill]:
    """The report's RMSE by variable, level and start."""
    return [
        StartSkill(variable=name, level_hpa=level, start=start, rmse=rmse)
        for (name, level, start), error in sums.items()
        if (rmse := rms(error)) is not None
    ]
