"""What a report must say for a planted fault to count as found."""

from collections.abc import Iterator
from dataclasses import dataclass

from wxaudit.physics.core.report import Finding, Report

_RANK = {"pass": 0, "warn": 1, "inconclusive": 2, "fail": 3}


@dataclass(frozen=True)
class Expected:
    """A place that is given must be named, and no finding of the kind may point elsewhere."""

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
