"""A pattern that was found in a field: its words, and which of many are worth keeping."""

from collections import Counter
from math import isfinite
from typing import NamedTuple

from ...core.arrays import Doubles
from ...core.limits import at_most
from ...forecast.model import Moment
from ...statistics.totals import Address
from ..rules import Reading, Rule, Symptom
from ..shared.scores import score

FEW_FIELDS = {"line": 2, "main": 4}
LONE_LINE = 25.0  # per cent more for a line that few fields have, as a front
LONE_WAVE = 1.7  # times more for a wave that few fields have; a hurricane's rings reach 4.5

_OPENING = "There is a pattern in $names$where that weather does not make: "
WAVE = Symptom(
    "pattern",
    _OPENING
    + (
        "$variable$at has a fixed wave of $size, $length long, with $crests. Near $place it is "
        "$value times as strong as waves of like length, where weather reaches $limit times."
    ),
    priority=2,
)
STEP = Symptom(
    "pattern",
    _OPENING
    + (
        "$variable$at jumps by $size across the $line through $place. It does so along $value of "
        "that line, where weather reaches $limit."
    ),
    priority=1,
)
PATCHES = Symptom(
    "pattern",
    _OPENING
    + (
        "$variable$at jumps by $size every $period $line ($length), as between patches or tiles. "
        "Jumps cover $value more of those lines than of the others, where chance gives up to "
        "$limit."
    ),
    priority=3,
)
MANY_POLES = Symptom(
    "pole",
    _OPENING + "the $pole pole is one place, but $variable$at has many values there. Their spread "
    "is $measure.",
)

SYMPTOMS = {"main": WAVE, "line": STEP, "lattice": PATCHES, "pole": MANY_POLES}

Drawing = tuple[Doubles, Doubles, str, str]


class Pattern(NamedTuple):
    """The score of a line, lattice, wave or pole. One beyond its limit has words and a curve."""

    metric: str
    variable: str
    level: float | None
    moment: Moment
    zone: str
    value: float
    warn: float
    fail: float
    notes: dict[str, str] | None = None
    drawing: Drawing | None = None
    identity: object = None
    """The same for one line or wave in other fields."""

    @property
    def excess(self) -> float:
        """How far it is beyond the limit that warns."""
        return self.value - self.warn

    @property
    def address(self) -> Address:
        """Its place in the report, as far as that chooses its rows."""
        what = "patterns", self.metric, self.variable
        return Address(*what, "all", self.level, None, self.moment.lead_hours)

    def reading(self) -> Reading:
        """The score with its rule."""
        limits, field = at_most(self.warn, self.fail), (self.variable, self.level)
        rule = Rule(SYMPTOMS[self.metric], limits, is_law=self.metric == "pole")
        where = self.moment, self.zone
        return score("patterns", self.metric, field, self.value, rule, *where, notes=self.notes)


def worth_keeping(found: list[Pattern]) -> list[Pattern]:
    """Of one snapshot's patterns: those beyond their limits, and each variable's worst by kind."""
    ranked = sorted((p for p in found if isfinite(p.value)), key=lambda p: p.excess)
    worst = {(each.metric, each.variable, each.zone): each for each in ranked}
    kept = []
    for each in ranked:
        if each is worst[each.metric, each.variable, each.zone]:
            kept.append(each)
        elif each.excess > 0:
            kept.append(each._replace(drawing=None))
    return kept


def without_weather(found: list[Pattern]) -> list[Pattern]:
    """Loosens the limits of a pattern that few fields have: a front may follow the grid too."""
    counts = Counter((each.variable, each.identity) for each in found if each.excess > 0)

    def loosened(pattern: Pattern) -> Pattern:
        metric, variable = pattern.metric, pattern.variable
        is_weatherlike = (metric, variable) == ("line", "omega")  # as squall lines and rims make it
        if counts[variable, pattern.identity] > FEW_FIELDS.get(metric, -1) and not is_weatherlike:
            return pattern
        ends = pattern.warn, pattern.fail
        warn, fail = (end + LONE_LINE if metric == "line" else end * LONE_WAVE for end in ends)
        return pattern._replace(warn=warn, fail=fail)

    return [loosened(pattern) for pattern in found]
