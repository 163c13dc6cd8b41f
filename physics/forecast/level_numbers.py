"""What the number at the end of a name is: a pressure, a height or a model level.

`u100` is 100 hPa in one model and 100 m in the next, and `t_105` is a model level. Only the other
names beside it can tell.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import lru_cache

from .notes import Notes, listed
from .quantities import Meaning
from .stacks import Stack
from .vertical import (
    MOST_MODEL_LEVELS,
    USUAL_HIGH_LEVELS,
    are_model_levels,
)

NUMBERED = re.compile(r"(.+?)(_?)(\d{1,4}(?:\.\d+)?)_?(hpa|mb)?")
"""A lower-case name's stem, separator, number and unit."""
HIGHEST_HEIGHT = 200  # m; a larger number is a pressure
_GEOPOTENTIAL = ("geopotential", "geometric_height")
_SPEED_OR_DIRECTION = ("wind_speed", "wind_from_direction")
_WIND = ("u", "v", *_SPEED_OR_DIRECTION)


@lru_cache(maxsize=4)
def _numbers_by_stem(names: tuple[str, ...]) -> Mapping[str, set[float]]:
    found = defaultdict(set)
    for name in names:
        if match := NUMBERED.fullmatch(name.lower()[:200]):
            found[match[1]].add(float(match[3]))
    return dict(found)


def is_level(match: re.Match[str], names: tuple[str, ...], meanings: Mapping[str, Meaning]) -> bool:
    """Whether the number of a name is a pressure or a model level, rather than a height.

    `match` is of NUMBERED, `names` are all those of the dataset, and `meanings` are by stem.
    """
    stem, separator, number = match[1], match[2], float(match[3])
    if number > HIGHEST_HEIGHT:
        return True
    numbers = _numbers_by_stem(names)
    others = numbers.get(stem, set()) - {number}
    quantity = meanings[stem].quantity

    def held_by(*quantities: str) -> bool:
        stems = (other for other in numbers if other != stem and number in numbers[other])
        return any(other in meanings and meanings[other].quantity in quantities for other in stems)

    if number < 20 and not separator and not others:
        return False
    if number in (2, 10) and {number - 1, number + 1} & others:
        return True
    if number == 2 and quantity not in _GEOPOTENTIAL:
        return held_by(*_GEOPOTENTIAL) or _is_also_in_metres(stem, number, names)
    if quantity not in _WIND or held_by(*_GEOPOTENTIAL, "temperature"):
        return True
    if number == 10 and not separator:
        return _is_also_in_metres(stem, number, names)
    if number == 10 and _is_also_in_metres(stem, number, names):
        return True
    if quantity in _SPEED_OR_DIRECTION:  # these are seldom stored on pressure levels
        return max(others, default=0) > HIGHEST_HEIGHT
    return any(max(held) > HIGHEST_HEIGHT for held in numbers.values())


def _is_also_in_metres(stem: str, number: float, names: tuple[str, ...]) -> bool:
    """Whether a name such as `u10m` or `10u` is there, so that `u10` cannot be at 10 m too."""
    spellings = {f"{stem}{number:g}m", f"{stem}_{number:g}m", f"{number:g}{stem}"}
    return not spellings.isdisjoint(name.lower() for name in names)


def mark_model_levels(stacks: list[Stack], are_pressures: bool, notes: Notes) -> None:
    """Moves to model levels the stacks whose names end in the number of one, such as `t_96`.

    `are_pressures` is the user's word that every number is a pressure.
    """
    series: dict[str, list[tuple[float, Stack]]] = defaultdict(list)
    for stack in stacks:
        match = NUMBERED.fullmatch(stack.name.lower())
        if match and not match[4] and float(match[3]) == stack.meaning.level_hpa:
            series[match[1] + match[2]].append((float(match[3]), stack))
    if series and are_pressures:
        notes.applied.add("units.level")
        return
    pairs = [pair for held in series.values() for pair in held]
    heights = {number for number, stack in pairs if stack.quantity == "geopotential"}
    every = {number for number, _ in pairs}
    are_all = max(every, default=0) <= MOST_MODEL_LEVELS and are_model_levels(
        every - _round_pressures(every, heights)
    )
    marked = []
    for held in series.values():
        numbers = {number for number, _ in held}
        model = numbers if are_all else _model_levels(numbers, heights)
        marked += [(number, stack) for number, stack in held if number in model]
    for _, stack in marked:
        stack.vertical = "model"
    if marked:
        numbers_text = listed((f"{number:g}" for number in sorted(n for n, _ in marked)), 12)
        notes.assume(
            f"{numbers_text} in names are model levels, not hPa, as in '{marked[0][1].name}'. "
            "The option units.level = hPa overrules this."
        )


def _round_pressures(numbers: set[float], heights: Collection[float]) -> set[float]:
    """The multiples of 5 that have a geopotential and are in no consecutive run, such as 25."""
    return {n for n in numbers if n % 5 == 0 and n in heights and not {n - 1, n + 1} & numbers}


def _model_levels(numbers: set[float], heights: Collection[float]) -> set[float]:
    """Which of one variable's numbers are model levels. `heights` have a geopotential."""
    small = {n for n in numbers if n % 1 == 0 and n <= MOST_MODEL_LEVELS}
    usual = USUAL_HIGH_LEVELS | ({25, 75} if 175 in numbers else set())  # NCEP's steps of 25 hPa
    sure = small - usual - _round_pressures(numbers, heights)
    for number in [*sorted(small), *sorted(small, reverse=True)]:
        if {number - 1, number + 1} & sure:
            sure.add(number)
    doubtful = small - sure
    # Geopotential is seldom kept on model levels, so a usual number that has one is a pressure.
    if not sure.intersection(heights):
        doubtful.difference_update(heights)
    # Pressure levels that reach so high leave no wide gap below them.
    if sure and not any(MOST_MODEL_LEVELS < number <= 200 for number in numbers):
        return sure | doubtful
    if not any(10 <= number <= 70 for number in small - sure):
        return sure | {number for number in doubtful if number < 10}
    return sure
