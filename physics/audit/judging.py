"""Gathers an audit's readings and yardsticks, and has them judged."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain

import numpy as np

from ..checks.evidence import Evidence, Pooled
from ..checks.rules import Reading
from ..core.arrays import Mask
from ..core.constants import STANDARD_PRESSURE
from ..core.report import RegimeSummary
from ..core.variables import IMPLIED_REGIMES
from ..forecast.model import Moment
from ..snapshot.health import Defect, over_time
from ..statistics.estimates import Estimates
from ..statistics.totals import TIME_AXES, Address, View, When, seen_in, when_of
from ..statistics.weather import (
    OTHER_FEATURES,
    OTHER_WEATHER,
    days_of_weather,
    weather_share,
)
from ..verdict.departures import Results
from ..verdict.fields import doubtful_times, field_readings, time_series
from ..verdict.findings import Judgement, benchmark_violation, judge
from ..verdict.norms import Norms, WithNorms
from ..verdict.policy import PolicyYardstick
from ..verdict.profile import ProfileYardstick
from ..verdict.yardsticks import BuiltInYardstick, ReferenceYardstick, StartYardstick
from .broken import FAILS, broken_data, is_slight
from .intervention import try_filtering
from .missed import missed_regimes
from .plan import Plan
from .scene import Scene, Tracks
from .skill import offsets, rmse_ratio
from .slips import slips
from .tally import Tally


def judged(
    plan: Plan,
    tracks: Tracks,
    tally: Tally,
    evidence: Evidence,
    regimes: Sequence[RegimeSummary],
    summarised: Sequence[Reading],
    policy: PolicyYardstick,
    profile: ProfileYardstick | None,
    norms: Norms,
) -> Judgement:
    """The findings and grades of an audit. `summarised` are the readings of `summarise`."""
    defects = _defects(plan, tally)
    found = list(slips(plan, defects))
    named = {name for slip in found if slip.rule.symptom.name == "slip" for name in slip.variables}
    defects = [
        d
        for d in defects
        if (d.role, d.problem) != ("forecast", "impossible") or d.variable not in named
    ]
    damage = [*found, *_damage(plan, defects)]
    intact = not any(reading.rule.limits == FAILS for reading in damage)
    series = time_series(evidence)
    summarised = [_trusting(reading, evidence.distrusted) for reading in summarised]
    start = StartYardstick([*chain(*series.values()), *summarised], evidence.leads)
    built_in = BuiltInYardstick(plan.options.policy.waivers, evidence)
    yardsticks = [
        policy,
        ReferenceYardstick(),
        WithNorms(start, norms, evidence),
        *filter(None, [profile]),
        WithNorms(built_in, norms, evidence),
    ]
    results = Results(evidence.regimes, evidence.zones)
    readings = [
        *damage,
        *(missed_regimes(plan, tracks, regimes) if intact else ()),
        *field_readings(evidence, doubtful_times(evidence, series, yardsticks, results)),
        *summarised,
        *policy.readings,
    ]
    results.evaluate(readings, yardsticks)
    trial = partial(try_filtering, plan, lambda moment: Scene(plan, moment, tracks))
    judgement = judge(evidence, results, norms, trial)
    violation = benchmark_violation(judgement.findings, partial(rmse_ratio, tally.skill))
    return replace(judgement, findings=[*judgement.findings, *violation])


def _trusting(reading: Reading, broken: set[str]) -> Reading:
    """The reading, with nothing held against fields that are broken in the reference."""
    if broken.isdisjoint(reading.variables):
        return reading
    limits = None if reading.rule.limits_from == "reference" else reading.rule.limits
    return replace(reading, pair=None, rule=replace(reading.rule, limits=limits))


def _defects(plan: Plan, tally: Tally) -> list[Defect]:
    return over_time(tally.defects, len(plan.forecast.forecast.moments))


def has_broken_yardstick(plan: Plan, tally: Tally) -> bool:
    """Whether fields of the reference or the truth were lost, so that faults could go unseen."""
    reference = plan.reference.dataset if plan.reference else None
    datasets = [dataset for dataset in (reference, plan.truth) if dataset]
    return any(dataset.forecast.damage for dataset in datasets) or any(
        defect.role != "forecast" and not is_slight(defect) for defect in _defects(plan, tally)
    )


def _damage(plan: Plan, defects: Sequence[Defect]) -> Iterator[Reading]:
    reference = plan.reference and plan.reference.dataset
    for role, dataset in (
        ("forecast", plan.forecast),
        ("reference", reference),
        ("truth", plan.truth),
    ):
        yield from broken_data(dataset.forecast, role, defects) if dataset else ()


def gather_evidence(plan: Plan, tally: Tally, moments: Sequence[Moment] = ()) -> Evidence:
    """Finishes the sums of a tally. `moments` are its snapshots, if it is not of all."""
    moments = moments or plan.forecast.forecast.moments
    estimates = Estimates(tally.totals, moments)
    return Evidence(
        plan.forecast,
        estimates,
        _judged_addresses(plan, estimates.addresses),
        plan.regime_names,
        plan.zone_names,
        unlike=_unlike_zones(plan),
        surface_hpa=float(np.median(tally.ground or STANDARD_PRESSURE / 100)),
        pooled=_pooled(plan, tally, moments),
        distrusted={
            defect.variable
            for defect in _defects(plan, tally)
            if defect.role == "reference" and defect.problem != "holes"
        },
        offsets={} if plan.truth else offsets(tally.skill),
    )


def _pooled(plan: Plan, tally: Tally, moments: Sequence[Moment]) -> Callable[[When | View], Pooled]:
    def of(some: Sequence[Moment]) -> Pooled:
        whole, features = (
            weather_share(some, tally.weather_distance, span)
            for span in (OTHER_WEATHER, OTHER_FEATURES)
        )
        shares = [[whole if name in IMPLIED_REGIMES else features] for name in plan.regime_names]
        return Pooled(len(some), days_of_weather(some), np.array(shares))

    @cache
    def by_time(along: View) -> dict[When, Pooled]:
        groups = defaultdict(list)
        for moment in moments:
            groups[seen_in(along, when_of(moment))].append(moment)
        return {when: of(groups[when]) for when in sorted(groups)}

    @cache
    def pooled(times: When | View) -> Pooled:
        if isinstance(times, tuple):
            return by_time(Address("", "").at(times).axes)[times]
        snapshots, days, weather = map(np.array, zip(*by_time(times).values(), strict=True))
        return Pooled(snapshots[:, None, None], days[:, None, None], weather)

    return pooled


def _unlike_zones(plan: Plan) -> Mask:
    if plan.reference is None:
        return np.zeros(len(plan.zone_names), bool)
    side = plan.reference.overlap.sides[0]
    unlike = np.bincount(side.zone, side.cutoff > 0) > 0
    return np.append(unlike.any(), unlike)[: len(plan.zone_names)]


def _judged_addresses(plan: Plan, addresses: Sequence[Address]) -> dict[str, list[Address]]:
    on_levels = {address[:3] for address in addresses if address.level}
    times = {view & TIME_AXES for view in plan.views.judged}
    judged = defaultdict(list)
    for address in addresses:
        if (address.level or address[:3] not in on_levels) and address.axes & TIME_AXES in times:
            judged[address.check].append(address)
    return dict(judged)
