"""The table of extremes and the stress curves: each balance inside each regime, event by event."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, pairwise, takewhile
from math import hypot, isfinite, log, sqrt
from statistics import median
from typing import NamedTuple

import numpy as np

from ..checks.contract import all_checks
from ..checks.events import check as event_balance
from ..checks.events.rules import USUAL
from ..checks.evidence import Evidence
from ..checks.shared import tables
from ..core.report import Extreme, Finding, InExtreme, Row, StressCurve, StressPoint, Yardstick
from ..core.variables import IMPLIED_REGIMES, QUIET
from ..features.events import lives
from ..regimes.contract import all_regimes
from ..regimes.events import INTENSITIES
from ..statistics.events import Squares, interval, log_ratio_reach, total
from ..statistics.totals import Address
from ..statistics.weather import BETWEEN_SYSTEMS
from ..verdict.departures import STATUSES, worst
from ..verdict.growth import is_catastrophic
from .tally import OWN, Tally

SCATTER: dict[Yardstick, float] = {"reference": BETWEEN_SYSTEMS, "profile": 0.3, "built_in": 0.07}
"""Of one event's log ratio: to the same event, to the mean of all, and of a gain to the usual."""
BETWEEN_MODELS = 0.08  # in 95% of sound models, the events' gain is so near the usual one
GRID_STANDS_OUT = 1.5  # times the ratio of all scales together
MOST_POINTS, FEWEST_POINTS = 5, 3  # of a stress curve
LEAVING = 1.1  # times the yardstick, either way
DIGITS = 4


class Sighting(NamedTuple):
    """One check in one event at one time. `life` numbers the event."""

    life: int
    intensity: float
    squares: Squares


def _rounded(value: float | None) -> float | None:
    return float(f"{value:.{DIGITS}g}") if value is not None and isfinite(value) else None


def _interval(ratio: float, reach: float) -> tuple[float, float] | None:
    return tables.interval(*(float(f"{end:.{DIGITS}g}") for end in interval(ratio, min(reach, 50))))


class Sightings:
    """Every event of an audit, with its sums for each check."""

    def __init__(self, tally: Tally) -> None:
        self._seen: dict[tuple[str, ...], list[Sighting]] = defaultdict(list)
        self._counts: Counter[tuple[str, str]] = Counter()
        measured = tally.measurements.get((event_balance.NAME, OWN), ())
        gains = {s.event: s.found for s in event_balance.samples_of("main", measured)}
        each = lives(tally.events, lambda found: found.event, lambda event: event.zone)
        for number, life in enumerate(each):
            self._counts[life[0].event.regime, life[0].event.zone] += 1
            for event, intensity, checks, sums in life:
                found = {
                    check: Squares(own, ours, own * theirs / other)
                    for check, ((own, ours), (other, theirs)) in zip(
                        checks, sums.tolist(), strict=True
                    )
                    if own and other and ours and theirs and isfinite(ours + theirs)
                }
                if gain := gains.get(event):
                    weight, usual = gain.weight, USUAL["main"].value
                    found[event_balance.NAME, "all"] = Squares(
                        *weight * np.array([1, gain.value, usual]) ** 2
                    )
                for check, squares in found.items():
                    seen = Sighting(number, intensity, squares)
                    self._seen[*check, event.regime, event.zone].append(seen)

    def count(self, row: Row) -> int:
        """How many events stand behind a row. Patches too small to be events count as one."""
        own = {each.life for each in self.of(row, "all")}
        return len(own) or max(self._counts[row.regime, row.zone], 1)

    def of(self, row: Row | Extreme, band: str) -> list[Sighting]:
        """Those of a row's check, regime and zone, in one band."""
        return self._seen.get((row.check, band, row.regime, row.zone), [])


def _by_event(seen: Sequence[Sighting]) -> list[Squares]:
    groups = defaultdict(list)
    for each in seen:
        groups[each.life].append(each.squares)
    return [total(group) for group in groups.values()]


def _against_yardstick(row: Row) -> tuple[Yardstick, float | None]:
    if row.check == event_balance.NAME and row.value:
        return "built_in", _rounded(row.value / USUAL["main"].value)
    if row.ratio:
        return "reference", row.ratio
    if row.profile_value and row.value:
        return "profile", _rounded(row.value / row.profile_value)
    return "built_in", None


def _reach(events: Sequence[Squares], yardstick: Yardstick) -> float:
    reach = log_ratio_reach(events, SCATTER[yardstick])
    return hypot(reach, BETWEEN_MODELS) if yardstick == "built_in" else reach


def _compared(row: Row, quiet: Row | None, sightings: Sightings) -> InExtreme:
    yardstick, ratio = _against_yardstick(row)
    found = InExtreme(value=row.value, quiet_value=quiet and quiet.value, ratio=ratio)
    if not ratio:
        return found
    events = _by_event(sightings.of(row, row.band))
    # A profile knows no event's own ratio, so there the usual scatter is all that is known.
    reach = _reach(events, yardstick) / (1 if events else sqrt(sightings.count(row)))
    found.ratio_interval = _interval(ratio, reach)
    if quiet and (other := _against_yardstick(quiet))[0] == yardstick and other[1]:
        low, high = quiet.ratio_interval or (1, 1)
        found.quiet_ratio, found.excess = other[1], _rounded(ratio / other[1])
        found.excess_interval = _interval(ratio / other[1], hypot(reach, log(high / low) / 2))
    return found


