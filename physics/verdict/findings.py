"""From departures to findings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..checks.contract import all_checks
from ..checks.evidence import Evidence
from ..core.report import Finding, Growth, Intervention, headline_of
from ..core.variables import UNITS
from ..core.words import at_levels, in_order, listed, within
from ..statistics.totals import Address
from . import wording
from .causes import Cause, by_rank, diagnose
from .corroboration import corroborate
from .departures import FAIL, Departure, Grades, Results
from .effects import Fault
from .growth import growth
from .kinds import BLOW_UP, CONTRADICTIONS, kind_named
from .locating import FaultLocation, headline, locate
from .norms import Norms

LIKE_RMSE = 1.1  # times the reference's

Trial = Callable[[Fault, Departure, FaultLocation], tuple[Intervention, str] | None]
"""Tests a suspicion of noise on the data, and says what came of it."""


class Blame(NamedTuple):
    """Where a finding's fault was seen in one of its variables."""

    finding: Finding
    variable: str
    addresses: list[Address]


@dataclass(frozen=True)
class Judgement:
    """The findings, the grade of every address, and what was judged to reach them."""

    findings: list[Finding]
    statuses: Mapping[Address, Grades]
    assumptions: list[str]
    results: Results
    blamed: list[Blame]
    explained: list[tuple[Finding, list[Departure]]]
    """Each finding, with the departures that show it and those that it explains."""
    quoted: list[Departure]
    """Those whose numbers the findings' messages give."""


def judge(evidence: Evidence, results: Results, norms: Norms, trial: Trial) -> Judgement:
    """Explains the departures among some results as findings."""
    corroborate(results, norms, evidence)
    findings, assumptions, upheld, blamed, explained = [], [], [], [], []
    quoted: list[Departure] = []
    for cause, fault in diagnose(results, evidence):
        if fault.kind is None:
            assumptions.append(wording.sentence(fault.signs[0], _blanks(fault, locate(fault))))
            continue
        if cause.only_warns:
            for departures in (fault.signs, fault.effects):
                departures[:] = [departure.as_warning() for departure in departures]
        upheld += fault.signs + fault.effects
        findings.append(_described(cause, fault, trial))
        quoted += filter(None, _quoted(fault, locate(fault)))
        explained.append((findings[-1], fault.signs + fault.effects))
        for name in findings[-1].variables:
            if seen := [sign.address for sign in fault.signs if name in sign.variables]:
                blamed.append(Blame(findings[-1], name, seen))
    return Judgement(
        findings, results.statuses(upheld), assumptions, results, blamed, explained, quoted
    )


def _blamed(fault: Fault) -> list[str]:
    """The variables to name. One that we derived only shares the noise of its source."""
    derived = fault.evidence.dataset.forecast.derived if fault.traits.is_filterable else ()
    return in_order(fault.variables.difference(derived) or fault.variables, UNITS)


def _blanks(fault: Fault, location: FaultLocation) -> dict[str, str]:
    variables = _blamed(fault)
    every = max((fault.evidence.dataset.levels(name) for name in variables), key=len, default=[])
    where = within(location.regimes, location.zones) + at_levels(fault.levels, every)
    return {"names": listed(variables or ["the forecast"]), "where": where}


def _quoted(fault: Fault, location: FaultLocation) -> tuple[Departure, Departure | None]:
    """The departure that shows a fault best, and the balance that it upsets most."""
    balances = [
        d
        for d in fault.effects
        if d.address.metric == "main" and not d.reading.cell and not fault.traits.voids_passes
        if d.symptom.name in CONTRADICTIONS and not d.symptom.large_scale
    ]
    return headline(fault.signs, location), headline(balances, location) if balances else None


