"""Each step of a run against its other steps, which set the pace of this weather."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from ...core.arrays import Doubles
from ...core.variables import UNITS
from ...core.words import quantity
from ..ranges import SYSTEM
from ..readings import Symptom
from ..shared.point_samples import FieldHistory
from ..shared.scores import Score
from .tides import TIDES, Setting

SAME = 2e-5, 1e-5  # of a field's spread; a minute of weather changes it more
FEWEST_VALUES = 12  # coarse packing, or a dry day, repeats a field by chance
STALL = 0.08, 0.05  # the calmest real step is a sixth of the usual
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
    "repeat", "Time stands still for $names$where: $variable$at is the same as $earlier.", telling=3
)
STALLS = Symptom(
    "repeat",
    "Time stands still for $names$where: the change in $variable$at, over that of the steps "
    "before, is $measure.",
)
DETOURS = Symptom(
    "disorder",
    "Steps are out of order in $names$where: other times lie between $variable$at and the step "
    "before. Their distance over the longest leg of that way round is $measure.",
    telling=2,
)
ZIGZAGS = Symptom(
    "disorder",
    "There is an oscillation from step to step in $names$where: in $variable$at it is $swing, and "
    "its size over that at slightly longer periods is $measure.",
    telling=3,
)
STRAYS = Symptom(
    "jump",
    "One time does not belong to the run in $names$where: the steps to and from $variable$at, over "
    "the step that leaves it out, are $measure.",
    telling=2,
)
JUMPS = Symptom(
    "jump",
    "There is a jump in $names$where: the change in $variable$at, over that of the steps around "
    "it, is $measure.",
    telling=1,
)


def distances(course: FieldHistory) -> Doubles:
    """The RMS difference between each two times."""
    values = course.known
    values = values - values.mean(axis=0)
    products = values @ values.T / values.shape[1]
    squares = np.diag(products)
    return np.asarray(np.sqrt(np.abs(squares[:, None] + squares - 2 * products)))


def scores(levels: Sequence[FieldHistory], setting: Setting) -> Iterator[Score]:
    """Of one variable."""
    apart = [distances(course) for course in levels]
    for course, own in zip(levels, apart, strict=True):
        yield from _repeats(course, own, setting)
    name, longest = levels[0].key[0], max(levels, key=lambda course: len(course.moments))
    if name not in TIDES or longest.hours.max() > LONGEST_STEP:
        return
    alike = [(c, own) for c, own in zip(levels, apart, strict=True) if c.moments == longest.moments]
    for course, _ in alike:
        yield from _zigzag(course, setting)
    courses = [course for course, _ in alike]
    yield from _jumps(longest, *_pooled(courses, [own for _, own in alike], setting), setting)
    # A region's mean rises and falls again, and is one number; only its pattern moves on.
    patterns = [replace(c, values=c.known - c.known.mean(axis=1, keepdims=True)) for c in courses]
    yield from _order(longest, *_pooled(patterns, [*map(distances, patterns)], setting), setting)


def _pooled(
    courses: Sequence[FieldHistory], apart: Sequence[Doubles], setting: Setting
) -> tuple[Doubles, Doubles]:
    """The distances, and the steps less what tides account for. All levels count alike."""
    squares, steps = np.zeros_like(apart[0]), np.zeros(len(apart[0]) - 1)
    for course, own in zip(courses, apart, strict=True):
        step, excused = np.diag(own, 1) ** 2, setting.excused(course.key, course.hours) ** 2
        usual = np.mean(step + excused)
        squares += own**2 / usual
        steps += np.maximum(step - excused, 0) / usual
    return np.sqrt(squares), np.sqrt(steps)


def _repeats(course: FieldHistory, apart: Doubles, setting: Setting) -> Iterator[Score]:
    (name, level), values = course.key, course.known
    varied = (np.diff(np.sort(values, axis=1), axis=1) > 0).sum(axis=1) >= FEWEST_VALUES
    spread, pace = values.std(axis=1), np.diag(apart, 1) / course.hours
    if name == "surface_pressure":  # the terrain would dwarf the weather
        spread = np.minimum(spread, 1000)
    for now in np.flatnonzero(varied[1:]).tolist():
        moment, then = course.moments[now + 1], int(np.argmin(apart[now + 1, : now + 1]))
        notes = {"earlier": f"{course.hours[then : now + 1].sum():g} h before"}
        value = apart.item(now + 1, then) / spread.item(now + 1)
        yield Score("main", name, value, SAME, REPEAT, moment, level, setting.zone, notes)
        if (
            now
            and name in TIDES
            and setting.area >= SYSTEM
            and np.ptp(course.hours[: now + 1]) == 0
        ):
            usual = float(np.median(pace[max(now - 2 * AROUND, 0) : now]))
            if usual * course.hours[now] > TIDES[name].increment / 2:
                ratio = pace.item(now) / usual
                yield Score("stall", name, ratio, STALL, STALLS, moment, level, setting.zone)


def _zigzag(course: FieldHistory, setting: Setting) -> Iterator[Score]:
    count, (name, level) = course.hours.size // 2 * 2, course.key
    hours = course.hours[-count:]
    if count < 4 or np.ptp(hours) > 0:
        return
    spectrum = np.fft.rfft(np.diff(course.known, axis=0)[-count:], axis=0) / count
    power = np.mean(np.abs(spectrum) ** 2, axis=1)
    daily, half_daily = setting.amplitudes(course.key)
    tide = 2 * (daily * (hours[0] % 24 == 12) + half_daily * (hours[0] % 12 == 6))
    swing = np.sqrt(max(power[-1] - tide**2, 0))
    background = np.sqrt(np.median(power[count // 4 : -1])) + TIDES[name].increment / 20
    limit = setting.by_area(*ZIGZAG)
    notes = {"swing": quantity(np.sqrt(power[-1]) / 2, UNITS[name], name) + " each way"}
    place = None, level, setting.zone, notes
    yield Score("zigzag", name, swing / background, (limit, FAILING * limit), ZIGZAGS, *place)


def _limit(metric: str, course: FieldHistory, setting: Setting) -> float:
    by_step = [setting.by_area(*limits) for limits in LIMITS[metric]]
    return float(np.interp(course.hours.max(), STEP_HOURS, by_step))


def _score(
    metric: str, value: float, limit: float, course: FieldHistory, step: int, setting: Setting
) -> Score:
    symptom = {"jump": JUMPS, "detour": DETOURS, "excursion": STRAYS}[metric]
    place = course.moments[step + 1], None, setting.zone
    return Score(metric, course.key[0], float(value), (limit, FAILING * limit), symptom, *place)


def _jumps(
    course: FieldHistory, apart: Doubles, step: Doubles, setting: Setting
) -> Iterator[Score]:
    hours, limit = course.hours, _limit("jump", course, setting)
    for now in range(step.size if step.size > 1 else 0):
        usual = (np.diag(apart, 1) * np.maximum(hours[now] / hours, 1)).tolist()
        # A run that speeds up or calms down is no jump, so it must exceed both sides.
        sides = usual[max(now - AROUND, 0) : now], usual[now + 1 : now + 1 + AROUND]
        value = step[now] / max(median(side) for side in sides if side)
        lenience = FIRST_STEP if not sides[0] else LAST_STEP if not sides[1] else 1
        yield _score("jump", value, limit * lenience, course, now, setting)


def _order(
    course: FieldHistory, apart: Doubles, step: Doubles, setting: Setting
) -> Iterator[Score]:
    detour, excursion = (_limit(name, course, setting) for name in ("detour", "excursion"))
    for now in range(step.size if step.size > 1 else 0):
        near = slice(max(now - 2 * AROUND, 0), now + 2 * AROUND + 2)
        legs = apart[near, near]
        longest = legs[now - near.start]
        for _ in range(AROUND):
            longest = np.maximum(longest[:, None], legs).min(axis=0)
        value = step[now] / longest[now + 1 - near.start]
        yield _score("detour", value, detour, course, now, setting)
        if now + 1 < step.size:
            value = step[now : now + 2].min() / apart[now, now + 2]
            yield _score("excursion", value, excursion, course, now, setting)
