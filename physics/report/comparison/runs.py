"""One model's audits together: their verdict, and their samples at each address."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from ...core.report import Finding, Skill, Verdict
from .audits import Audited, Errors, Samples
from .samples import Sample, SampleKey

BEST_FIRST: tuple[Verdict, ...] = ("pass", "warn", "inconclusive", "fail")
CHANCE_WARNINGS = 0.1  # of a season's audits, which a sound model may draw


@dataclass
class Runs:
    """The verdicts, findings, errors and samples of one model's audits."""

    name: str
    verdicts: list[Verdict] = field(default_factory=list)
    pooled_verdict: Verdict = "pass"
    findings: list[Finding] = field(default_factory=list)
    skill: list[Skill] = field(default_factory=list)
    starts: set[datetime] = field(default_factory=set)
    grids: set[int] = field(default_factory=set)
    units: dict[tuple[str, str, str | None], str] = field(default_factory=dict)
    pooled: dict[SampleKey, list[Sample]] = field(default_factory=lambda: defaultdict(list))
    by_start: dict[SampleKey, dict[datetime, Sample]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    rmse: Errors = field(default_factory=lambda: defaultdict(dict))

    def add(self, audit: Audited, samples: Samples) -> None:
        """Adds one audit's verdict, findings and skill, and these of its samples."""
        self.verdicts.append(audit.verdict)
        self.findings += audit.findings
        self.skill += audit.skill
        self.starts.update(audit.scope.leads)
        self.grids.add(audit.scope.grid.points)
        self.units |= audit.units
        for at, errors in audit.errors.items():
            self.rmse[at] |= errors
        for (address, start), sample in samples.items():
            if start:
                self.by_start[address][start] = sample
            # Where the row that pools a file's starts is left out, those of each stand for it.
            if start is None or (address, None) not in samples:
                self.pooled[address].append(sample)

    def add_pooled(self, findings: Sequence[Finding]) -> None:
        """Adds what the audits show together. Those findings go first, and always count."""
        self.findings[:0] = findings
        severities: list[Verdict] = [finding.severity for finding in findings]
        self.pooled_verdict = max([self.pooled_verdict, *severities], key=BEST_FIRST.index)

    @property
    def verdict(self) -> Verdict:
        """The worst over the runs. One failure counts, but a rare warning does not."""
        rare = self.verdicts.count("warn") <= CHANCE_WARNINGS * len(self.verdicts)
        counted = (verdict for verdict in self.verdicts if not (rare and verdict == "warn"))
        return max([self.pooled_verdict, *counted], key=BEST_FIRST.index)

    def by_lead(self) -> dict[SampleKey, dict[float, Sample]]:
        """For each address with lead pooled, the mean sample at each lead in hours."""
        by_address: dict[SampleKey, dict[float, Sample]] = defaultdict(dict)
        for address, samples in self.pooled.items():
            if address.lead_hours is not None:
                pooled = address._replace(lead_hours=None)
                by_address[pooled][address.lead_hours] = Sample.mean(samples)
        return by_address
