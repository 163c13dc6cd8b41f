"""One default audit, in this process."""

from dataclasses import dataclass

from wxaudit.physics.audit.request import Executor, Inputs, Source
from wxaudit.physics.audit.running import run
from wxaudit.physics.core.options import Options
from wxaudit.physics.core.report import Report
from wxaudit.physics.forecast.model import Forecast


def audit(
    forecast: Forecast,
    reference: Forecast | None = None,
    truth: Forecast | None = None,
    options: Options | None = None,
) -> Report:
    others = [Source((other,)) if other else None for other in (reference, truth)]
    inputs = Inputs(Source((forecast,)), *others)
    with run(inputs, options or Options(), Executor("synchronous")) as outcome:
        return outcome.report


@dataclass(frozen=True)
class Result:
    """What is kept of one case. It went as it should if it has no flaws."""

    flaws: tuple[str, ...]
    verdict: str = "none"
    findings: tuple[str, ...] = ()
    messages: tuple[str, ...] = ()

    @classmethod
    def of(cls, report: Report, flaws: list[str]) -> "Result":
        kinds = tuple(f"{finding.kind}:{finding.severity}" for finding in report.findings)
        messages = tuple(finding.message for finding in report.findings)
        return cls(tuple(flaws), report.verdict, kinds, messages)
