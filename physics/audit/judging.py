"""Gathers an audit's readings and yardsticks, and has them judged."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..checks.evidence import Evidence, When
from ..checks.rules import Reading
from ..core.arrays import Doubles, Mask
from ..core.constants import STANDARD_PRESSURE
from ..core.report import RegimeSummary
from ..core.variables import IMPLIED_REGIMES
from ..forecast.model import Moment
from ..snapshot.health import Defect, over_time
from ..statistics.estimates import Estimates
from ..statistics.totals import TIME_AXES, Address
from ..statistics.weather import (
    OTHER_FEATURES,
    OTHER_WEATHER,
    days_of_weather,
    weather_share,
)
from ..verdict.fields import field_readings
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
    readings = [
        *damage,
        *(missed_regimes(plan, tracks, regimes) if intact else ()),
        *field_readings(evidence),
        *(_trusting(reading, evidence.distrusted) for reading in summarised),
        *policy.readings,
    ]
    start = WithNorms(StartYardstick(readings, evidence.leads[0]), norms, evidence)
    built_in = WithNorms(BuiltInYardstick(plan.options.policy.waivers, evidence), norms, evidence)
    yardsticks = [policy, ReferenceYardstick(), start, *filter(None, [profile]), built_in]
    trial = partial(try_filtering, plan, lambda moment: Scene(plan, moment, tracks))
    judgement = judge(evidence, readings, yardsticks, norms, trial)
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
    pools: dict[When, list[Moment]] = defaultdict(list)
    crossings = {view & TIME_AXES for view in plan.views.reported}
    for moment in moments or plan.forecast.forecast.moments:
        address = Address("", "", lead=moment.lead_hours, start=moment.start, member=moment.member)
        for when in {address.seen_in(view).when for view in crossings}:
            pools[when].append(moment)
    estimates = Estimates(tally.totals)
    return Evidence(
        plan.forecast,
        estimates,
        _judged_addresses(plan, estimates.addresses),
        plan.regime_names,
        plan.zone_names,
        unlike=_unlike_zones(plan),
        surface_hpa=float(np.median(tally.ground or STANDARD_PRESSURE / 100)),
        snapshots={when: len(moments) for when, moments in pools.items()},
        weather={when: _other_weather(plan, tally, own) for when, own in pools.items()},
        distrusted={
            defect.variable
            for defect in _defects(plan, tally)
            if defect.role == "reference" and defect.problem != "holes"
        },
        offsets={} if plan.truth else offsets(tally.skill),
        days={when: days_of_weather(moments) for when, moments in pools.items()},
    )


def _other_weather(plan: Plan, tally: Tally, moments: Sequence[Moment]) -> Doubles:
    whole, features = (
        weather_share(moments, tally.weather_distance, span)
        for span in (OTHER_WEATHER, OTHER_FEATURES)
    )
    return np.array([whole if name in IMPLIED_REGIMES else features for name in plan.regime_names])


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