def _described(cause: Cause, fault: Fault, trial: Trial) -> Finding:
    evidence, location = fault.evidence, locate(fault)
    (sign, effect), blanks = _quoted(fault, location), _blanks(fault, location)
    sentences = ["The forecast blows up."] * (fault.kind == BLOW_UP != cause.kind)
    sentences.append(wording.sentence(sign, blanks))
    if "$where" not in sign.symptom.words and sign.address.check and fault.levels > sign.levels:
        sentences.append(f"It is out of tolerance{blanks['where']}.")
    sentences += [wording.sentence(effect, blanks)] if effect else []
    tried = trial(fault, effect or sign, location) if fault.traits.is_filterable else None
    sentences += [tried[1]] if tried else wording.undoing(evidence, sign)
    sentences += [fault.reason, wording.experience(sign)]
    if (mimic := fault.traits.mimicked_by) and mimic not in evidence.addresses:
        sentences.append(f"{mimic.title()} can do this too, and the check {mimic} was not run.")
    if sign.address.check and location.members:
        sentences.append(f"Members affected: {listed(map(str, location.members))}.")
    if sign.address.check and (location.first_lead or 0) > evidence.leads[0]:
        sentences.append(f"It first shows at +{location.first_lead:g} h.")
    quoted = effect if effect and effect.yardstick == "reference" else sign
    is_offset = sign.symptom.aspect == "mean"  # which is the same in all weather
    if trend := growth(evidence, quoted) if sign.address.check and not is_offset else None:
        trend.behaviour = "catastrophic" if fault.kind == BLOW_UP else trend.behaviour
        sentences.append(wording.growth_words(trend))
    if fault.traits.is_small_scale and _is_inherited(fault, sign):
        sentences.append("It is worst in the initial state, so look at how the input was prepared.")
    elif tried:
        sentences.append(wording.repair_advice(tried[0]))
    elif fault.kind == cause.kind:
        sentences.append(wording.for_its_side(sign, sign.symptom.advice or cause.advice))
    if len(evidence.leads) == 1:
        location = location._replace(first_lead=evidence.leads[0])
    return finding(
        fault.kind or "",
        " ".join(filter(None, sentences)),
        [sign, *fault.signs],
        fault.effects,
        _blamed(fault),
        location,
        intervention=tried[0] if tried else None,
        trend=trend,
    )


def _is_inherited(fault: Fault, sign: Departure) -> bool:
    """Whether the worst of it is at +0 h, before the model has run, and has gone by the end."""
    leads = fault.evidence.leads
    last = [s for s in fault.signs if s.address.lead == leads[-1] and s.variables == sign.variables]
    return sign.address.lead == 0 < leads[-1] and not last


def finding(
    kind: str,
    message: str,
    signs: Sequence[Departure],
    effects: Sequence[Departure],
    variables: list[str],
    location: FaultLocation,
    *,
    intervention: Intervention | None = None,
    trend: Growth | None = None,
) -> Finding:
    """A finding, from the departures that show it and those it explains. It quotes the first."""
    departures = (*signs, *effects)
    small_scale = kind_named(kind).is_grid_scale
    return Finding(
        severity="fail" if any(departure.grade == FAIL for departure in departures) else "warn",
        kind=kind,
        message=message,
        checks=in_order((departure.address.check for departure in departures), all_checks()),
        regimes=location.regimes,
        variables=variables,
        levels_hpa=sorted({level for sign in signs for level in sign.levels}, reverse=True),
        zones=location.zones,
        bands=["grid"] if small_scale else sorted({sign.address.band for sign in signs}),
        members=location.members,
        first_lead_hours=location.first_lead,
        yardstick=signs[0].yardstick,
        limit=_limit(signs[0]),
        sources=signs[0].sources,
        intervention=intervention,
        growth=trend,
        worst=signs[0].addressed,
        position=signs[0].reading.position,
    )


def _limit(sign: Departure) -> Literal["law", "norm"] | None:
    if sign.sources is not None:
        return "norm"
    return "law" if sign.reading.rule.is_law and sign.yardstick == "built_in" else None


def benchmark_violation(
    findings: Sequence[Finding], rmse_ratio: Callable[[Finding], float | None]
) -> list[Finding]:
    """A finding for good RMSE with broken physics: the first failure whose variables score well."""
    for found in findings:
        physical = found.severity == "fail" and found.checks and found.yardstick != "policy"
        physical = physical and kind_named(found.kind).is_physics
        if physical and (ratio := rmse_ratio(found)) is not None and ratio <= LIKE_RMSE:
            message = (
                f"RMSE would not show this: the RMSE of {listed(found.variables)} against the "
                f"truth is {ratio:.2f} times the reference's, yet the forecast fails "
                f"{listed(found.checks)}."
            )
            changes: dict[str, object] = {
                "kind": "benchmark_violation",
                "headline": headline_of(message),
                "message": message,
                "yardstick": "truth",
            }
            changes |= {"limit": None, "sources": None}
            return [found.model_copy(update=changes | {"intervention": None, "growth": None})]
    return []


def worst_first(findings: Sequence[Finding]) -> list[Finding]:
    """Failures before warnings, and then in the order of their causes."""
    kinds = [cause.kind for cause in by_rank() if not cause.aspect]

    def rank(found: Finding) -> tuple[bool, int]:
        return found.severity != "fail", [*kinds, found.kind].index(found.kind)

    return sorted(findings, key=rank)
