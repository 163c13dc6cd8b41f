"""The model to ship: the one with the lowest error among those with the best verdict."""

from collections.abc import Sequence
from itertools import combinations
from math import log, sqrt
from statistics import fmean

from ...core.report import Finding
from ...core.words import listed
from .model import Difference
from .runs import BEST_FIRST, Runs
from .samples import mean_and_half_width

MANY_STARTS = 5  # from which their own scatter says what chance is
BETWEEN_MEMBERS = 0.3  # the scatter of the log ratio of two sound members' RMSE, in one storm
SIGMAS, TAIL = 2.5, 0.005
LEAST_GAIN = 0.02  # in RMSE
NEAR_EXACT = 1e-3  # of the other's RMSE; a model may be the truth itself
SAME_VALUE = 0.05  # as a log ratio
TINY = 1e-12  # stands for 0 in a logarithm


def error_ratios(a: Runs, b: Runs) -> list[float]:
    """For each start that both have: the log of a's RMSE over b's, as a mean over their fields."""
    ratios = []
    for start in sorted(a.rmse.keys() & b.rmse.keys()):
        both = [
            (x, y) for key, x in a.rmse[start].items() if (y := b.rmse[start].get(key)) is not None
        ]
        # Each field votes with its share of the two errors, so that no one field decides.
        share = fmean([x / (x + y) for x, y in both if x + y] or [0.5])
        share = min(max(share, NEAR_EXACT), 1 - NEAR_EXACT)
        ratios += [log(share / (1 - share))] if both else []
    return ratios


def _beats(a: Runs, b: Runs) -> bool:
    if not (ratios := error_ratios(a, b)):
        return False
    half_width = SIGMAS * BETWEEN_MEMBERS / sqrt(len(ratios))
    if len(ratios) >= MANY_STARTS:
        shared = a.rmse.keys() & b.rmse.keys()
        days = 1 + (max(shared) - min(shared)).total_seconds() / 86400
        if (independent := min(len(ratios), days)) >= MANY_STARTS:
            half_width = mean_and_half_width(ratios, independent, TAIL)[1]
    return -fmean(ratios) > max(half_width, LEAST_GAIN)


def choose(models: Sequence[Runs]) -> tuple[str | None, str]:
    """The name of the best model, or None, and the reason."""
    best = min((runs.verdict for runs in models), key=BEST_FIRST.index)
    if best in ("fail", "inconclusive"):
        return None, "No model can be recommended: " + (
            "all fail." if best == "fail" else "none could be judged sound."
        )
    leaders = [runs for runs in models if runs.verdict == best]
    names, did = listed(runs.name for runs in leaders), {"pass": "pass", "warn": "only warn"}[best]
    if len(leaders) == 1:
        return leaders[0].name, f"{names} alone has the best verdict, {best}."
    for runs in leaders:
        if all(_beats(runs, other) for other in leaders if other is not runs):
            return runs.name, f"{names} {did}, and {runs.name} has clearly the lowest error."
    if not all(error_ratios(*pair) for pair in combinations(leaders, 2)):
        cure = "give all the same truth or reference, and the same starts and leads"
        return None, f"{names} {did}. To choose, {cure}."
    return None, f"{names} {did}, and their errors differ by no more than chance. Try more starts."


def is_told_apart(winner: Runs, other: Runs, differences: Sequence[Difference]) -> bool:
    """Whether the shared values bear out that one model's verdict is better than another's.

    Limits depend on how much was audited and on the yardsticks, so with unlike audits the same
    values can get two verdicts.
    """
    if winner.verdict == other.verdict or _beats(winner, other):
        return True
    if any(not finding.checks for finding in other.findings):
        return True
    leads = (
        _lead(row, winner.name, finding)
        for finding in other.findings
        for row in differences
        if {row.a, row.b} == {winner.name, other.name} and row.check in finding.checks
        if row.lead_hours is None and row.regime in ("all", *finding.regimes)
        if row.variable in (None, *finding.variables)
    )
    return sum(lead for lead in leads if abs(lead) > SAME_VALUE) > 0


def _lead(row: Difference, winner: str, finding: Finding) -> float:
    """How much better the winner's value is, as a log ratio, where the other has a finding."""
    ours, theirs = (row.a_value, row.b_value) if row.a == winner else (row.b_value, row.a_value)
    ours, theirs = (max(abs(value), TINY) for value in (ours, theirs))
    if usual := row.yardstick or row.metric == "gain":
        return abs(log(theirs / abs(usual))) - abs(log(ours / abs(usual)))
    return log(ours / theirs) if finding.kind == "over_smoothing" else log(theirs / ours)
