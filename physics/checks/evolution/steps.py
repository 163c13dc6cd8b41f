"""Each step of a run against its other steps, which set the pace of this weather."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from ...core.arrays import Doubles
from ...core.limits import at_least, at_most
from ...core.variables import UNITS
from ...core.words import quantity
from ..rules import Reading, Rule, Symptom
from ..shared.areas import SYSTEM_AREA
from ..shared.point_samples import FieldHistory
from .tides import STRATOSPHERE, TIDES, Region

SAME = at_least(2e-5, 1e-5)  # of a field's spread; a minute of weather changes it more
FEWEST_VALUES = 12  # coarse packing, or a dry day, repeats a field by chance
STALL = at_least(0.08, 0.05)  # the calmest real step is a sixth of the usual
AROUND = 3  # steps on each side
# Where these warn, for one weather system, a continent and the globe; in steps of each length.
# In half a day a region's weather is replaced, and then the size of a step is mostly chance.
STEP_HOURS = 6, 12
LIMITS = {
    "jump": ((2.4, 1.7, 1.45), (2.9, 1.9, 1.5)),
    "detour": ((1.45, 1.25, 1.15), (2.3, 1.5, 1.22)),
    "excursion": ((1.7, 1.3, 1.2), (2.8, 1.6, 1.3)),
}
ZIGZAG = 3.0, 2.2, 1.8
FAILING = 1.15  # times the limit that warns
FIRST_STEP = 2.0  # times the limit; a model adjusts to an analysis that is not its own
LAST_STEP = 1.35  # times the limit; nothing after it shows whether a storm was only deepening
LONGEST_STEP = 25  # hours; over longer ones, every time is as far from the next as from any

REPEAT = Symptom(
    "repeat",
    "Time stands still for $names$where: $variable$at is the same as $earlier.",
    priority=3,
)
STALLS = Symptom(
    "repeat",
    "Time stands still for $names$where: $variable$at changes $value times as much as in the "
    "steps before, where weather keeps above $limit.",
)
DETOURS = Symptom(
    "disorder",
    "Steps are out of order in $names$where: $variable$at is more like other times than like "
    "the step before. That step is $value times the longest one on the way round by them, "
    "where weather reaches $limit.",
    priority=2,
)
ZIGZAGS = Symptom(
    "disorder",
    "There is an oscillation from step to step in $names$where: in $variable$at it is $swing. "
    "That is $value times the swing at slightly longer periods, where weather reaches "
    "$limit.",
    priority=3,
)
STRAYS = Symptom(
    "jump",
    "One time does not belong to the run in $names$where: the steps to and from $variable$at "
    "are $value times the step that leaves it out, where weather reaches $limit.",
    priority=2,
)
JUMPS = Symptom(
    "jump",
    "There is a jump in $names$where: $variable$at changes $value times as much as in the "
    "steps around it, where weather reaches $limit.",
    priority=1,
)
NO_REPEAT, NO_STALL = Rule(REPEAT, SAME, is_law=True), Rule(STALLS, STALL)


def distances(history: FieldHistory) -> Doubles:
    """The RMS difference between each two times."""
    values = history.known
    values = values - values.mean(axis=0)
    products = values @ values.T / values.shape[1]
    squares = np.diag(products)
    return np.asarray(np.sqrt(np.abs(squares[:, None] + squares - 2 * products)))


def scores(levels: Sequence[FieldHistory], region: Region) -> Iterator[Reading]:
    """The repeats, swings, jumps and disorder in all the levels of one variable."""
    apart = [distances(history) for history in levels]
    for history, own in zip(levels, apart, strict=True):
        yield from _repeats(history, own, region)
    name, longest = levels[0].key[0], max(levels, key=lambda history: len(history.moments))
    if name not in TIDES or longest.hours.max() > LONGEST_STEP:
        return
    alike = [(c, own) for c, own in zip(levels, apart, strict=True) if c.moments == longest.moments]
    for history, _ in alike:
        yield from _zigzag(history, region)
    histories = [history for history, _ in alike]
    yield from _jumps(longest, *_pooled(histories, [own for _, own in alike], region), region)
    # A region's mean rises and falls again, and is one number; only its pattern moves on.
    patterns = [replace(c, values=c.known - c.known.mean(axis=1, keepdims=True)) for c in histories]
    yield from _order(longest, *_pooled(patterns, [*map(distances, patterns)], region), region)


def _pooled(
    histories: Sequence[FieldHistory], apart: Sequence[Doubles], region: Region
) -> tuple[Doubles, Doubles]:
    """The distances, and the steps less what tides account for. All levels count alike."""
    squares, steps = np.zeros_like(apart[0]), np.zeros(len(apart[0]) - 1)
    for history, own in zip(histories, apart, strict=True):
        step, excused = np.diag(own, 1) ** 2, region.excused(history.key, history.hours) ** 2
        usual = np.mean(step + excused)
        squares += own**2 / usual
        steps += np.maximum(step - excused, 0) / usual
    return np.sqrt(squares), np.sqrt(steps)


def _repeats(history: FieldHistory, apart: Doubles, region: Region) -> Iterator[Reading]:
    (name, _), values = history.key, history.known
    varied = (np.diff(np.sort(values, axis=1), axis=1) > 0).sum(axis=1) >= FEWEST_VALUES
    spread, pace = values.std(axis=1), np.diag(apart, 1) / history.hours
    if name == "surface_pressure":  # the terrain would dwarf the weather
        spread = np.minimum(spread, 1000)
    hours, paces = history.hours.tolist(), pace.tolist()
    may_stall = name in TIDES and region.area >= SYSTEM_AREA
    for now in np.flatnonzero(varied[1:]).tolist():
        moment, then = history.moments[now + 1], int(apart[now + 1, : now + 1].argmin())
        earlier = f"{sum(hours[then : now + 1]):g} h before"
        value = apart.item(now + 1, then) / spread.item(now + 1)
        yield region.score("main", history.key, value, NO_REPEAT, moment, earlier=earlier)
        if now and may_stall and len({*hours[: now + 1]}) == 1:
            usual = median(paces[max(now - 2 * AROUND, 0) : now])
            if usual * hours[now] > TIDES[name].increment / 2:
                yield region.score("stall", history.key, paces[now] / usual, NO_STALL, moment)


def _zigzag(history: FieldHistory, region: Region) -> Iterator[Reading]:
    count, (name, _) = history.hours.size // 2 * 2, history.key
    hours = history.hours[-count:]
    if count < 4 or np.ptp(hours) > 0:
        return
    spectrum = np.fft.rfft(np.diff(history.known, axis=0)[-count:], axis=0) / count
    power = np.mean(np.abs(spectrum) ** 2, axis=1)
    daily, half_daily = region.amplitudes(history.key)
    # Analyses have radiosondes only every 12 hours, which looks like a half-daily tide.
    half_daily += TIDES[name].increment * max(1, STRATOSPHERE / (history.key[1] or 1000)) ** 0.5
    tide = 2 * (daily * (hours[0] % 24 == 12) + half_daily * (hours[0] % 12 == 6))
    swing = np.sqrt(max(power[-1] - tide**2, 0))
    background = np.sqrt(np.median(power[count // 4 : -1])) + TIDES[name].increment / 20
    limit = region.limit(*ZIGZAG)
    rule = Rule(ZIGZAGS, at_most(limit, FAILING * limit))
    size = quantity(np.sqrt(power[-1]) / 2, UNITS[name], name) + " each way"
    yield region.score("zigzag", history.key, swing / background, rule, swing=size)


def _limit(metric: str, history: FieldHistory, region: Region) -> float:
    by_step = [region.limit(*limits) for limits in LIMITS[metric]]
    return float(np.interp(history.hours.max(), STEP_HOURS, by_step))


def _score(
    metric: str, value: float, limit: float, history: FieldHistory, step: int, region: Region
) -> Reading:
    symptom = {"jump": JUMPS, "detour": DETOURS, "excursion": STRAYS}[metric]
    rule, key = Rule(symptom, at_most(limit, FAILING * limit)), (history.key[0], None)
    return region.score(metric, key, float(value), rule, history.moments[step + 1])


def _jumps(
    history: FieldHistory, apart: Doubles, step: Doubles, region: Region
) -> Iterator[Reading]:
    hours, limit = history.hours, _limit("jump", history, region)
    for now in range(step.size if step.size > 1 else 0):
        usual = (np.diag(apart, 1) * np.maximum(hours[now] / hours, 1)).tolist()
        # A run that speeds up or calms down is no jump, so it must exceed both sides.
        sides = usual[max(now - AROUND, 0) : now], usual[now + 1 : now + 1 + AROUND]
        value = step[now] / max(median(side) for side in sides if side)
        lenience = FIRST_STEP if not sides[0] else LAST_STEP if not sides[1] else 1
        yield _score("jump", value, limit * lenience, history, now, region)


def _order(
    history: FieldHistory, apart: Doubles, step: Doubles, region: Region
) -> Iterator[Reading]:
    detour, excursion = (_limit(name, history, region) for name in ("detour", "excursion"))
    for now in range(step.size if step.size > 1 else 0):
        near = slice(max(now - 2 * AROUND, 0), now + 2 * AROUND + 2)
        legs = apart[near, near]
        longest = legs[now - near.start]
        for _ in range(AROUND):
            longest = np.maximum(longest[:, None], legs).min(axis=0)
        value = step[now] / longest[now + 1 - near.start]
        yield _score("detour", value, detour, history, now, region)
        if now + 1 < step.size:
            value = step[now : now + 2].min() / apart[now, now + 2]
            yield _score("excursion", value, excursion, history, now, region)
