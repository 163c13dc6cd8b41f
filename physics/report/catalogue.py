"""The checks and regimes, as the API lists them."""

from typing import Any

from pydantic import BaseModel

from ..checks.contract import all_checks
from ..core.variables import IMPLIED_REGIMES
from ..regimes.contract import all_regimes


class MetricEntry(BaseModel):
    """One quantity that a check measures."""

    name: str
    description: str
    units: str | None
    """Null for the units of the row's variable."""


class CheckEntry(BaseModel):
    """One check: its equation, inputs, metrics and source."""

    name: str
    title: str
    equation: str
    units: str | None
    inputs: list[str]
    metrics: list[MetricEntry]
    citation: str


class RegimeEntry(BaseModel):
    """One regime, with its default thresholds and source."""

    name: str
    description: str
    thresholds: dict[str, Any] = {}
    citation: str | None = None


def checks() -> list[CheckEntry]:
    """Every check, as the API lists it."""
    return [
        CheckEntry(
            name=check.name,
            title=check.title,
            equation=check.equation,
            units=check.metrics["main"].units,
            inputs=list(check.inputs),
            metrics=[
                MetricEntry(name=name, description=metric.description, units=metric.units)
                for name, metric in check.metrics.items()
            ],
            citation=check.citation,
        )
        for check in all_checks().values()
    ]


def regimes() -> list[RegimeEntry]:
    """Every built-in regime, as the API lists it, beginning with `all` and `quiet`."""
    implied = [RegimeEntry(name=name, description=text) for name, text in IMPLIED_REGIMES.items()]
    return implied + [
        RegimeEntry(
            name=regime.name,
            description=regime.description,
            thresholds=regime.thresholds().model_dump(),
            citation=regime.citation,
        )
        for regime in all_regimes().values()
    ]
