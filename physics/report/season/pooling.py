"""Pools the table of extremes over runs. A sample is a period of weather, however many runs see it.

A few periods cannot show how much periods differ, so their scatter is pooled with the one that
each run's own interval implies, as a single audit does with its events. That never narrows it.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from math import exp, log, sqrt
from statistics import fmean, median, variance
from typing import NamedTuple

from ...core.report import Extreme, InExtreme, Interval, Report, Status
from ...statistics.events import PRIOR_EVENTS
from .judging import Estimate, Tested, judge, student
from .model import PooledExtreme, RunExtremes, Season
from .storms import worst_events, worst_storms

SAME_WEATHER = timedelta(days=2)  # about the time that a storm takes to pass
NEIGHBOURS = 0.25  # the correlation of two periods that adjoin, since a storm may span both
# Quiet ratios this near to 1 show a reference in the forecast's own weather, which scatters less.
OTHER_WEATHER, LEAST_SCATTER = 0.02, 0.3
WORST_FIRST: tuple[Status, ...] = ("fail", "warn", "pass", "not_assessed")
DIGITS = 4

Audited = tuple[str | None, RunExtremes]
"""An audit's id, if it has one, and what is kept of its extremes."""
Periods = Mapping[int, Sequence[Extreme]]


class Sighting(NamedTuple):
    """One run's entry, and the number of the period of weather that the run lies in.

    Periods that adjoin have consecutive numbers.
    """

    period: int
    audit: str | None
    entry: Extreme


def extremes_of(report: Report) -> RunExtremes:
    """What a season needs of one report."""
    times = report.forecast.times
    storms = worst_storms(report.events)
    return RunExtremes(first=min(times), last=max(times), table=report.extremes, storms=storms)


def _sightings(runs: Sequence[Audited]) -> dict[tuple[str, str, str], list[Sighting]]:
    """By check, regime and zone. A period lasts as long as its first run, and two days at least."""
    found: dict[tuple[str, str, str], list[Sighting]] = defaultdict(list)
    ends: dict[tuple[str, str, str], datetime] = {}
    for audit, run in sorted(runs, key=lambda each: (each[1].first, each[1].last)):
        for entry in run.table:
            seen = found[key := (entry.check, entry.regime, entry.zone)]
            period = seen[-1].period if seen else 0
            if key not in ends or run.first >= ends[key]:
                period += 1 if seen and run.first < ends[key] + SAME_WEATHER / 2 else 2
                ends[key] = max(run.last, run.first + SAME_WEATHER)
            seen.append(Sighting(period, audit, entry))
    return found


def _by_period(seen: Sequence[Sighting]) -> Periods:
    periods = defaultdict(list)
    for each in seen:
        periods[each.period].append(each.entry)
    return periods


def _scatter_share(runs: Sequence[Audited]) -> float:
    """The share of the usual scatter that is to be expected against these runs' references."""
    distances = [
        abs(log(entry.quiet_ratio))
        for _, run in runs
        for entry in run.table
        if entry.yardstick == "reference" and entry.quiet_ratio
    ]
    return min(max(median(distances or [1]) / OTHER_WEATHER, LEAST_SCATTER), 1)


def _estimate(
    periods: Periods,
    read: Callable[[Extreme], tuple[float | None, Interval | None]],
    share: float,
) -> Estimate | None:
    """The mean of a ratio's logarithm, with each period as one sample."""
    means, expected = {}, []
    for period, entries in periods.items():
        logs, variances = [], []
        for entry in entries:
            ratio, ends = read(entry)
            if ratio and ratio > 0 and ends and ends[0] > 0:
                own = log(ends[1] / ends[0]) / 2 / student(PRIOR_EVENTS + entry.events - 1, 0.05)
                logs.append(log(ratio))
                variances.append((share * own) ** 2)
        if logs:
            means[period] = fmean(logs)
            expected.append(fmean(variances))
    if not means:
        return None
    count, freedom = len(means), PRIOR_EVENTS + len(means) - 1
    observed = variance(means.values()) if count > 1 else 0
    pooled = (PRIOR_EVENTS * fmean(expected) + (count - 1) * observed) / freedom
    adjoining = sum(period + 1 in means for period in means)
    of_mean = max(pooled, observed) * (count + 2 * NEIGHBOURS * adjoining) / count**2
    return Estimate(fmean(means.values()), sqrt(of_mean), freedom)


def _rounded(value: float) -> float:
    return float(f"{value:.{DIGITS}g}")


