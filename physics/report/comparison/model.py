"""The comparison, as outside programs see it."""

from typing import Any, Literal

from pydantic import Field, computed_field

from ...core import report
from ...core.report import Finding, Part, Skill, Verdict
from ..season.model import PooledExtreme, Season

Interval = tuple[float, float]


class PooledAddress(report.Addressed):
    """What a result is about, with starts and members pooled."""

    start: None = None
    member: None = None


class Pooled(PooledAddress):
    """One result of one model, over all its runs."""

    value: float
    units: str
    interval: Interval | None = Field(description="95%, of the mean over starts.")
    yardstick: float | None = Field(description="The reference's value, or else the profile's.")
    starts: int


class ComparedModel(Season):
    """One model's verdict, findings, extremes, skill and results in a comparison."""

    name: str
    verdict: Verdict
    common_verdict: Verdict | None = Field(
        None, description="On what all the models have, if that is not its own verdict."
    )
    findings: list[Finding]
    skill: list[Skill]
    starts: int
    error: float | None = Field(description="RMSE over the best model's, as a mean over fields.")
    inconsistency: float | None = Field(
        description="The mean factor by which its headline values miss their yardsticks."
    )
    results: list[Pooled]


class Difference(PooledAddress):
    """The values of models `a` and `b` at one address, and which is closer to the yardstick."""

    a: str
    b: str
    a_value: float
    b_value: float
    yardstick: float | None
    units: str
    ratio: float | None = Field(description="a over b; null unless both have one sign.")
    ratio_interval: Interval | None
    paired_by: Literal["start", "lead", "area"] | None
    closer: str | None


class ModelExtreme(PooledExtreme):
    """An entry of one model's table of extremes."""

    model: str


class RefusedModel(Part):
    """A model that could not be audited, and why."""

    name: str
    reason: str


class Comparison(Part):
    """Several models side by side, with the one to recommend if the data can tell."""

    schema_version: Literal[1] = 1
    recommended: str | None
    reason: str
    models: list[ComparedModel]
    differences: list[Difference]
    notes: list[str] = Field([], description="What was left out, and other cautions.")
    refused: list[RefusedModel] = Field([])

    @computed_field  # type: ignore[prop-decorator]
    @property
    def extremes(self) -> list[ModelExtreme]:
        """Every model's table of extremes, as one."""
        return [
            ModelExtreme(**dict(entry), model=model.name)
            for model in self.models
            for entry in model.extremes
        ]

    def to_dict(self) -> dict[str, Any]:
        """The comparison as plain data that can be written as JSON."""
        return self.model_dump(mode="json")

    def to_dataframe(self) -> Any:
        """The differences as a pandas DataFrame."""
        import pandas as pd

        rows = [difference.model_dump() for difference in self.differences]
        return pd.DataFrame(rows, columns=list(Difference.model_fields))

    def __repr__(self) -> str:
        return f"<Comparison of {len(self.models)} models: {self.reason}>"

    __str__ = __repr__
