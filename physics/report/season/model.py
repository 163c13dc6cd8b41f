"""What a season keeps of each run, and what it gives to outside programs."""

from pydantic import Field

from ...core.report import Extreme, Finding, Part, Status, Time


class Storm(Part):
    """One storm of a run, where and when it was deepest."""

    kind: str
    status: Status = "not_assessed"
    time: Time
    lat: float
    lon: float
    pressure_hpa: float | None = None
    depth_hpa: float | None = None
    check: str | None = Field(None, description="The one that is furthest from the reference.")
    ratio: float | None = Field(None, description="That check's residual over the reference's.")


class RunExtremes(Part):
    """One audit's table of extremes and its worst storms, with the span of its valid times."""

    first: Time
    last: Time
    table: list[Extreme] = Field([])
    storms: list[Storm] = Field([])


class PooledExtreme(Extreme):
    """One balance check inside one regime, over all the runs that had the regime."""

    events: int = Field(description="With those that several runs saw counted once.")
    runs: int
    periods: int = Field(description="How many periods of different weather those runs cover.")
    flagged_runs: int = Field(description="The runs whose own audits warned or failed here.")
    worst_audit: str | None = Field(None, description="The audit furthest from its yardstick.")


class WorstEvent(Storm):
    """A storm, as the run that did worst on it had it."""

    runs: int = Field(description="How many runs have it among their worst.")
    audit: str | None = None


class Season(Part):
    """The extremes of many runs together."""

    extremes: list[PooledExtreme] = Field([], description="The worst first.")
    pooled_findings: list[Finding] = Field([], description="What the pooled table shows.")
    worst_events: list[WorstEvent] = Field([])
