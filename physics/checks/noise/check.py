"""Grid-scale variation: x - (a local quadratic fit to x), for each variable x."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.arrays import Field
from ...core.constants import GRAVITY
from ...core.limits import Tolerance, WarnFail, either_sign
from ...core.metrics import Metric
from ...grids.elevation import sampled_mountains
from ...snapshot.snapshot import Snapshot
from ..cells import FEWEST_IN_A_CELL, Cells
from ..contract import Check, LevelBarrier, Output, Residual, always
from ..rules import Rule, Symptom
from ..shared.levels import each_level
from . import ripples
from .small_scales import AMPLITUDES, amplitude_rules, shape_rules

WIND_COMPONENTS = {name for winds in ripples.WINDS.values() for name in winds.components}
PER_METRE = {"geopotential": GRAVITY, "mslp": 12.0}  # what one metre of height comes to
SEAM_STEP = WarnFail(1.5, 3.0)  # m; 3 m across 30 km is a false wind of 10 m/s
STEADY = 0.7  # mean over RMS: weather along a seam has steps of both signs
SEAM = Symptom(
    "seam",
    "The two meshes disagree on $names$where: the mean step$at is $measure.",
    large_scale=True,
)


def evaluate(snapshot: Snapshot) -> Output:
    """Each field's smallest scales, in three bands, and its step across a seam."""
    for level, names in each_level(snapshot, AMPLITUDES):
        yield LevelBarrier(level)
        for name, scales in zip(names, snapshot.small_scales_of(names, level), strict=True):
            yield from _residuals(snapshot, name, level, *scales)


def _residuals(
    snapshot: Snapshot, name: str, level: float | None, finest: Field, grid: Field, octave: Field
) -> Iterator[Residual]:
    parts = {"finest": (finest,), "middle": (grid - finest,)}
    if name in WIND_COMPONENTS:
        parts["whole"] = (snapshot.sampled(name, level),)
    yield Residual((grid,), level, variable=name, parts=parts, sampled=True)
    # The octave's window is wider, so the ratio needs the grid band on the same, fewer points.
    parts = {"inner": (grid,)}
    yield Residual((octave,), level, variable=name, metric="octave", parts=parts, sampled=True)
    # Only a fine grid has mountain waves whose winds would hide ripples.
    is_wanted = name in ripples.WINDS or (
        name in WIND_COMPONENTS
        and min(snapshot.grid.zone_spacing) < ripples.RESOLVES_MOUNTAIN_WAVES
    )
    if is_wanted and (mountains := sampled_mountains(snapshot.grid)).any():
        plains, parts = (
            np.where(mountains, np.float32(np.nan), octave),
            {"main_off_mountains": (grid,)},
        )
        yield Residual((plains,), level, None, name, "octave_off_mountains", parts, sampled=True)
    if snapshot.grid.kind == "stretched" and name in ("geopotential", "mslp"):
        step = snapshot.grid.seam_step(snapshot.field(name, level))
        yield Residual((step,), level, variable=name, metric="seam_step")


def rules(cells: Cells) -> Iterator[Rule]:
    """Noise and blur, ripples of pressure, and a step at the seam."""
    if cells.evidence.own(cells.address) is None:
        return
    if cells.metric == "main":
        yield from amplitude_rules(cells)
    if cells.metric == "finest_ratio":
        yield from shape_rules(cells)
    if cells.metric == "seam_step":
        yield _seam_rule(cells)
    yield from ripples.rules(cells)


def _seam_rule(cells: Cells) -> Rule:
    own, sizes = cells.own, SEAM_STEP.times(PER_METRE[cells.variable])
    whole_seam = cells.in_regime("all") & (own.points >= FEWEST_IN_A_CELL)
    steady = sizes.only(np.abs(own.value) > STEADY * cells.terms[cells.metric].rms)
    rule = Rule(SEAM, either_sign(*steady), whole_seam)
    if not cells.compared:
        return rule
    tolerance = Tolerance(*sizes, difference=True, scatter=0.0, gross=sizes.fail).both_ways()
    comparable = whole_seam & cells.pair(cells.compared).covers
    return replace(rule, from_reference=tolerance, comparable=comparable)


NOISE = Check(
    name="noise",
    rank=100,
    title="Grid-scale variation",
    equation="the field minus a local quadratic fit that keeps wavelengths over about 6 spacings",
    citation="After the box-mean filter of Pasquini et al., arXiv:2604.01454",
    inputs=(),
    metrics={
        "main": Metric("Amplitude at wavelengths under about 6 spacings", None, kind="noise"),
        "octave_ratio": Metric(
            "That amplitude over the amplitude at 6 to 12 spacings",
            "1",
            formula=lambda terms: terms["inner"].rms / terms["octave"].rms,
        ),
        "finest_ratio": Metric(
            "Amplitude under 3.5 spacings over the amplitude at 3.5 to 6",
            "1",
            formula=lambda terms: terms["finest"].rms / terms["middle"].rms,
        ),
        "seam_step": Metric("Mean step from the coarse mesh up to the fine one", None, "mean"),
    },
    evaluate=evaluate,
    stacks=always,
    rules=rules,
    any_input=AMPLITUDES,
    across_grids="never",
)
