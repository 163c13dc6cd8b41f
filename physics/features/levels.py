"""Chooses among the levels that a dataset has."""

from collections.abc import Iterable
from typing import Self

from pydantic import PositiveFloat, model_validator

from ..core.strict import StrictModel


class Layer(StrictModel):
    """A range of pressure, in hPa."""

    bottom_hpa: PositiveFloat
    top_hpa: PositiveFloat

    @model_validator(mode="after")
    def _is_upright(self) -> Self:
        if self.top_hpa > self.bottom_hpa:
            raise ValueError(
                f"top_hpa ({self.top_hpa:g}) must be a lower pressure than bottom_hpa "
                f"({self.bottom_hpa:g})"
            )
        return self

    def among(self, levels: Iterable[float]) -> list[float]:
        """The levels that lie in the range, ends included."""
        return [level for level in levels if self.top_hpa <= level <= self.bottom_hpa]


def nearest_level(levels: Iterable[float], wanted: float, tolerance: float) -> float | None:
    """The level nearest to `wanted` within `tolerance` hPa, if any; of two, the higher up."""
    near = (level for level in levels if abs(level - wanted) <= tolerance)
    return min(near, key=lambda level: (abs(level - wanted), level), default=None)


def listed(levels: Iterable[float]) -> str:
    """Levels as text, such as "850, 500 hPa"."""
    return ", ".join(f"{level:g}" for level in levels) + " hPa"
