"""Finds the regimes in which a season's excess over quiet weather is large and beyond chance."""

from collections.abc import Sequence
from functools import lru_cache
from math import inf, log
from typing import NamedTuple

from ...core.report import Addressed, Finding, Severity
from ...core.words import listed
from .model import PooledExtreme

FALSE_ALARMS = 0.05  # of sound seasons, shared among all the entries that are tested
GAIN = "event_balance"  # its value is a gain, which is wrong on either side of its yardstick
# The factors at which an excess warns and fails. Sound models differ more in gain than by chance.
GAIN_FACTORS, RISE_FACTORS, FALL_FACTORS = (1.12, 1.25), (1.1, 1.5), (1.25, inf)
WITHOUT_WIND_AND_HEIGHT = ("hydrostatic", "continuity")
YARDSTICKS = {"reference": "the reference's", "profile": "the profile's", "built_in": "the usual"}


@lru_cache(maxsize=1024)
def student(freedom: int, chance: float) -> float:
    """How many standard errors a mean strays, either way, with this chance."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - chance / 2))


class Estimate(NamedTuple):
    """The mean of a ratio's logarithm, its standard error, and the degrees of freedom of that."""

    mean: float
    error: float
    freedom: int

    def reach(self, chance: float) -> float:
        """Half the width of the interval that misses the true mean with this chance."""
        return student(self.freedom, chance) * self.error


class Tested(NamedTuple):
    """A pooled entry, and its excess; None if it has none, or comes from one run alone."""

    entry: PooledExtreme
    excess: Estimate | None


class Departure(NamedTuple):
    """An entry whose excess is large and beyond chance."""

    entry: PooledExtreme
    severity: Severity
    is_fall: bool
    """Whether a residual is too small, as a model that blurs the extremes makes it."""
    size: float
    """That of the excess's logarithm."""


def _departure(entry: PooledExtreme, excess: Estimate, chance: float) -> Departure | None:
    size, ratio = abs(excess.mean), entry.worst_scale.ratio or 1
    is_fall = excess.mean < 0 and entry.check != GAIN
    warn, fail = GAIN_FACTORS if entry.check == GAIN else FALL_FACTORS if is_fall else RISE_FACTORS
    # A fault of quiet weather alone moves the excess too, but leaves the regime at its yardstick.
    is_own = log(ratio) * excess.mean > 0 and abs(log(ratio)) >= log(warn)
    if not is_own or size < max(log(warn), excess.reach(chance)):
        return None
    severity: Severity = "fail" if size >= log(fail) else "warn"
    return Departure(entry, severity, is_fall, size)


def _words(name: str) -> str:
    return name.replace("_", " ")


def _headline(entry: PooledExtreme) -> str:
    shown, zone = entry.worst_scale, f" of the {entry.zone} zone" * (entry.zone != "all")
    what = "the wind over the balanced one"
    if entry.check != GAIN:
        what = f"the {'grid-scale ' * bool(entry.grid_band)}{_words(entry.check)} residual"
    return (
        f"In the {_words(entry.regime)} regime{zone}, {what} is {shown.ratio:.2f} times "
        f"{YARDSTICKS.get(entry.yardstick, 'the usual')}, against {shown.quiet_ratio:.2f} in quiet "
        "weather."
    )


def _finding(departures: Sequence[Departure], tested: int) -> Finding:
    first, entries = departures[0], [each.entry for each in departures]
    entry, shown = first.entry, first.entry.worst_scale
    low, high = shown.excess_interval or (1, 1)
    message = (
        f"{_headline(entry)} The excess is {shown.excess:.2f} (95%: {low:.2f} to {high:.2f}), over "
        f"{entry.events} event{'s' * (entry.events > 1)} in {entry.runs} runs. That is beyond "
        f"chance among the {tested} entries tested."
    )
    checks = list(dict.fromkeys(each.check for each in entries))
    regimes = list(dict.fromkeys(each.regime for each in entries))
    if also := [_words(each.check) for each in entries[1:] if each.regime == entry.regime]:
        message += f" It also shows there in {listed(dict.fromkeys(also))}."
    if regimes[1:]:
        message += f" Other regimes with an excess: {listed(map(_words, regimes[1:]))}."
    kind = "inconsistency" if entry.check in WITHOUT_WIND_AND_HEIGHT else "imbalance"
    band = "grid" if entry.grid_band else "all"
    return Finding(
        severity=first.severity,
        kind="over_smoothing" if first.is_fall else kind,
        message=message,
        checks=checks,
        regimes=regimes,
        zones=list(dict.fromkeys(each.zone for each in entries)),
        bands=[band],
        yardstick=entry.yardstick,
        worst=Addressed(check=entry.check, regime=entry.regime, zone=entry.zone, band=band),
    )


def judge(pooled: Sequence[Tested]) -> list[Finding]:
    """Sets the status of each entry that has an excess, and gives the findings, worst first.

    Regimes overlap and checks share variables, so one fault departs in many entries. They make one
    finding, named for the largest. Residuals that only fall make another.
    """
    tested = [(entry, excess) for entry, excess in pooled if excess]
    departures = []
    for entry, excess in tested:
        if found := _departure(entry, excess, FALSE_ALARMS / len(tested)):
            departures.append(found)
            entry.status = "fail" if entry.status == "fail" else found.severity
        elif entry.status == "not_assessed" and entry.periods > 1:
            entry.status = "pass"
    departures.sort(key=lambda each: (each.is_fall, each.severity != "fail", -each.size))
    spoilt = {each.entry.regime for each in departures if not each.is_fall}
    groups = (
        [each for each in departures if (each.entry.regime in spoilt) == is_spoilt]
        for is_spoilt in (True, False)
    )
    return [_finding(group, len(tested)) for group in groups if group]