def _in_grid_band(evidence: Evidence, row: Row | None) -> Row | None:
    """A row's counterpart against the reference, which a report has for a zone only on request."""
    if not row or not (both := evidence.comparison(at := Address(row.check, "main", band="grid"))):
        return None
    cell = evidence.regimes.index(row.regime), evidence.zones.index(row.zone)
    found = {
        "band": "grid",
        "value": tables.number(both.forecast.value.item(cell)),
        "ratio": tables.number(both.ratio.item(cell)),
        "ratio_interval": tables.interval(*(end.item(cell) for end in evidence.interval(at, both))),
        "profile_value": None,
    }
    return row.model_copy(update=found)


def extremes(evidence: Evidence, rows: Sequence[Row], sightings: Sightings) -> Iterator[Extreme]:
    """An entry for each balance check, extreme regime and mesh, as yet without a status."""
    zones = ("all",) if len(evidence.zones) == 1 else ("fine", "coarse")
    checks = {name: check for name, check in all_checks().items() if check.is_balance}
    pooled = {
        (row.check, row.regime, row.zone): row
        for row in rows
        if row.check in checks and (row.metric, row.band) == ("main", "all") and row.zone in zones
        if (row.level_hpa, row.lead_hours, row.start, row.member) == (None,) * 4
        if row.value is not None
    }
    for row in (row for row in rows if row.check == event_balance.NAME and row.zone in zones):
        # Some regimes are judged by other relations than the wind's, and so have only a status.
        blank = tables.row(row.check, "main", None, regime=row.regime, zone=row.zone)
        pooled.setdefault((row.check, row.regime, row.zone), blank)
    storms = {name for name, regime in all_regimes().items() if regime.uses_storms}
    for (check, regime, zone), row in pooled.items():
        only_in_storms = checks[check].uses_storms and check != event_balance.NAME
        if regime in IMPLIED_REGIMES or (only_in_storms and regime not in storms):
            continue
        quiet = None if only_in_storms else pooled.get((check, QUIET, zone))
        whole, grid_band = _compared(row, quiet, sightings), None
        if own := _in_grid_band(evidence, row):
            small = _compared(own, _in_grid_band(evidence, quiet), sightings)
            if whole.ratio and (small.ratio or 0) > GRID_STANDS_OUT * max(whole.ratio, 1):
                grid_band = small
        yield Extreme(
            **dict(whole),
            **row.model_dump(include={"check", "regime", "zone", "units"}),
            yardstick=_against_yardstick(row)[0],
            events=sightings.count(row),
            grid_band=grid_band,
        )


def graded(
    table: Sequence[Extreme], rows: Sequence[Row], findings: Sequence[Finding]
) -> list[Extreme]:
    """The table with the worst status of each entry's metrics, and its worst entries first."""
    entries = {(entry.check, entry.regime, entry.zone): entry for entry in table}
    for row in rows:
        if entry := entries.get((row.check, row.regime, row.zone)):
            entry.status = worst(entry.status, row.status)
            if row.status in ("warn", "fail") and row.metric not in entry.flagged:
                entry.flagged.append(row.metric)

    def rank(entry: Extreme) -> tuple[float, ...]:
        shown = entry.worst_scale
        is_elsewhere = all(entry.regime not in finding.regimes for finding in findings)
        low, high = shown.excess_interval or shown.ratio_interval or (1, 1)
        sure = max(low, 1 / high) if entry.ratio and high else 0
        return -STATUSES.index(entry.status), is_elsewhere, not entry.ratio, -sure

    return sorted(table, key=rank)


def _point(seen: Sequence[Sighting], yardstick: Yardstick) -> StressPoint:
    events = _by_event(seen)
    _, ours, theirs = total(events)
    ratio = sqrt(ours / theirs)
    return StressPoint.model_validate(
        {
            "intensity": _rounded(median(each.intensity for each in seen)),
            "ratio": _rounded(ratio),
            "ratio_interval": _interval(ratio, _reach(events, yardstick)),
            "events": len(events),
        }
    )


def _by_intensity(seen: Sequence[Sighting]) -> list[list[Sighting]]:
    """From the weakest up. Members that have the same storm stay together."""
    ranked = sorted(seen, key=lambda each: each.intensity)
    return [list(same) for _, same in groupby(ranked, lambda each: f"{each.intensity:.2g}")]


def _has_left(point: StressPoint) -> bool:
    low, high = point.ratio_interval
    return not low <= 1 <= high and not 1 / LEAVING < point.ratio < LEAVING


def stress_curves(table: Sequence[Extreme], sightings: Sightings) -> Iterator[StressCurve]:
    """For each entry whose events were seen at three intensities or more."""
    for entry in table:
        band = "grid" if entry.grid_band else "all"
        seen = [each for each in sightings.of(entry, band) if isfinite(each.intensity)]
        alike = _by_intensity(seen)
        if entry.regime not in INTENSITIES or not entry.ratio or len(alike) < FEWEST_POINTS:
            continue
        count = min(MOST_POINTS, len(alike))
        cuts = [i * len(alike) // count for i in range(count + 1)]
        bins = [list(chain(*alike[first:last])) for first, last in pairwise(cuts)]
        points = [_point(own, entry.yardstick) for own in bins]
        curve = StressCurve(
            **entry.model_dump(include={"check", "regime", "zone", "yardstick"}),
            band=band,
            quiet_ratio=entry.worst_scale.quiet_ratio,
            intensity=INTENSITIES[entry.regime].name,
            units=INTENSITIES[entry.regime].units,
            points=points,
        )
        outside = len(list(takewhile(_has_left, reversed(points))))
        # Of many curves, some leave by chance, so the verdict must have objected too.
        if outside and entry.status in ("warn", "fail"):
            weight, ours, _ = total([each.squares for each in bins[-1]])
            is_steep = is_catastrophic(entry, points[-1].ratio, sqrt(ours / weight))
            curve.leaves_at = _rounded(bins[-outside][0].intensity)
            curve.behaviour = "catastrophic" if is_steep else "graceful"
        yield curve
