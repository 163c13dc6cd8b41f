"""From readings to findings: the whole verdict, in order."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..checks.contract import all_checks
from ..checks.evidence import Evidence
from ..checks.readings import Reading
from ..core.report import Finding, Growth, Intervention
from ..core.variables import UNITS
from ..core.words import at_levels, in_order, listed, within
from ..statistics.totals import Address
from . import wording
from .causes import CAUSES, Cause, diagnose
from .departures import FAIL, Departure, Grades, Results
from .effects import Fault
from .locating import FaultLocation, growth, headline, locate
from .yardsticks import Yardstick

LIKE_RMSE = 1.1  # times the reference's
KINDS_IN_ORDER = [*dict.fromkeys(cause.kind for cause in CAUSES if not cause.aspect)]

Trial = Callable[[Fault, Departure, FaultLocation], tuple[Intervention, str] | None]
"""Tests a suspicion of noise on the data, and says what came of it."""


class Blame(NamedTuple):
    """Where a finding's fault was seen in one of its variables."""

    finding: Finding
    variable: str
    addresses: list[Address]


@dataclass(frozen=True)
class Judgement:
    findings: list[Finding]
    statuses: Mapping[Address, Grades]
    assumptions: list[str]
    docket: Results
    blamed: list[Blame]


def judge(
    evidence: Evidence, readings: Sequence[Reading], yardsticks: Sequence[Yardstick], trial: Trial
) -> Judgement:
    docket = Results(evidence.regimes, evidence.zones)
    docket.hear(readings, yardsticks)
    findings, excuses, upheld, blamed = [], [], [], []
    for cause, fault in diagnose(docket, evidence):
        if fault.kind is None:
            excuses.append(wording.sentence(fault.signs[0], _blanks(fault, locate(fault))))
            continue
        if "coarse_packing" in cause.shown_by:  # it spoils the file, but is no failure of the model
            for departures in (fault.signs, fault.effects):
                departures[:] = [departure.as_warning() for departure in departures]
        upheld += fault.signs + fault.effects
        findings.append(_told(cause, fault, trial))
        for name in findings[-1].variables:
            if seen := [sign.address for sign in fault.signs if name in sign.variables]:
                blamed.append(Blame(findings[-1], name, seen))
    return Judgement(findings, docket.statuses(upheld), excuses, docket, blamed)


def _blamed(fault: Fault) -> list[str]:
    """A variable that we derived shares the noise of its source."""
    derived = fault.evidence.dataset.forecast.derived if fault.kind == "noise" else ()
    return in_order(fault.variables.difference(derived) or fault.variables, UNITS)


def _blanks(fault: Fault, location: FaultLocation) -> dict[str, str]:
    variables = _blamed(fault)
    every = max((fault.evidence.dataset.levels(name) for name in variables), key=len, default=[])
    where = within(location.regimes, location.zones) + at_levels(fault.levels, every)
    return {"names": listed(variables or ["the forecast"]), "where": where}


def _told(cause: Cause, fault: Fault, trial: Trial) -> Finding:
    evidence, location = fault.evidence, locate(fault)
    sign, blanks = headline(fault.signs, location), _blanks(fault, location)
    balances = [d for d in fault.effects if d.address.metric == "main" and not d.reading.cell]
    balances = [d for d in balances if d.symptom.is_contradiction and not d.symptom.large_scale]
    effect = headline(balances, location) if balances else None
    sentences = ["The forecast blows up."] * (fault.kind == "instability" != cause.kind)
    sentences.append(wording.sentence(sign, blanks))
    if "$where" not in sign.symptom.words and sign.address.check and fault.levels > sign.levels:
        sentences.append(f"It is out of tolerance{blanks['where']}.")
    sentences += [wording.sentence(effect, blanks)] if effect else []
    tried = trial(fault, effect or sign, location) if fault.kind == "noise" else None
    sentences += [tried[1]] if tried else wording.undoing(evidence, sign)
    sentences.append(fault.reason)
    if fault.kind == "imbalance" and "noise" not in evidence.leaves:
        sentences.append("Noise can do this too, and the check noise was not run.")
    if sign.address.check and location.members:
        sentences.append(f"Members affected: {listed(map(str, location.members))}.")
    if sign.address.check and (location.first_lead or 0) > evidence.leads[0]:
        sentences.append(f"It first shows at +{location.first_lead:g} h.")
    quoted = effect if effect and effect.yardstick == "reference" else sign
    if trend := growth(evidence, quoted) if sign.address.check else None:
        trend.behaviour = "catastrophic" if fault.kind == "instability" else trend.behaviour
        sentences.append(wording.growth_words(trend))
    sentences.append(cause.advice if fault.kind == cause.kind else "")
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
    """The first sign is the one that the message quotes."""
    departures = (*signs, *effects)
    small_scale = kind in ("noise", "over_smoothing")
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
        intervention=intervention,
        growth=trend,
    )


def benchmark_violation(
    findings: Sequence[Finding], rmse_ratio: Callable[[Finding], float | None]
) -> list[Finding]:
    """Good RMSE, broken physics: the first failure whose blamed variables score well."""
    for found in findings:
        physical = found.severity == "fail" and found.checks and found.yardstick != "policy"
        physical = physical and found.kind not in ("bad_data", "missed_regime")
        if physical and (ratio := rmse_ratio(found)) is not None and ratio <= LIKE_RMSE:
            message = (
                f"RMSE would not show this: the RMSE of {listed(found.variables)} against the "
                f"truth is {ratio:.2f} times the reference's, yet the forecast fails "
                f"{listed(found.checks)}."
            )
            changes = {"kind": "benchmark_violation", "message": message, "yardstick": "truth"}
            return [found.model_copy(update=changes | {"intervention": None, "growth": None})]
    return []


def worst_first(findings: Sequence[Finding]) -> list[Finding]:
    def rank(found: Finding) -> tuple[bool, int]:
        return found.severity != "fail", [*KINDS_IN_ORDER, found.kind].index(found.kind)

    return sorted(findings, key=rank)