def _with_interval(name: str, estimate: Estimate | None) -> dict[str, object]:
    if estimate is None:
        return {}
    reach = min(estimate.reach(0.05), 50)
    ends = _rounded(exp(estimate.mean - reach)), _rounded(exp(estimate.mean + reach))
    return {name: _rounded(exp(estimate.mean)), f"{name}_interval": ends}


def _pooled_scale(
    periods: Periods, scale: Callable[[Extreme], InExtreme], share: float
) -> tuple[InExtreme, Estimate | None]:
    """The pooled values of all scales or of the grid band, and the estimate of their excess."""

    def mean(name: str, forward: Callable[[float], float] = float) -> float | None:
        values = (
            [getattr(scale(entry), name) for entry in entries] for entries in periods.values()
        )
        known = ([forward(v) for v in own if v or (v == 0 and forward is float)] for own in values)
        means = [fmean(own) for own in known if own]
        return fmean(means) if means else None

    ratio = _estimate(periods, lambda e: (scale(e).ratio, scale(e).ratio_interval), share)
    excess = _estimate(periods, lambda e: (scale(e).excess, scale(e).excess_interval), share)
    quiet = mean("quiet_ratio", lambda value: log(abs(value)))
    found = {
        "value": mean("value"),
        "quiet_value": mean("quiet_value"),
        "quiet_ratio": None if quiet is None else _rounded(exp(quiet)),
    }
    found_ratios = _with_interval("ratio", ratio) | _with_interval("excess", excess)
    return InExtreme.model_validate(found | found_ratios), excess


def _usual_status(seen: Sequence[Sighting]) -> Status:
    """The worst status that at least half of the judged runs reach."""
    judged = [each.entry.status for each in seen if each.entry.status != "not_assessed"]
    return (
        sorted(judged, key=WORST_FIRST.index)[(len(judged) - 1) // 2] if judged else "not_assessed"
    )


def _distance(entry: Extreme) -> tuple[int, float]:
    shown = entry.worst_scale
    return -WORST_FIRST.index(entry.status), abs(log(abs(shown.excess or shown.ratio or 1)))


def _pooled(seen: Sequence[Sighting], shares: Mapping[str, float]) -> Tested:
    # Ratios to a reference and to a profile do not mix, so the commonest yardstick is taken.
    if yardsticks := Counter(each.entry.yardstick for each in seen if each.entry.ratio):
        commonest = yardsticks.most_common(1)[0][0]
        alike = [each for each in seen if each.entry.ratio and each.entry.yardstick == commonest]
    else:
        alike = list(seen)
    first, periods = alike[0].entry, _by_period(alike)
    counts = {
        "runs": len(alike),
        "periods": len(periods),
        "flagged_runs": sum(each.entry.status in ("warn", "fail") for each in alike),
        "worst_audit": max(alike, key=lambda each: _distance(each.entry)).audit,
    }
    if len(alike) == 1:
        return Tested(PooledExtreme.model_validate(dict(first) | counts), None)
    share = shares.get(first.yardstick, 1)
    whole, excess = _pooled_scale(periods, lambda entry: entry, share)
    grid_band, small = None, [each for each in alike if each.entry.grid_band]
    if 2 * len(small) > len(alike):
        grid_band, excess = _pooled_scale(_by_period(small), lambda e: e.worst_scale, share)
    pooled = {
        "events": sum(max(entry.events for entry in entries) for entries in periods.values()),
        "status": _usual_status(alike),
        "grid_band": grid_band,
    }
    address = first.model_dump(include={"check", "regime", "zone", "units", "yardstick"})
    return Tested(PooledExtreme.model_validate(address | dict(whole) | counts | pooled), excess)


def _worst_first(entry: PooledExtreme) -> tuple[int, bool, float]:
    shown = entry.worst_scale
    low, high = shown.excess_interval or shown.ratio_interval or (1, 1)
    sure = max(low, 1 / high) if entry.ratio and high else 0
    return min(WORST_FIRST.index(entry.status), 2), not entry.ratio, -sure


def pool_extremes(runs: Sequence[Audited]) -> Season:
    """The table of extremes over some runs, with what it shows and their worst storms."""
    shares = {"reference": _scatter_share(runs)}
    tested = [_pooled(seen, shares) for _, seen in sorted(_sightings(runs).items())]
    findings = judge(tested)
    return Season(
        extremes=sorted((each.entry for each in tested), key=_worst_first),
        pooled_findings=findings,
        worst_events=worst_events((audit, run.storms) for audit, run in runs),
    )
