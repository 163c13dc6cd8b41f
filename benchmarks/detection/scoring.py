"""What a report must say for a planted fault to count as found."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from wxaudit.physics.core.report import Finding, Report
from wxaudit.physics.verdict.blame import groups_of

_RANK = {"pass": 0, "warn": 1, "inconclusive": 2, "fail": 3}
KINDS = {
    "agreement": ("inconsistency", "imbalance", "bias", "out_of_bounds"),
    "time": ("discontinuity", "instability"),
    "blur": ("over_smoothing",),
    "noise": ("noise", "artefact", "instability"),
    "balance": ("inconsistency", "imbalance", "bias", "drift"),
    "pattern": ("artefact", "seam"),
    "confined": ("bias", "imbalance", "inconsistency"),
    "extremes": ("bias", "imbalance", "inconsistency", "out_of_bounds", "missed_regime"),
}
"""The kinds of finding that are right for each group of the development and test sets."""


class Score(NamedTuple):
    """How close a report comes to the fault that was planted."""

    found: bool = False
    """There is a finding."""
    variable: bool = False
    """A finding names a spoilt variable."""
    kind: bool = False
    """Such a finding is also of a right kind."""
    only: bool = False
    """A spoilt variable is named, and no finding names only sound ones."""
    alone: bool = False
    """And no finding names a sound variable at all, but a wind's other component."""
    in_extremes: bool = False
    """A finding that names a spoilt variable is placed in an extreme regime."""

    @classmethod
    def of(cls, report: Report, spoilt: Collection[str], kinds: Collection[str]) -> "Score":
        findings = report.findings
        right = [finding for finding in findings if set(spoilt) & set(finding.variables)]
        only = all(finding in right or not finding.variables for finding in findings)
        kind = any(finding.kind in kinds for finding in right)
        alone = all(groups_of(finding.variables) <= groups_of(spoilt) for finding in findings)
        placed = any(set(finding.regimes) - {"all", "quiet"} for finding in right)
        found = bool(right)
        return cls(bool(findings), found, kind, found and only, found and alone, placed)


@dataclass(frozen=True)
class Expected:
    """What a case of the regression set must report.

    A place that is given must be named, and no finding of the kind may point elsewhere.
    """

    kind: str | None = None  # None: the check alone must object, under any kind
    check: str | None = None
    variable: str | None = None
    level: float | None = None
    zone: str | None = None
    regime: str | None = None
    first_lead: float | None = None
    fails: bool = False

    def flaws(self, report: Report) -> Iterator[str]:
        if self.kind is None:
            statuses = report.scorecard.get(self.check or "", {}).values()
            named = any(self.check in finding.checks for finding in report.findings)
            if not named and not {"warn", "fail"} & set(statuses):
                yield f"{self.check} did not object"
            return
        found = [finding for finding in report.findings if finding.kind == self.kind]
        if not found:
            yield f"no {self.kind} finding"
            return
        if self.fails and report.verdict != "fail":
            yield f"the verdict is {report.verdict}"
        yield from self._misplaced(found)

    def _misplaced(self, found: list[Finding]) -> Iterator[str]:
        def named(place: str) -> set[object]:
            return {entry for finding in found for entry in getattr(finding, place)}

        # A seam shares points with the fine zone, and a storm overlaps gales and jets.
        wrong = {
            "checks": self.check is not None and self.check not in named("checks"),
            "variables": self.variable is not None and named("variables") != {self.variable},
            "levels_hpa": self.level is not None and named("levels_hpa") != {self.level},
            "zones": self.zone is not None and named("zones") - {"seam"} != {self.zone},
            "regimes": self.regime is not None
            and (self.regime not in named("regimes") or bool(named("regimes") & {"all", "quiet"})),
        }
        for place in filter(wrong.get, wrong):
            yield f"{place} are {sorted(map(str, named(place)))}"
        leads = {finding.first_lead_hours for finding in found}
        if self.first_lead is not None and leads != {self.first_lead}:
            yield f"first leads are {sorted(map(str, leads))}"


def is_better(report: Report, than: Report) -> bool:
    return _RANK[report.verdict] < _RANK[than.verdict]
