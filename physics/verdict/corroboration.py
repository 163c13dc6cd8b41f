"""One budget of false alarms for the whole verdict.

An audit holds thousands of cells against norms, so one cell a little over is nothing. Leaving a
norm counts if it is far outside, or if independent evidence agrees. Laws, references, profiles and
policies need no such support.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from ..checks.evidence import Evidence
from .blame import groups_of
from .departures import FAIL, PASS, WARN, Departure, Results
from .norms import Norms

FEWEST_SOURCES = 2  # behind a norm that may fail a forecast
FAR = 3.0  # steps beyond the limit that warns, where the first step reaches the limit that fails
DISTANT_LEVELS = 1.4  # as a ratio of pressures
DISTANT_HOURS = 24


def corroborate(results: Results, norms: Norms, evidence: Evidence) -> None:
    """Sets aside the departures that chance explains, and lowers the doubtful to warnings."""
    by_rule: dict[Hashable, list[Departure]] = defaultdict(list)
    kept = []
    for departure in results.departures:
        if names := norms.names(departure.reading, departure.yardstick, departure.sign, evidence):
            departure = replace(departure, sources=norms.sources(names[0]))
            by_rule[names[0]].append(departure)
        kept.append(departure)
    relations = {(d.address.check, groups_of(d.variables)) for d in kept}
    grades: dict[Departure, int] = {}
    for own in by_rule.values():
        its = {(d.address.check, groups_of(d.variables)) for d in own}
        others = any(theirs & ours for _, theirs in relations - its for _, ours in its)
        grades |= dict.fromkeys(own, _most(own, others or _recurs(own)))
    results.doubts = [departure for departure in kept if grades.get(departure) == PASS]
    results.departures = [
        departure.as_warning() if grades.get(departure) == WARN else departure
        for departure in kept
        if grades.get(departure) != PASS
    ]


def _most(own: Sequence[Departure], is_supported: bool) -> int:
    """The worst grade that the departures from one norm may have."""
    steps = max(departure.steps for departure in own)
    if (own[0].sources or 0) < FEWEST_SOURCES:
        return WARN if steps > FAR or (is_supported and steps > 1) else PASS
    if steps > FAR or is_supported:
        return FAIL
    return WARN if steps > 1 else PASS


def _recurs(own: Sequence[Departure]) -> bool:
    """Whether a norm is left at distant levels, or on different days."""
    levels = [d.address.level for d in own if d.address.level]
    leads = [d.address.lead for d in own if d.address.lead is not None]
    is_deep = bool(levels) and max(levels) > DISTANT_LEVELS * min(levels)
    return is_deep or (bool(leads) and max(leads) - min(leads) >= DISTANT_HOURS)
